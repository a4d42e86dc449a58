"""Look for what would lose, bounce or misjudge mail, and say what to do about each finding.

No mail is sent, and only the addresses in the config, and a front server that is named, are
contacted. One check's failure never hides the others.
"""

import asyncio

from hamgate.daemon.admin.doctor import path, state
from hamgate.daemon.admin.doctor.finding import Finding
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Endpoint


def examine(config: ConfigFile, front: Endpoint | None = None) -> list[Finding]:
    """`front` is the SMTP server that hands us mail; without it, a Postfix on this machine is looked up."""
    return [*asyncio.run(path.check(config.settings, front)), *state.check(config)]
