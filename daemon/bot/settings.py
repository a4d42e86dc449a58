"""The `bot` group of config.yaml."""

from hamgate.daemon.config.values import Section


class BotSettings(Section):
    def addresses(self, domains: tuple[str, ...]) -> frozenset[str]:
        """The recipients, in lower case and without plus tags, whose mail is for the bot."""
        return frozenset()
