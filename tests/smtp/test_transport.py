"""TLS, AUTH, IPv6, Unix sockets, and who may connect."""

import smtplib
import socket
import ssl
import subprocess
import tempfile

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from hamgate.daemon.listeners.clients import is_trusted
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.outbox import Outbox
from tests.support.daemon import send
from tests.support.messages import ham
from tests.support.waiting import free_port


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    files = {"certificate": str(folder / "certificate.pem"), "key": str(folder / "key.pem")}
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*command.split(), "-out", files["certificate"], "-keyout", files["key"]], check=True)
    return files


def test_starttls_from_clients(make_daemon, hop, tls):
    daemon = make_daemon(tls={**tls, "required": True}).start()
    context = ssl.create_default_context(cafile=tls["certificate"])
    with smtplib.SMTP("localhost", daemon.port, "client.test", timeout=60) as client:
        client.ehlo()
        assert send(client, ham()) == 530
        client.send(b"STARTTLS\r\nVRFY injected\r\n")
        assert client.getreply()[0] == 220
        client.sock, client.file = context.wrap_socket(client.sock, server_hostname="localhost"), None
        assert client.ehlo()[0] == 250 and "starttls" not in client.esmtp_features
        assert [send(client, ham(body=body)) for body in ("Hi", "Hi\n" * 500_000)] == [250, 250]
    with socket.create_connection(("127.0.0.1", daemon.port), timeout=60) as plain:
        replies = plain.makefile("rb")
        plain.sendall(b"STARTTLS\r\n")
        assert [replies.readline()[:3] for _ in range(2)] == [b"220", b"220"]
        plain.sendall(b"This is no handshake\r\n")
        assert b"250" not in replies.read()
    assert daemon.stop() == 0 and len(hop.messages) == 2 and "Traceback" not in daemon.log


@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN"])
def test_starttls_and_auth_towards_the_next_hop(make_daemon, tls, mechanism):
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(envelope.content)
            return "250 Ok"

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls["certificate"], tls["key"])
    server = Controller(
        Handler(),
        hostname="127.0.0.1",
        port=free_port(),
        server_hostname="localhost",
        tls_context=context,
        auth_required=True,
        auth_exclude_mechanism={"PLAIN", "LOGIN"} - {mechanism},
        authenticator=lambda *a: AuthResult(success=tuple(a[-1]) == (b"gate", b"s3cret"), handled=False),
    )
    server.start()
    good = {"starttls": "required", "ca_file": tls["certificate"], "username": "gate", "password": "s3cret"}
    try:
        assert make_daemon(next_hop=f"smtp://localhost:{server.port}", relay=good).start().send(ham()) == 250
        for host, relay, cause in [
            ("localhost", {**good, "ca_file": None}, "certificate verify failed"),
            ("127.0.0.1", good, "mismatch"),
            ("localhost", {**good, "password": "wrong"}, "AUTH failed"),
            ("localhost", {}, "530"),
        ]:
            settings = make_daemon(next_hop=f"smtp://{host}:{server.port}", relay=relay).installation.settings
            with pytest.raises(HopError, match=cause), Outbox(settings) as outbox:
                outbox.send("a@example.org", "b@example.com", ham())
    finally:
        server.stop()
    assert len(received) == 1


def test_required_tls_is_never_done_without(make_daemon, hop):
    settings = make_daemon(relay={"starttls": "required"}).installation.settings
    with pytest.raises(HopError, match="does not offer STARTTLS"), Outbox(settings) as outbox:
        outbox.send("a@example.org", "b@example.com", ham())


def test_unix_sockets_in_and_out_and_a_stale_socket_file(make_daemon, hop):
    with tempfile.TemporaryDirectory() as folder:
        inner = make_daemon(listen=None, lmtp={"listen": f"unix:{folder}/lmtp"}).start()
        inner.kill()
        inner.start()
        assert make_daemon(next_hop=f"lmtp:unix:{folder}/lmtp").start().send(ham()) == 250
    assert hop.messages[0].data.count(b"X-Hamgate: ") == 2


def test_ipv6(make_daemon, hop):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    port = free_port()
    make_daemon(listen=f"[::1]:{port}").start()
    assert make_daemon(next_hop=f"smtp://[::1]:{port}").start().send(ham()) == 250
    assert len(hop.messages) == 1


def test_only_this_machine_and_trusted_networks_may_connect(make_daemon):
    networks = make_daemon(
        trusted_networks="192.0.2.0/24, 2001:db8::/32"
    ).installation.settings.trusted_networks
    for host in "127.0.0.2", "::1", "::ffff:127.0.0.1", "192.0.2.9", "::ffff:192.0.2.9", "2001:db8::1":
        assert is_trusted(host, networks)
    assert not any(
        is_trusted(host, networks) for host in ("198.51.100.1", "::ffff:198.51.100.1", "fe80::1%eth0")
    )
