"""Bytes to numbers. No I/O and no scikit-learn."""

from hamgate.features.context import Context
from hamgate.features.domains import organisational_domain
from hamgate.features.mail import Mail, arrival_time, fingerprint, parse
from hamgate.features.markup import html_to_text
from hamgate.features.mime import excerpt
from hamgate.features.spambase import SPAMBASE_NAMES, spambase_features

FEATURE_VERSION = 4
"""Raised whenever a message would get other features, so that no model scores with a mismatch."""

__all__ = [
    "FEATURE_VERSION",
    "SPAMBASE_NAMES",
    "Context",
    "Mail",
    "arrival_time",
    "excerpt",
    "fingerprint",
    "html_to_text",
    "organisational_domain",
    "parse",
    "spambase_features",
]
