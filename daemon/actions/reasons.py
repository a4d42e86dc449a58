"""Why a message was treated as it was, in plain words for its recipient.

The digest, the bot and a person's page all show these sentences. They come from the decision as it was
stored, so a later model or threshold does not change them, and they hold no text from the message.
"""

import re
from functools import cache

from hamgate.daemon.core.decision import SITE, Cause, Reasons
from hamgate.daemon.core.language import N_, Language

NOTICEABLE = 0.3
"""The least weight, in log odds, that is worth a sentence."""

# Related signals share a sentence. The first pattern that matches the start of a signal's name applies.
_FOR_SPAM = {
    "GTUBE": N_("It is a test message for spam filters."),
    "OWN_LABEL": N_("It is very like a message that you reported as spam."),
    "SITE_LABEL|LIKE_REPORTED": N_("It is very like a message that was reported as spam here."),
    "UNKNOWN_BOUNCE": N_("It reports a failed delivery of mail that nobody here sent."),
    "OWN_DOMAIN_(FORGED|UNPROVED)|NAME_CLAIMS_US": N_(
        "It claims to come from your organisation, but came from outside."
    ),
    "PROTECTED_NAME|NAMESAKE": N_("It bears a colleague's name, but came from an outside address."),
    ".*LOOKALIKE": N_("The sender's address imitates one that you may know."),
    ".*BRAND": N_("It uses a well-known company's name, but does not seem to come from there."),
    "NAME_CLAIMS|NAME_UNRELATED": N_("The sender's name does not fit the sender's address."),
    "EXTORTION|SAYS_BLACKMAIL": N_("It is a common blackmail bluff."),
    "QR_CODE": N_("It asks you to scan a code."),
    "ATTACHED_LOGIN": N_("An attachment asks for a password."),
    "LINK_TEXT": N_("A link does not lead where it says."),
    "rule ": N_("One of your admin's rules counts against it."),
    "AUTH_|SPF_|DKIM_|DMARC_|HELO_OURS": N_("It could not prove who sent it."),
    "REPUTATION_": N_("This sender has sent spam before."),
    "CLIENT_|HELO_": N_("It did not come from a proper mail server."),
    "ATTACH": N_("It has an attachment of a kind that can be dangerous."),
    "LINK|BUTTONS": N_("It has a suspicious link."),
    "REPLY_TO_": N_("Replies would go to a different address."),
    "FROM_|SENDER_|NAME_|ADDRESS_|FREE_MAIL": N_("The sender's name or address looks suspicious."),
    "LOOK_ALIKE|INVISIBLE|HIDDEN": N_("Some of its text is hidden or disguised."),
    "SAYS_(?!NOTHING)|WALLET": N_("It uses phrases that are common in scams."),
    "DATE_|TO_|SUBJECT_|REPLY_FAKED|MESSAGE_ID|MAILER_|HEADER_": N_(
        "It is not put together like ordinary mail."
    ),
    "": N_("Its wording and layout resemble spam."),
}
_FOR_GOOD_MAIL = {
    "OWN_LABEL": N_("It is very like a message that you marked as good."),
    "SITE_LABEL": N_("It is very like a message that was marked as good here."),
    "REPLY_TO_OUR_MAIL|CORRESPONDENT_REPLY": N_("It answers mail that was sent from here."),
    "CORRESPONDENT": N_("Someone here has written to this sender."),
    "REPUTATION_": N_("This sender's earlier mail was good."),
    "AUTH_": N_("It proved who sent it."),
    "": N_("It looks like ordinary mail."),
}


def plain_reasons(cause: Cause, reasons: Reasons, _: Language, *, flagged: bool, limit: int = 3) -> list[str]:
    """At least one sentence, the most important first. `flagged` is whether it was treated as spam."""
    if decider := _decider(cause, _, flagged):
        return [decider]
    weights: dict[str, float] = {}
    for name, weight in reasons:
        if (toward_verdict := weight if flagged else -weight) >= NOTICEABLE:
            sentence = _sentence(name, flagged)
            weights[sentence] = weights.get(sentence, 0) + toward_verdict
    general = _sentence("", flagged)  # It says least, so it goes last whatever its weight.
    found = sorted(weights, key=lambda sentence: (sentence == general, -weights[sentence])) or [general]
    if cause.ignored_entry:
        found.insert(0, N_("The sender is allowed, but this message could not prove that it is theirs."))
    return [_(sentence) for sentence in found[:limit]]


@cache
def _sentence(name: str, flagged: bool) -> str:
    sentences = _FOR_SPAM if flagged else _FOR_GOOD_MAIL
    return next(sentence for pattern, sentence in sentences.items() if re.match(pattern, name))


def _decider(cause: Cause, _: Language, flagged: bool) -> str | None:
    """The sentence for a decision that the score did not make."""
    own = cause.scope != SITE and "@" in cause.scope
    match cause.kind:
        case "block" if own:
            return _("You have blocked {entry}.", entry=cause.entry)
        case "block":
            return _("Your admin has blocked {entry}.", entry=cause.entry)
        case "allow" if own:
            return _("You have allowed {entry}.", entry=cause.entry)
        case "allow":
            return _("Your admin has allowed {entry}.", entry=cause.entry)
        case "rule":
            return _("Your admin's rule “{entry}” applies to it.", entry=cause.entry)
        case "virus":
            return _("It contains a virus.")
        case "label":
            return _(_sentence("OWN_LABEL" if own else "SITE_LABEL", flagged))
        case "other_recipient":
            return _("It went to several people, and another's settings decided.")
    return None
