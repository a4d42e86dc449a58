"""History and quarantine rows as the commands and the API print them in JSON."""

from typing import Any

from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held

_NOT_AS_THEY_ARE = ("body", "mail_argument", "rcpt_argument", "bands", "reasons")


def record_of(row: Event | Held) -> dict[str, Any]:
    return {
        **{name: value for name, value in row._asdict().items() if name not in _NOT_AS_THEY_ARE},
        "rule": describe_cause(row.cause),
        "cause": row.cause._asdict(),
        "thresholds": row.bands and row.bands._asdict(),
        "scored_reasons": dict(row.reasons),
        "findings": row.findings._asdict(),
    }
