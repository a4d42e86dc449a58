"""A real Dovecot in a scratch folder, on loopback. It runs with or without root.

    with dovecot(extra="protocols = imap lmtp") as server, server.client("ann") as imap:
        ...

Any user name logs in with `PASSWORD` and gets a Maildir. `extra` is added to the end of the config,
with `{folder}` standing for the scratch folder; `files` are written there before the start. `port`
offers STARTTLS and `tls_port` is TLS from the start; `certificate` is for "localhost" only.

`version="2.4"` runs the one that .ci/unpack-dovecot unpacked, by chroot and so only as root.
"""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from imapclient import IMAPClient

from tests.support import needs

PASSWORD = "sécret-pass"

_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/lib
log_path = {folder}/dovecot.log
protocols = imap
listen = 127.0.0.1
default_login_user = {login_user}
default_internal_user = {internal_user}
default_internal_group = {internal_group}
ssl_cert = <{folder}/certificate.pem
ssl_key = <{folder}/key.pem
auth_failure_delay = 0
first_valid_uid = 1
mail_fsync = never
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={folder}/home/%u
}}
namespace inbox {{
  inbox = yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_CONFIG_24 = """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
base_dir = {folder}/run
state_dir = {folder}/lib
log_path = {folder}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
auth_failure_delay = 0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {{
  password = {password}
}}
userdb static {{
  fields {{
    uid = {uid}
    gid = {gid}
    home = {folder}/home/%{{user}}
  }}
}}
namespace inbox {{
  inbox = yes
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
"""


@dataclass
class Dovecot:
    folder: Path
    port: int
    tls_port: int
    prefix: list
    """What to put before a command to run it where this Dovecot is."""

    def shell(self, script):
        return subprocess.check_output([*self.prefix, "sh"], input=script, text=True)

    @property
    def certificate(self):
        return self.folder / "certificate.pem"

    @property
    def config(self):
        return self.folder / "dovecot.conf"

    @property
    def log(self):
        files = (self.folder / "output", self.folder / "dovecot.log")
        return "".join(file.read_text(errors="replace") for file in files if file.exists())

    def maildir(self, user):
        return self.folder / "home" / user / "Maildir"

    def client(self, user):
        client = IMAPClient("127.0.0.1", self.port, ssl=False, timeout=60)
        client.plain_login(user, PASSWORD)
        return client


@contextmanager
def dovecot(extra="", files=None, version="2.3"):
    # It is not under tmp_path: Dovecot's own users must reach it, and socket paths must stay short.
    if version == "2.4":
        needs.root()
        root = Path(os.getenv("HAMGATE_DOVECOT", "/opt/hamgate-dovecot"))
        if not (root / "usr/sbin/dovecot").exists():
            needs.missing("needs Dovecot 2.4: run .ci/unpack-dovecot")
        program, prefix = "/usr/sbin/dovecot", [needs.program("chroot"), root]
        real = Path(tempfile.mkdtemp(prefix="dovecot-", dir=root / "tmp"))
        (folder := Path("/tmp", real.name)).symlink_to(real)  # The same path works inside and outside.
    else:
        program, prefix = needs.program("dovecot"), []
        folder = real = Path(tempfile.mkdtemp(prefix="dovecot-"))
    try:
        server = Dovecot(folder, *_free_ports(2), prefix)
        _prepare(server, _CONFIG_24 if version == "2.4" else _CONFIG, extra, files or {})
        with (folder / "output").open("w") as output:
            process = subprocess.Popen(
                [*prefix, program, "-F", "-c", server.config], stdout=output, stderr=output
            )
        try:
            _await_greeting(server, process)
            yield server
        finally:
            process.terminate()
            process.wait(60)
    finally:
        shutil.rmtree(real, ignore_errors=True)
        if folder.is_symlink():
            folder.unlink()


def _prepare(server, template, extra, files):
    folder, root = server.folder, os.geteuid() == 0
    owner = pwd.getpwnam("nobody") if root else pwd.getpwuid(os.geteuid())
    folder.chmod(0o755)
    (folder / "home").mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("{folder}", str(folder)))
        (folder / name).chmod(0o755)
    if root:
        for path in folder.rglob("*"):
            os.chown(path, owner.pw_uid, owner.pw_gid)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost -keyout key.pem -out certificate.pem"
    subprocess.run([needs.program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    config = template.format(
        **vars(server),
        password=PASSWORD,
        uid=owner.pw_uid,
        gid=owner.pw_gid,
        login_user="dovenull" if root else owner.pw_name,
        internal_user="dovecot" if root else owner.pw_name,
        internal_group="dovecot" if root else grp.getgrgid(os.getegid()).gr_name,
    )
    server.config.write_text(config + extra.replace("{folder}", str(folder)) + "\n", encoding="utf-8")


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _await_greeting(server, process):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
                if connection.recv(4) == b"* OK":
                    return
        except OSError:
            pass
        time.sleep(0.02)
    raise RuntimeError(f"Dovecot did not start:\n{server.log}")
