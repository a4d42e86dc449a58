"""Say what became of a message, and what its recipient can do next."""

from hamgate.daemon.core.language import N_, Language

_DELIVERED = N_("Message {number} was delivered on {time}.")
_MARKED = N_(
    "Message {number} was marked as spam on {time}, so look in your Junk folder. If it is good mail, say "
    "`good {number}`."
)
_FATES = {
    "held": N_(
        "Message {number} is held. Say `release {number}` to get it, or `show {number}` to look first."
    ),
    "delivered": _DELIVERED,
    "passed": _DELIVERED,
    "tagged": _MARKED,
    "flagged": _MARKED,
    "released": N_("Message {number} was held, and has since been released."),
    "rejected": N_(
        "Message {number} was refused as spam on {time}. Say `allow {number}`, and have it sent again."
    ),
    "refused": N_("Message {number} was refused by the mail server on {time}. Ask for it to be sent again."),
    "deferred": N_("Message {number} could not be taken on {time}. The sender's server will try again."),
    "deleted": N_("Message {number} was held and then deleted. `undelete {number}` brings it back."),
    "expired": N_("Message {number} was held, and has expired. Ask for it to be sent again."),
}


def fate_of(number: str | int, state: str, at: float, _: Language, *, needs_admin: bool = False) -> str:
    """`state` is as `Event.fate` names it."""
    if needs_admin and state == "held":
        return _("Message {number} is still held: only an admin can release it.", number=number)
    return _(_FATES.get(state, _FATES["expired"]), number=number, time=_.moment(at))
