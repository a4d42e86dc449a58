"""Mail a new link to a person whose link to their own page has expired."""

from hamgate.daemon.actions import links, preferences, tokens
from hamgate.daemon.bot import compose
from hamgate.daemon.bot.reply import Reply, Section
from hamgate.daemon.installation import Installation

AGAIN_AFTER_SECONDS = 600


def mail_fresh_link(installation: Installation, token: str) -> bool:
    """Return whether a link is on its way, or was sent in the last ten minutes.

    The token may have expired, but we must have signed it. The link goes only to its owner's mailbox.
    """
    owner = tokens.verify(installation, token, links.PERSONAL, even_expired=True)
    link = owner and compose.is_mailable(installation, owner) and links.personal_link(installation, owner)
    if not (owner and link):
        return False
    if installation.store.bot.turns.take(f"link:{owner}", again_after=AGAIN_AFTER_SECONDS):
        _ = preferences.language_of(installation, owner)
        reply = Reply([Section(_("Here is the new link that you asked for."))], "0" * 16)
        raw = compose.compose(installation, owner, _("Your held mail on the web"), reply, link=link)
        installation.store.bot.unsent.add("mail", owner, raw)
    return True
