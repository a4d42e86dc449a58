"""`hamgate serve`: run the daemon in the foreground, and say where it listens once it is ready."""

import shlex
import sys
from collections.abc import Mapping

from hamgate.daemon.cli.common import ConfigOption
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core import logs
from hamgate.daemon.runtime.supervisor import Supervisor

_TITLES = {"listen": "SMTP", "lmtp.listen": "LMTP", "spamd.listen": "spamd", "milter.listen": "Milter"}
_FIRST_MESSAGE = (
    "python3 -c \"import smtplib; smtplib.SMTP('{host}', {port})"
    ".sendmail('me@example.org', 'you@example.com', 'Subject: Hello\\n\\nA first message.')\""
)


def serve(config: ConfigOption = None) -> None:
    """Run the daemon until it is told to stop."""
    logs.start()
    file = ConfigFile(config)
    supervisor = Supervisor(file)
    supervisor.run(lambda: print(_welcome(file, supervisor.endpoints), flush=True))


def _welcome(file: ConfigFile, endpoints: Mapping[str, Endpoint]) -> str:
    settings = file.settings
    rows = [(title, str(endpoints[name])) for name, title in _TITLES.items() if name in endpoints]
    rows += [
        ("Next hop", str(settings.hop)),
        ("State", str(settings.state_dir)),
        ("Config", str(file.path) if file.exists else f"the defaults (there is no {file.path})"),
    ]
    if web := endpoints.get("web.listen"):
        command = [sys.executable, "-m", "hamgate", "console"]
        command += ["--config", str(file.path)] if file.exists else []
        rows.append(("Console", f"{'http://' if web.port else ''}{web}"))
        rows.append(("Sign in", f"run `{shlex.join(command)}` for a link"))
    lines = [f"hamgate is ready{' in shadow mode' if settings.shadow else ''}."]
    lines += [f"  {title:9}{value}" for title, value in rows]
    if (smtp := endpoints.get("listen")) and smtp.port and not settings.next_hop:
        lines += ["Send a first message:", "  " + _FIRST_MESSAGE.format(host=smtp.host, port=smtp.port)]
    return "\n".join(lines)
