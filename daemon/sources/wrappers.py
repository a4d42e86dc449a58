"""Take a message out of the report that SpamAssassin wraps spam in, when `report_safe` is on."""

from hamgate.features.mime import read_parts

_MARK = b"x-spam-type=original"


def original_of(raw: bytes) -> bytes:
    """The message as it was sent. Learning the wrapper would teach the model what a report looks like."""
    if _MARK not in raw:
        return raw
    whole, *parts = read_parts(raw, open_messages=False)
    originals = (
        part for part in parts if part.parent is whole and part.parameter("x-spam-type") == "original"
    )
    original = next(originals, None)
    return original.data() if original else raw
