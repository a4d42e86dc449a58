"""Debian's Rspamd as a milter on loopback that signs outgoing mail and marks GTUBE. It needs root.

None of Debian's configuration is read, so it fetches no lists and asks no server but the given resolver.
"""

import os
import signal
import subprocess
from contextlib import contextmanager

from tests.support import needs
from tests.support.postfix import is_listening
from tests.support.waiting import until

_CONFIG = """
logging {{ type = "file"; filename = "{folder}/rspamd.log"; level = "info"; }}
options {{
  pidfile = "{folder}/rspamd.pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}"; disable_hyperscan = true;
  filters = "dkim"; disable_monitoring = true; url_tld = "{folder}/suffixes";
  dns {{ nameserver = ["{resolver}"]; }}
}}
actions {{ reject = 15; add_header = 6; }}
modules {{ path = "/usr/share/rspamd/plugins/dkim_signing.lua"; }}
dkim {{ }}
dkim_signing {{ path = "{folder}/dkim/$domain.$selector.key"; selector = "dkim"; }}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{port}"; count = 1; milter = yes;
  upstream "local" {{ default = yes; self_scan = yes; }}
}}
"""


@contextmanager
def rspamd(folder, resolver, port=11332):
    """Its keys are in `folder`/dkim, under the names that it uses by default."""
    (folder / "suffixes").write_text("com\norg\n")
    (config := folder / "rspamd.conf").write_text(_CONFIG.format(folder=folder, resolver=resolver, port=port))
    command = [needs.program("rspamd"), "--no-fork", "--insecure", "-c", config, f"--var=DBDIR={folder}"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            until(lambda: is_listening(port) or process.poll() is not None, "Rspamd")
            assert process.poll() is None, (folder / "rspamd.log").read_text()
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
