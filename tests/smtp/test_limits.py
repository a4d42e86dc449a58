"""Input at and past the stated limits gets a verdict or a refusal, in bounded memory."""

import resource
import socket
from contextlib import ExitStack, closing, suppress

from tests.support import extremes
from tests.support.daemon import send
from tests.support.messages import ham
from tests.support.waiting import until


def begin_data(client):
    assert (client.mail("a@example.org")[0], client.rcpt("b@example.com")[0]) == (250, 250)
    assert client.docmd("DATA")[0] == 354


def test_extreme_messages_get_verdicts_in_bounded_memory(make_daemon, hop):
    daemon = make_daemon().start()
    with daemon.smtp() as client:
        begin_data(client)
        for _ in range(300):
            client.send(b"a" * (1 << 20))
        assert daemon.send(ham()) == 250
        client.send(b"\r\n.\r\n")
        assert client.getreply()[0] == 552
        for _ in range(100):
            client.send(b"a" * (1 << 20))
        assert client.docmd("")[0] == 500
        assert client.docmd(f"MAIL FROM:<a@example.org> SIZE={(64 << 20) + 1}")[0] == 552
        for name, make in extremes.MESSAGES.items():
            assert send(client, make()) == 250, name
        assert send(client, b"X" + extremes.of_size(64 << 20)) == 552
    assert len(hop.messages) + len(daemon.held()) == 1 + len(extremes.MESSAGES)
    assert "unscored" not in daemon.log and extremes.peak_megabytes(daemon) < 300


def test_all_connections_share_one_memory_limit(make_daemon):
    daemon = make_daemon(limits={"message_size": "2 MB", "memory": "3 MB"}).start()
    large = extremes.of_size(2_000_000)
    with closing(daemon.smtp()) as first:
        begin_data(first)
        first.send(large)
        until(lambda: daemon.send(large) == 452, "a refusal")
        assert daemon.send(ham()) == 250
    until(lambda: daemon.send(large) == 250, "the memory to be freed")


def test_a_thousand_idle_connections_and_then_the_limit(make_daemon):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    daemon = make_daemon(limits={"connections": 1001, "recipients": 2}).start()
    with ExitStack() as stack:

        def greeting():
            return stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 60)).recv(200)[:3]

        assert {greeting() for _ in range(1000)} == {b"220"}
        client = stack.enter_context(daemon.smtp())
        assert greeting() == b"421"
        assert send(client, ham()) == 250
        assert send(client, ham(), [f"{name}@example.com" for name in "abc"]) == 452


def test_idle_and_dripping_clients_are_hung_up_on(make_daemon, hop):
    daemon = make_daemon(limits={"idle_seconds": 1, "upload_seconds": 2}).start()
    for in_data, drip in (False, b""), (False, b"NOOP\r\n"), (True, b"x"):
        client = daemon.smtp()
        if in_data:
            begin_data(client)
        client.sock.settimeout(0.1)

        def hung_up(client=client, drip=drip):
            with suppress(TimeoutError):
                client.sock.sendall(drip)
                return b"421 " in client.sock.recv(4096)

        until(hung_up, "a 421")
        client.close()
    assert hop.messages == []
