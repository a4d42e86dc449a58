"""Have Dovecot 2.3 file spam into Junk, and report moves into and out of Junk (IMAPSieve, RFC 6785).

Dovecot runs Sieve as the mail's owner, who cannot reach hamgate's state, so moves go to the spamd
listener. hamgate decides what a move means; Sieve only spares it those that are far from Junk.
"""

import re
from pathlib import Path

from hamgate.daemon.admin.setup.script import Setup, plain_path, quoted, script, spamd_endpoint, write_file
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError

FOLDER = Path("/etc/dovecot")
_PREFIX = re.compile(r'(?i)(?<=^")inbox[./]')  # a namespace names its mailboxes without it

_CHECKS = """
stop() {{ echo "$1" >&2; exit 1; }}
doveconf -c {main} -n | grep -q '^# 2\\.3\\.' || stop "This is written for Dovecot 2.3"
command -v sievec >/dev/null && [ -x /usr/bin/python3 ] || stop "Install dovecot-sieve and python3"
grep -q '^!include.*conf\\.d/' {main} || stop "dovecot.conf must have: !include conf.d/*.conf"

# Never switch off other Sieve settings unasked.
for name in sieve_before sieve_plugins sieve_global_extensions sieve_pipe_bin_dir imapsieve_mailbox1_name; do
  [ -e {config} ] || [ -z "$(doveconf -c {main} -h plugin/$name)" ] ||
    stop "$name is in use: merge this by hand"
done
"""

_CONFIG = """
protocol lmtp {{
  mail_plugins = $mail_plugins sieve
}}
protocol lda {{
  mail_plugins = $mail_plugins sieve
}}
protocol imap {{
  mail_plugins = $mail_plugins imap_sieve
}}
namespace inbox {{
  mailbox {junk} {{
    auto = subscribe
    special_use = \\Junk
  }}
}}
plugin {{
  sieve_before = {ours}/junk.sieve
  sieve_plugins = sieve_imapsieve sieve_extprograms
  sieve_global_extensions = +vnd.dovecot.pipe
  sieve_pipe_bin_dir = {ours}/bin
  imapsieve_mailbox1_name = *
  imapsieve_mailbox1_causes = COPY APPEND
  imapsieve_mailbox1_before = file:{ours}/moved.sieve
}}
"""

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


def dovecot(settings: Settings, folder: Path = FOLDER) -> Setup:
    spamd, folder = spamd_endpoint(settings, "Dovecot reports moves"), plain_path(folder)
    ours, config, main = (
        folder / "hamgate",
        folder / "conf.d/95-hamgate.conf",
        quoted(folder / "dovecot.conf"),
    )
    own = [_string(name) for name in settings.folders.junk]
    junk, words = (own or ['"Junk"'])[0], ", ".join(['"junk"', '"spam"', *own])
    family = "AF_UNIX" if spamd.port is None else "AF_INET6" if ":" in spamd.host else "AF_INET"
    address = spamd.host if spamd.port is None else (spamd.host, spamd.port)
    return script(
        "Have Dovecot (with dovecot-sieve) file spam into Junk, and teach hamgate when people move mail.",
        f"rm {quoted(config)} && doveadm -c {main} reload",
        _CHECKS.format(main=main, config=quoted(config)),
        f"umask 022\nmkdir -p {quoted(ours / 'bin')}",
        write_file(ours / "junk.sieve", _JUNK.format(junk=junk)),
        write_file(ours / "moved.sieve", _MOVED.format(words=words)),
        write_file(ours / "bin/hamgate-moved", _PROGRAM.format(address=address, family=family), "755"),
        write_file(config, _CONFIG.format(ours=ours, junk=_PREFIX.sub("", junk))),
        f"sievec -c {main} {quoted(ours)}\ndoveadm -c {main} reload",
    )


def _string(name: str) -> str:
    """Quoted as both Sieve and dovecot.conf read it."""
    if not name.isprintable() or set(name) & set('"\\$'):
        raise HamgateError(f"folders.junk: Dovecot cannot be given the name {name!r}")
    return f'"{name}"'
