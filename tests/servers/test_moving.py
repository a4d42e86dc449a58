"""docs/moving.md, followed as it is written, from a Postfix with Rspamd's milter to one without."""

import base64
import re
import shlex
from email import message_from_bytes
from pathlib import Path

import dkim
import yaml
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from tests.support.daemon import HAMGATE
from tests.support.messages import ham, spam
from tests.support.postfix import Postfix
from tests.support.rspamd import rspamd
from tests.support.unbound import Unbound, txt
from tests.support.waiting import until

PAGE = (Path(__file__).parents[2] / "docs/moving.md").read_text()
OUTSIDE = "198.51.100.7"


def make_key(file):
    """Returns its DNS record."""
    key = rsa.generate_private_key(65537, 2048)
    file.parent.mkdir()
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return f"v=DKIM1; k=rsa; p={base64.b64encode(public).decode()}"


def test_the_page_leads_from_rspamd_to_hamgate_still_signing(private_network, make_daemon, hop, tmp_path):
    record = make_key(tmp_path / "dkim/example.com.dkim.key")
    (tmp_path / "blocked_senders.map").write_text("# Pests\npest@example.net\n")
    settings = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1])
    *beside, switch = re.findall(r"(?s)```sh\n(.*?)```", PAGE)

    def run(commands):
        commands = re.sub(r"/var/lib/rspamd|/etc/rspamd/local\.d", str(tmp_path), commands)
        stand_ins = f'hamgate() {{ {shlex.join(HAMGATE)} "$@"; }}; systemctl() {{ :; }}'
        postfix.shell(
            f"set -e; cd {tmp_path}; export HAMGATE_CONFIG={daemon.config}; {stand_ins}\n{commands}"
        )

    def leaves_signed(name):
        assert postfix.submit(ham(author="bob@example.com"), f"{name}@example.org") == 250
        postfix.sendmail(ham(author="bob@example.com"), f"{name}.local@example.org")
        sent = (hop.wait_for(f"{who}@example.org").data for who in (name, f"{name}.local"))
        return all(dkim.verify(raw, dnsfunc=lambda *_, **__: record.encode()) for raw in sent)

    with (
        Unbound(tmp_path / "dns", {"dkim._domainkey.example.com": txt(record)}) as dns,
        Postfix(hop.port, usual_ports=True) as postfix,
    ):
        ours = {"state_dir": "state", "resolver": dns.address, "checks": {}}
        daemon = make_daemon(**{**settings, **ours}).start()
        postfix.shell("postconf -e smtpd_milters=inet:127.0.0.1:11332 'non_smtpd_milters=$smtpd_milters'")
        with rspamd(tmp_path, dns.address):
            postfix.start()
            assert leaves_signed("before")
            for commands in beside:
                run(commands)
            assert leaves_signed("beside")
            assert postfix.send(ham(author="pest@example.net"), "shadow@example.com", client=OUTSIDE) == 250
            assert (
                "action=quarantine"
                in message_from_bytes(hop.wait_for("shadow@example.com").data)["X-Hamgate"]
            )
            daemon.configure(shadow=False)
            run(switch)
        until(lambda: postfix.send(ham(), client=OUTSIDE) == 250, "the reload")
        assert "11332" not in postfix.configuration and leaves_signed("after")
        assert postfix.send(spam(), client=OUTSIDE) == 250 and len(daemon.held()) == 1
