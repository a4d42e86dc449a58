"""The addresses that lead into the console. The bot and the command line use them too."""

from hamgate.daemon.actions import people, tokens
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.installation import Installation

PERSONAL = "page"


def address(settings: Settings) -> str | None:
    """Where a browser on this machine finds the console. None if it is off, or on a bare Unix socket."""
    listen = settings.web.listen
    if settings.web.url or not (listen and listen.port):
        return settings.web.url
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listen.host, listen.host)
    return f"http://{type(listen)(host, listen.port)}"


def person_for(installation: Installation, token: str, *, even_expired: bool = False) -> str | None:
    """Whose page a token opens. It opens none once its mailbox has become an alias, as a leaver's may."""
    holder = tokens.verify(installation, token, PERSONAL, even_expired=even_expired)
    if not holder or not installation.settings.domains:  # Then only the admin can have issued the token.
        return holder
    return holder if people.person_of(installation, holder) == holder else None


def personal_path(installation: Installation, owner: str) -> str:
    return f"/me/{tokens.issue(installation, owner, PERSONAL, installation.settings.bot.token_days * 86400)}"


def personal_link(installation: Installation, owner: str) -> str | None:
    """The link to a person's own page, or None unless `web.url` says where people can reach it."""
    web = installation.settings.web
    return web.url + personal_path(installation, owner) if web.url and web.listen else None
