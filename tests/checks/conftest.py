"""One small invented internet, served by unbound, and a worker's checks run against it in this process."""

import asyncio

import pytest

from hamgate.daemon.checks.service import Checks
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import parse
from hamgate.features.signals import CHECKED, signal_names
from tests.checks import keys
from tests.support.daemon import Daemon
from tests.support.unbound import Unbound, txt
from tests.support.waiting import until

SIGNERS = (
    "example.org",
    "supplier.example",
    "suppller.example",
    "forwarder.example",
    "gmail.com",
    "esp.example",
)
RECORDS = {
    **{name: txt(record) for name, record in keys.records(*SIGNERS, "example.com").items()},
    "example.org": txt("v=spf1 ip4:192.0.2.0/24 ip6:2001:db8::/32 -all"),
    "_dmarc.example.org": txt("v=DMARC1; p=reject"),
    "example.com": txt("v=spf1 -all"),
    "xn--bcher-kva.example": txt("v=spf1 ip4:192.0.2.7 -all"),
    "long.example": [txt(f"note-{n}=" + "x" * 500) for n in range(6)] + [txt("v=spf1 ip4:192.0.2.7 -all")],
    "7.2.0.192.in-addr.arpa": "PTR mail.example.org.",
    "mail.example.org": "A 192.0.2.7",
    "8.2.0.192.in-addr.arpa": "PTR mail.example.org.",
    "9.2.0.192.in-addr.arpa": "PTR host-192-0-2-9.isp.example.",
    "host-192-0-2-9.isp.example": "A 192.0.2.9",
    "2.0.0.127.list.example": "A 127.0.0.2",
    "66.2.0.192.list.example": "A 127.0.0.2",
    "6.6." + "0." * 22 + "8.b.d.0.1.0.0.2.list.example": "A 127.0.0.2",
    "pills.example.names.example": "A 127.0.0.2",
    "66.2.0.192.zen.spamhaus.org": ["A 127.0.0.11", "A 127.0.0.4"],
    "67.2.0.192.zen.spamhaus.org": "A 127.0.0.99",
    "68.2.0.192.zen.spamhaus.org": "A 127.255.255.254",
    "66.2.0.192.secret.zen.dq.spamhaus.net": "A 127.0.0.2",
    "pills.example.multi.surbl.org": "A 127.0.0.72",
    "list.dnswl.org": "A 127.0.10.3",
    "everything.example": "A 127.0.0.2",
}
ZONES = {
    "everything.example": "redirect",
    "list.dnswl.org": "redirect",
    "refusing.example": "refuse",
    "silent.example": "deny",
    "2.0.192.in-addr.arpa": "static",
}
SETTINGS = {"hostname": "mx.example.com", "checks": {"timeout": 30}}


@pytest.fixture(scope="session")
def unbound(tmp_path_factory):
    with Unbound(tmp_path_factory.mktemp("unbound"), RECORDS, ZONES) as server:
        yield server


class Site:
    """A worker's `Checks`, with the alerts that it has raised."""

    def __init__(self, folder, settings):
        self.daemon = Daemon(folder, **settings)
        self.settings, self.store = self.daemon.installation.settings, self.daemon.installation.store
        self.alerts = {}
        self.runner = asyncio.Runner()
        self.checks = Checks(self.settings, self.store, self.alerts.__setitem__)
        until(lambda: self.checks._memory._key_of, "the first copy of the correspondents")

    def receive(self, raw, sender="ann@example.org", client="192.0.2.7", probability=None, **envelope):
        """Returns the findings. `checked` and `signals` describe the latest message."""
        envelope = Envelope(sender, **{"client": client, "helo": "mail.example.org", **envelope})
        mail = parse(raw, self.settings.context(sender))
        self.checked = self.runner.run(self.checks.incoming(envelope, raw, mail))
        mail.add_findings(self.checked.findings)
        self.signals = CHECKED.intersection(signal_names(mail))
        self.checks.remember(envelope, mail, probability)
        assert "checks failed" not in self.alerts
        return mail.findings

    def send(self, raw, *recipients, sender="bob@example.com", login="bob", **more):
        return self.receive(raw, sender, recipients=recipients, login=login, outgoing=True, **more)

    def close(self):
        self.checks.close()
        self.runner.close()
        self.daemon.close()


@pytest.fixture
def make_site(tmp_path, unbound):
    made = []

    def make(**settings):
        made.append(
            Site(tmp_path / f"site{len(made)}", {**SETTINGS, "resolver": unbound.address, **settings})
        )
        return made[-1]

    yield make
    for site in made:
        site.close()


@pytest.fixture
def site(make_site):
    return make_site()
