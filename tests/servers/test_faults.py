"""Mail keeps going through Postfix while everything around hamgate fails, one thing after another.

HAMGATE_FAULT_MESSAGES sets how many are sent at least; `pytest -s` shows the duplicates.
"""

import itertools
import os
import re
import socket
import socketserver
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress

import pytest

from tests.support.daemon import HAMGATE, send
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until

MESSAGES = int(os.environ.get("HAMGATE_FAULT_MESSAGES", "300"))
PATIENCE = 60 + MESSAGES // 10
_HASTY = "from hamgate.daemon import cli, store; store.engines.WAIT_SECONDS = 2; cli.main()"
COMMAND = (
    HAMGATE if MESSAGES > 1000 else [sys.executable, "-P", "-c", _HASTY]
)  # a short run waits less for locks
_ACCEPTED = re.compile(rb"queued as|X-Hamgate\0|^\0\0\0\x01d$")  # By SMTP; by the milter, passed or held.


class Link(socketserver.ThreadingTCPServer):
    """Between hamgate and Postfix. `fault` is "stall", "drop" (within DATA) or "lose reply" (after it)."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, port, target):
        super().__init__(("127.0.0.1", port), None)
        self.target, self.fault, self.struck, self.open = target, None, 0, set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as server:
            self.open.add(client)
            threading.Thread(target=self._pump, args=[server, client], daemon=True).start()
            self._pump(client, server)

    def _pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                fault = self.fault
                if fault and (_ACCEPTED.search(data) if fault == "lose reply" else b"Some words." in data):
                    self.struck += 1
                    if fault != "lose reply":
                        sink.sendall(data[: len(data) // 2])
                    while fault == "stall" and source.recv(1 << 16):
                        pass
                    break
                sink.sendall(data)
        _cut(source, sink)

    def stop(self):
        self.shutdown()
        self.server_close()
        _cut(*self.open)


def _cut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Senders:
    """Like other mail servers, they try each message until it is taken. Every third is spam."""

    def __init__(self, postfix):
        self.sent, self.refused, self.allowed, self.done = {}, [], 0, False
        self._postfix, self._numbers = postfix, itertools.count()
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(4)]
        for thread in self._threads:
            thread.start()

    def _run(self):
        for number in self._numbers:
            while number >= self.allowed and not self.done:
                time.sleep(0.01)
            raw = (ham if number % 3 else spam)(f"Number {number}", f".dot\n{'Some words. ' * 60}\n" * 3)
            while not self.done and (code := self._try(raw)) != 250:
                self.refused += [code] * (code >= 500)
                time.sleep(0.05)
            if self.done:
                return
            self.sent[number] = raw

    def _try(self, raw):
        try:
            with self._postfix.smtp() as client:
                return send(client, raw)
        except OSError:
            return 421

    def finish(self):
        self.done = True
        for thread in self._threads:
            thread.join(PATIENCE)


class Faults:
    """Each lasts until it has been seen to strike."""

    def __init__(self, daemon, link, disk, milter_client):
        """Faults on the link to the milter show in the log of `milter_client`, and all others in ours."""
        self.daemon, self.link, self.disk, self.milter_client = daemon, link, disk, milter_client

    def all(self):
        on_link = [self.on_link(kind) for kind in ("stall", "drop", "lose reply")]
        return [self.kill(), self.stop_hop(), *on_link, self.fill_disk(), self.lock_store(), self.kill()]

    @contextmanager
    def _until_logged(self, text, times=1, by=None):
        by = by or self.daemon
        before = by.log.count(text)
        yield
        until(lambda: by.log.count(text) >= before + times, f"'{text}' in the log", PATIENCE)

    @contextmanager
    def kill(self):
        with self._until_logged("outcome=", 3):
            yield
        self.daemon.kill()
        self.daemon.start(COMMAND)

    @contextmanager
    def stop_hop(self):
        with self._until_logged("Connection refused", by=self.milter_client):
            self.link.stop()
            yield
        self.link = Link(self.link.server_address[1], self.link.target)

    @contextmanager
    def on_link(self, kind):
        ours = "did not answer" if kind == "stall" else "closed the connection"
        with self._until_logged("milter-reject" if self.milter_client else ours, by=self.milter_client):
            self.link.fault, self.link.struck = kind, 0
            yield
            until(lambda: self.link.struck, kind)
        self.link.fault = None

    @contextmanager
    def fill_disk(self):
        with self._until_logged("cannot hold", 3), self._store() as store:
            until(lambda: store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0, "a checkpoint")
            with suppress(OSError), (self.disk / "ballast").open("wb", 0) as ballast:
                while ballast.write(bytes(1 << 20)):
                    pass
            yield
        (self.disk / "ballast").unlink()

    @contextmanager
    def lock_store(self):
        with self._store() as store, self._until_logged("cannot hold"):
            store.execute("BEGIN IMMEDIATE")
            yield

    def _store(self):
        return closing(sqlite3.connect(self.disk / "state/hamgate.db", timeout=60, isolation_level=None))


@pytest.mark.timeout(300 + MESSAGES)
def test_no_message_is_lost_altered_or_bounced(small_disk, postfix, make_filter, hop, mode):
    back, port = free_port(), free_port()
    postfix.install(daemon := make_filter(next_hop=f"smtp://127.0.0.1:{back}"), mode)
    changes = {"next_hop": f"smtp://127.0.0.1:{port}", "state_dir": str(small_disk / "state")}
    listeners = {name: daemon.settings[name] for name in ("listen", "milter")}
    daemon = make_filter(**changes, **listeners, relay={"timeout": 2})
    if mode == "--milter":  # Postfix keeps the message, so the link that can fail is the one to the milter.
        back, port = int(listeners["milter"]["listen"].rpartition(":")[2]), free_port()
        postfix.shell(f"postconf -e 'hamgate_milter = inet:127.0.0.1:{port}' milter_content_timeout=2s")
    faults = Faults(
        daemon.start(COMMAND), Link(port, back), small_disk, postfix if mode == "--milter" else None
    )
    senders, plan = Senders(postfix.start()), faults.all()
    until(lambda: (small_disk / "state/rules.json").exists(), "the store")
    share = -(-MESSAGES // (2 * len(plan)))

    try:
        for fault in plan:
            senders.allowed += share
            until(lambda: len(senders.sent) >= senders.allowed - share // 2, "mail to flow", PATIENCE)
            with fault:
                senders.allowed += share
            until(lambda: len(senders.sent) == senders.allowed, "the senders", PATIENCE)
            postfix.drain(PATIENCE)
    finally:
        senders.finish()
        faults.link.stop()

    assert "disk is full" in daemon.log and "database is locked" in daemon.log
    held = [daemon.installation.store.quarantine.raw(row) for row in daemon.held()]
    assert not senders.refused and "status=bounced" not in postfix.log and not hop.to("ann@example.org")
    copies = Counter()
    for data in [*(message.data for message in hop.to("bob@example.com")), *held]:
        number = int(re.search(rb"Subject: Number (\d+)", data)[1])
        assert data.endswith(senders.sent[number]), f"message {number} was altered"
        copies[number] += 1
    assert len(senders.sent) >= MESSAGES and copies.keys() == senders.sent.keys()
    assert len(held) == sum(number % 3 == 0 for number in senders.sent), "a retry was held twice"
    print(f"\n{mode}: {len(copies)} messages, {len(held)} held, {copies.total() - len(copies)} duplicates")
