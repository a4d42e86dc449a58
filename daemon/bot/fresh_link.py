"""Mail a new link to a person whose link to their own page has expired."""

import hashlib

from hamgate.daemon.actions import links, preferences
from hamgate.daemon.bot.compose import queue_mail
from hamgate.daemon.bot.recipients import is_mailable
from hamgate.daemon.bot.reply import Reply, Section
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_conversations import Page

AGAIN_AFTER_SECONDS = 600


def mail_fresh_link(installation: Installation, token: str) -> bool:
    """Return whether a link is on its way, or was sent in the last ten minutes.

    The token may have expired, but we must have signed it. The link goes only to its owner's mailbox.
    """
    person = links.person_for(installation, token, even_expired=True)
    if not (
        person and is_mailable(installation.settings, person) and links.personal_link(installation, person)
    ):
        return False
    name = f"link:{hashlib.sha256(person.encode()).hexdigest()[:32]}"
    if installation.store.bot.limits.claim(name, again_after=AGAIN_AFTER_SECONDS):
        _ = preferences.language_of(installation, person)
        reply = Reply([Section(_("This is the new link that you asked for."))], _, Page.new(person).id)
        queue_mail(installation, person, _("Your held mail on the web"), reply)
    return True
