"""Turn a message's bytes and findings into named signals and hashed grams.

Nothing here uses the network, the clock or scikit-learn. The only files that are read are lists that are
installed with the package and its dependencies, so the same message always has the same features.
"""

from hamgate.features.context import Context
from hamgate.features.domains import organisational_domain
from hamgate.features.excerpts import excerpt
from hamgate.features.findings import NO_FINDINGS, Findings
from hamgate.features.mail import Mail, arrival_time, fingerprint, parse
from hamgate.features.markup import html_to_text
from hamgate.features.spambase import SPAMBASE_NAMES, spambase_features

FEATURE_VERSION = 5
"""A release that changes the grams raises this. Adding or removing a signal does not need that."""

__all__ = [
    "FEATURE_VERSION",
    "NO_FINDINGS",
    "SPAMBASE_NAMES",
    "Context",
    "Findings",
    "Mail",
    "arrival_time",
    "excerpt",
    "fingerprint",
    "html_to_text",
    "organisational_domain",
    "parse",
    "spambase_features",
]
