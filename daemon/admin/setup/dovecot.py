"""Have Dovecot 2.3 or 2.4 file spam into Junk, and report moves into and out of Junk (RFC 6785).

Dovecot runs Sieve as the mail's owner, who cannot reach hamgate's state, so moves go to the spamd
listener. hamgate decides what a move means; Sieve only spares it those that are far from Junk. The site's
own Sieve settings are extended, never replaced. The fixed parts are the dovecot_*.sh files beside this one.
"""

import re
from pathlib import Path

from hamgate.daemon.admin.setup.script import (
    Setup,
    plain_path,
    quoted,
    script,
    shell_part,
    spamd_endpoint,
    write_file,
)
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError

FOLDER = Path("/etc/dovecot")
_PREFIX = re.compile(r'(?i)(?<=^")inbox[./]')  # A namespace names its mailboxes without this.

_JUNK = """
require ["fileinto", "mailbox"];
if header :is "X-Spam-Flag" "YES" {{
  fileinto :create {junk};
  stop;
}}
"""

_MOVED = """
require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];
if environment :matches "imap.user" "*" {{ set "user" "${{1}}"; }}
if environment :matches "imap.mailbox" "*" {{ set "to" "${{1}}"; }}
if allof (environment :is "imap.cause" "COPY", environment :matches "vnd.dovecot.mailbox-from" "*") {{
  set "from" "${{1}}";
}}
if allof (not string :is "${{to}}" "Trash",
          string :comparator "i;ascii-casemap" :contains ["${{from}}", "${{to}}"] [{words}]) {{
  pipe :copy :try "hamgate-moved" ["${{user}}", "${{from}}", "${{to}}"];
}}
"""

_PROGRAM = '''
#!/usr/bin/python3 -IS
"""Tell hamgate that USER moved the message on standard input FROM one folder TO another."""
import os, socket, sys

ADDRESS = {address!r}
user, source, target = map(os.fsencode, sys.argv[1:])
message = sys.stdin.buffer.read()
head = b"TELL SPAMC/1.5\\r\\nSet: local\\r\\nUser: %b\\r\\nContent-length: %d\\r\\n" % (user, len(message))
for name, folder in (b"Moved-From", source), (b"Moved-To", target):
    head += b"%b: %b\\r\\n" % (name, b"".join(b"%%%02X" % byte for byte in folder))
try:
    with open({secret_file!r}, "rb") as secret:
        head += b"Secret: %b\\r\\n" % secret.read().strip()
    with socket.socket(socket.{family}) as hamgate:
        hamgate.settimeout(5)
        hamgate.connect(ADDRESS)
        hamgate.sendall(head + b"\\r\\n" + message)
        reply = hamgate.makefile("rb").readline().decode().strip()
except OSError as error:
    reply = error
if reply != "SPAMD/1.1 0 EX_OK":
    sys.exit(f"hamgate did not learn from a move: {{reply}}")
'''


def dovecot(settings: Settings, secret: str, folder: Path = FOLDER) -> Setup:
    """`secret` is what the spamd listener asks of a client that gives labels."""
    spamd, folder = spamd_endpoint(settings, "Dovecot reports moves"), plain_path(folder)
    ours, main = folder / "hamgate", folder / "dovecot.conf"
    own = [_string(name) for name in settings.folders.junk]
    junk, words = (own or ['"Junk"'])[0], ", ".join(['"junk"', '"spam"', *own])
    family = "AF_UNIX" if spamd.port is None else "AF_INET6" if ":" in spamd.host else "AF_INET"
    address = spamd.host if spamd.port is None else (spamd.host, spamd.port)
    program = _PROGRAM.format(address=address, family=family, secret_file=str(ours / "secret"))
    values = {"main": main, "ours": ours, "junk": _PREFIX.sub("", junk), "secret": secret}
    return script(
        "Have Dovecot file spam into Junk, and teach hamgate when people move mail. This holds a secret.",
        f"sed -i --follow-symlinks '/^!include_try .*hamgate.dovecot.conf$/d' {quoted(main)}"
        f" && doveadm -c {quoted(main)} reload && rm -r {quoted(ours)}",
        "\n".join(f"{name}={quoted(value)}" for name, value in values.items()),
        shell_part("dovecot_checks"),
        write_file(ours / "junk.sieve", _JUNK.format(junk=junk)),
        write_file(ours / "moved.sieve", _MOVED.format(words=words)),
        write_file(ours / "bin/hamgate-moved", program, "755"),
        shell_part("dovecot_settings"),
    )


def _string(name: str) -> str:
    """Quote a name in the way that both Sieve and dovecot.conf read."""
    if not name.isprintable() or set(name) & set('"\\$'):
        raise HamgateError(f"folders.junk: Dovecot cannot be given the name {name!r}")
    return f'"{name}"'
