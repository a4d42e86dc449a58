"""Starting, reloading, stopping and dying."""

import os
import random
import signal
import socket
import time

import psutil
import pytest

from tests.support.load import Load
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until


def listening(daemon):
    """The workers."""

    def is_worker(child):
        return any(c.status == "LISTEN" and c.laddr.port == daemon.port for c in child.net_connections())

    return [
        child
        for child in psutil.Process(daemon.process.pid).children()
        if child.status() != "zombie" and is_worker(child)
    ]


def test_fifty_kills_under_load_lose_no_acknowledged_message(make_daemon, hop):
    daemon, rng = make_daemon(), random.Random(4)
    with Load([daemon.port]) as load:
        for _ in range(50):
            daemon.start()
            load.wait_for_more(rng.randrange(4, 30))
            time.sleep(rng.random() / 50)
            daemon.kill()
    assert len(load.acknowledged) >= 200 and load.lost(hop, daemon) == []


def test_sigterm_finishes_what_is_in_flight(make_daemon, hop):
    daemon = make_daemon().start()
    idle, busy = daemon.smtp(), daemon.smtp()
    busy.mail("a@example.org")
    busy.rcpt("bob@example.com")
    assert busy.docmd("DATA")[0] == 354
    daemon.process.terminate()
    assert idle.getreply()[0] == 421
    busy.send(ham() + b".\r\n")
    assert busy.getreply()[0] == 250
    assert daemon.process.wait(60) == 0
    assert len(hop.messages) == len(daemon.installation.store.history.search()) == 1


def test_a_dead_worker_is_replaced_and_orphans_end(make_daemon, hop):
    daemon = make_daemon(workers=2).start()
    supervisor = psutil.Process(daemon.process.pid)
    until(lambda: len(supervisor.children()) == 3 and len(listening(daemon)) == 2, "the services to start")
    with Load([daemon.port]) as load:
        for worker in listening(daemon):
            load.wait_for_more(20)
            worker.kill()
        load.wait_for_more(20)
    assert load.lost(hop, daemon) == []
    until(lambda: daemon.log.count("replacing it") == 2 == len(listening(daemon)), "two new workers")
    children = supervisor.children()
    os.kill(daemon.process.pid, signal.SIGKILL)
    until(
        lambda: not any(child.is_running() and child.status() != "zombie" for child in children), "their end"
    )


def test_edits_apply_and_a_bad_one_keeps_the_last_good_settings(make_daemon, hop):
    daemon = make_daemon(workers=2).start()
    daemon.configure(thresholds={"tag": 0, "quarantine": 0})
    until(lambda: daemon.send(ham()) == 250 and daemon.held(), "the new thresholds")
    daemon.config.write_text("thresholds:\n  tag: 5\n")
    until(lambda: "keeping the last good settings" in daemon.log, "a complaint")
    delivered = len(hop.messages)
    assert [daemon.send(ham()) for _ in range(6)] == [250] * 6 and len(hop.messages) == delivered
    done = daemon.run("serve", check=False)
    cause = done.stderr.removeprefix("hamgate: ").strip()
    assert done.returncode == 1 and "line 2: thresholds.tag" in cause and cause in daemon.log


def test_one_log_line_for_each_message_whatever_it_holds(make_daemon):
    daemon = make_daemon().start()
    before = len(daemon.log.splitlines())
    with daemon.smtp() as client:
        client.send("MAIL FROM:<a\u2028b\x85@example.org>\r\n".encode())
        client.getreply()
        client.rcpt("a@example.com")
        client.rcpt("b@example.com")
        assert client.data(spam("=?utf-8?q?x=0Aforged=1B[2J?="))[0] == 250
    [line] = daemon.log.splitlines()[before:]
    assert line.isprintable() and "to=<b@example.com> action=quarantine outcome=held" in line
    assert "\x1b" not in daemon.run("quarantine", "list").stdout


@pytest.mark.parametrize("setting", ["listen", "web"])
def test_a_port_in_use(make_daemon, setting):
    with socket.create_server(("127.0.0.1", port := free_port())):
        if setting == "web":
            daemon = make_daemon(web={"listen": port}).start()
            assert daemon.send(ham()) == 250 and "without the console" in daemon.log
        else:
            done = make_daemon(listen=port).run("serve", check=False)
            assert (
                done.stderr == f"hamgate: listen: cannot listen on 127.0.0.1:{port}: Address already in use\n"
            )


def test_systemd_is_told_when_we_are_ready(make_daemon):
    name = f"hamgate-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        systemd.settimeout(60)
        make_daemon().start(env={**os.environ, "NOTIFY_SOCKET": "@" + name})
        assert systemd.recv(100) == b"READY=1"
