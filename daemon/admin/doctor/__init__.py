"""Look for what would lose, bounce or misjudge mail, and say what to do about each finding.

Only the addresses in the config and the mail server in front are contacted. The only mail that is sent is
one probe. The failure of one check never hides the others.
"""

import asyncio

from hamgate.daemon.actions.health import Finding
from hamgate.daemon.admin.doctor import network, path, postfix, probe, state
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Endpoint


def examine(config: ConfigFile, front: Endpoint | None = None, *, send_probe: bool = True) -> list[Finding]:
    """`front` is the SMTP server that hands us mail. Without it, a Postfix on this machine is looked up."""
    settings, local = config.settings, postfix.read(config.settings)
    found = [*asyncio.run(path.check(settings, front, local)), *postfix.check(settings, local)]
    about_state = [lost] if (lost := path.lost_state(settings)) else state.check(config)
    if send_probe and any(one.check == "store" and one.level == "ok" for one in about_state):
        found.append(probe.check(config, front, local))
    return [*found, *asyncio.run(network.check(settings)), *about_state]
