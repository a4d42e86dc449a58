"""Virus scanning against Debian's clamd."""

import asyncio
import base64
import socket

import pytest

from hamgate.daemon.admin.doctor import network
from hamgate.daemon.checks.clamd import Scan, scan
from hamgate.daemon.config.checks import ClamavSettings
from hamgate.daemon.config.settings import Settings
from tests.support.clamd import MARKER, NAME, Clamd
from tests.support.messages import ham


def with_file(content):
    headers = "MIME-Version: 1.0\nContent-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n"
    return ham(headers=f"Received: by mx.example.com\n{headers}", body=base64.encodebytes(content).decode())


def scanned(raw, address, **settings):
    return asyncio.run(scan(raw, ClamavSettings(address=address, **settings)))


@pytest.fixture(scope="module")
def clamd():
    with Clamd(StreamMaxLength="1M", MaxFileSize="200K", AlertExceedsMax="yes") as server:
        yield server


@pytest.mark.parametrize("kind", ["address", "tcp_address"])
def test_outcomes(clamd, kind):
    address = getattr(clamd, kind)
    assert scanned(with_file(b"harmless"), address) == Scan("nothing-found")
    assert scanned(with_file(MARKER), address) == Scan("infected", NAME)
    assert scanned(with_file(MARKER), address, max_size="100") == Scan("too-large")
    for size in (400_000, 8_000_000):
        assert scanned(with_file(bytes(size) + MARKER), address) == Scan("too-large")


def test_a_scanner_that_is_away_or_silent(make_site, tmp_path):
    site = make_site(clamav={"address": f"unix:{tmp_path}/none"})
    assert (site.receive(ham()).virus_scan, list(site.alerts)) == ("failed", ["clamav"])
    assert "X-Hamgate-Virus: not scanned (failed)\r\n" in site.checked.fields
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert scanned(ham(), silent.getsockname()[1], timeout=0.1).outcome == "failed"


def test_infected_mail_is_held_even_from_an_allowed_sender(clamd, make_daemon, hop):
    trust = {"allow": ["example.org"], "trusted_authserv": ["mx.example.com"]}
    daemon = make_daemon(clamav={"address": clamd.address}, **trust).start()
    proof = b"Authentication-Results: mx.example.com; dkim=pass header.d=example.org\r\n"
    assert daemon.send(proof + with_file(MARKER)) == daemon.send(ham()) == 250
    (held,) = daemon.held()
    assert (held.cause.kind, held.findings.virus, len(hop.messages)) == ("virus", NAME, 1)


def test_doctor_warns_of_a_scanner_that_hides_its_limits(clamd, tmp_path):
    def level(address):
        settings = Settings(clamav={"address": address}, checks={"authentication": False}, state_dir=tmp_path)
        return asyncio.run(network.check(settings))[-1].level

    with Clamd() as quiet:
        assert [level(clamd.address), level(quiet.address), level(f"unix:{tmp_path}/none")] == [
            "ok",
            "warning",
            "problem",
        ]
