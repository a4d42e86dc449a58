"""Read the verdict that another spam filter left in a message's header, for comparing in shadow mode.

Only the topmost field of each name is read. A verdict of spam in any of them wins, because spammers write
"not spam" into their own mail, and never the reverse.
"""

import re
from typing import Literal

from hamgate.features import Mail

_YES_OR_NO = (r"yes|true", r"no\b|false")
_RSPAMD_ACTION = (r"add.header|rewrite.subject|reject|quarantine", r"no.action|greylist")
_MICROSOFT = (r"[5-9]", r"-1|[0-4]")
_FIELDS = {
    "x-spam-flag": _YES_OR_NO,
    "x-spam-status": _YES_OR_NO,
    "x-spam": _YES_OR_NO,
    "x-barracuda-spam-status": _YES_OR_NO,
    "x-spamd-result": (r"\w+: true", r"\w+: false"),
    "x-rspamd-action": _RSPAMD_ACTION,
    "x-spam-action": _RSPAMD_ACTION,
    "x-bogosity": (r"spam|yes", r"ham|no|unsure"),
    "x-dspam-result": (r"spam|blocklisted|blacklisted", r"innocent|whitelisted"),
    "x-ms-exchange-organization-scl": _MICROSOFT,
    "x-forefront-antispam-report": (r".*\bSCL:[5-9]", r".*\bSCL:(?:-1|[0-4])"),
}


def old_verdict(mail: Mail) -> Literal["spam", "ham", ""]:
    """The verdict is "" if no known filter has marked the message."""
    found = [(mail.fields[name][0], patterns) for name, patterns in _FIELDS.items() if name in mail.fields]
    if any(re.match(spam, value, re.I) for value, (spam, _) in found):
        return "spam"
    return "ham" if any(re.match(ham, value, re.I) for value, (_, ham) in found) else ""
