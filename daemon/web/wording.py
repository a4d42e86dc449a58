"""The words in which the console and `hamgate why` show a message. It is light to import."""

from datetime import date, datetime

from hamgate.daemon.actions.labels import Given
from hamgate.daemon.core.decision import SITE, Bands, Cause
from hamgate.daemon.core.language import Language
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.features import Findings

TITLE_CHARACTERS = 70
STORED_CHARACTERS = 320
"""The store cuts a subject at this length."""

FATES = {
    "delivered": "Delivered",
    "passed": "Scored as good",
    "tagged": "Tagged",
    "flagged": "Scored as spam",
    "held": "Held",
    "rejected": "Rejected",
    "refused": "Refused by the next hop",
}
"""What can become of a message when it arrives, from the mildest on."""
VERDICTS = {"deliver": "Delivered", "tag": "Tagged", "quarantine": "Held", "reject": "Rejected"}
DECIDERS = {"allow": "Allowed", "block": "Blocked", "rule": "Rule", "virus": "Virus", "label": "Label"}
"""What a list of mail shows in place of the score, when the score did not decide."""

_FOUND = {
    "forwarded": "It was forwarded, with a valid ARC chain",
    "outgoing": "It was sent from this site",
    "logged_in": "The client had logged in",
    "local": "The client is on a local or trusted network",
    "reply": "It answers mail from this site",
    "correspondent": "This site has written to the sender",
    "correspondent_domain": "This site has written to the sender's domain",
    "lookalike": "The sender's domain imitates that of a correspondent",
    "unknown_bounce": "It is a bounce of mail that this site never sent",
}


def message_of(row: Event | Held) -> str:
    """The id that all the rows of one message share."""
    return row.message if isinstance(row, Held) else row.id


def subject(row: Event | Held, _: Language, limit: int = STORED_CHARACTERS - 1) -> str:
    """The subject, with an ellipsis if it is cut."""
    return row.subject[:limit].strip() + "…" * (len(row.subject) > limit) or _("(no subject)")


def title(row: Event | Held, _: Language) -> str:
    """The subject for use in a sentence, isolated so that its direction of writing stays its own."""
    isolated = f"\N{FSI}{subject(row, _, TITLE_CHARACTERS)}\N{PDI}"
    return _("“{subject}”", subject=isolated)


def brief_time(moment: float, _: Language) -> str:
    local = datetime.fromtimestamp(moment)
    return f"{local:%H:%M}" if local.date() == date.today() else _.moment(moment)


def scope(name: str, _: Language, reader: str | None = None) -> str:
    """Whom a list is for, in a form that can follow "for"."""
    if name == SITE:
        return _("the whole site")
    if name == reader:
        return _("you")
    return name if "@" in name else _("everyone at {domain}", domain=name)


def thresholds(bands: Bands | None) -> str:
    if bands is None:
        return "not recorded"
    cuts = [f"{name} from {100 * cut:g}%" for name, cut in bands._asdict().items() if cut is not None]
    return ", ".join(cuts) or "all off"


def by_site_thresholds(cause: Cause) -> bool:
    """Whether `describe_cause` names no decider for this cause."""
    return (cause.kind, cause.scope) == ("thresholds", SITE)


def label(given: Given) -> str:
    kind = "spam" if given.spam else "good mail"
    when = f"{datetime.fromtimestamp(given.at):%Y-%m-%d %H:%M}"
    return f"Label {given.id}: {given.reporter or 'the admin'} marked “{given.subject}” as {kind} on {when}"


def findings(found: Findings) -> list[str]:
    """A line for each thing that the checks found out when the message arrived."""
    results = {
        "SPF": _with_detail(found.spf, found.spf_domain),
        "DKIM": _with_detail(found.dkim, ", ".join(found.signers)),
        "DMARC": _with_detail(found.dmarc, found.dmarc_policy and f"policy {found.dmarc_policy}"),
        "ARC": found.arc,
        "Reverse DNS": found.reverse_dns,
        "HELO": found.helo,
        "Reputation": found.reputation,
        "Virus scan": _with_detail(found.virus_scan, found.virus),
    }
    proof = {True: ["The domain in From is proved"], False: ["The domain in From is not proved"], None: []}
    return [
        *proof[found.aligned],
        *(f"{name}: {result}" for name, result in results.items() if result),
        *(listing.description for listing in found.listings),
        *(sentence for name, sentence in _FOUND.items() if getattr(found, name)),
    ]


def _with_detail(result: str, detail: str) -> str:
    return f"{result} ({detail})" if result and detail else result
