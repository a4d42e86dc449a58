"""Report an exception that a listener did not expect."""

import logging

from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)


def internal_fault(pipeline: Pipeline, error: Exception) -> str:
    """Log it, count it and alert the admin. Return the SMTP reply, which is temporary and has no details."""
    log.error("an internal fault", exc_info=error)
    pipeline.fault("internal", "hamgate met an internal fault; the log has the details.")
    return Outcome.local_fault().reply
