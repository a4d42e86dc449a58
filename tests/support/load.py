"""Clients that keep sending numbered mail to loopback while faults happen, and note what was acknowledged."""

import itertools
import smtplib
import threading
import time

from tests.support.daemon import send, split_stamp
from tests.support.messages import ham, spam
from tests.support.waiting import until

MOST_MESSAGES = 100_000


class Load:
    def __init__(self, ports, clients=4):
        self.acknowledged, self.bounced = [], []
        self._numbers = itertools.count()
        self._done = threading.Event()
        ports = itertools.islice(itertools.cycle(ports), clients)
        self._threads = [threading.Thread(target=self._run, args=[port]) for port in ports]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _run(self, port):
        while not self._done.is_set() and len(self.acknowledged) < MOST_MESSAGES:
            try:
                with smtplib.SMTP("127.0.0.1", port, "client.test", timeout=30) as client:
                    client.ehlo()
                    for number in itertools.islice(self._numbers, 5):
                        raw = (spam if number % 2 else ham)(f"Number {number}")
                        code = send(client, raw)
                        if code != 250:
                            self.bounced += [code] * (code >= 500)
                            break
                        self.acknowledged.append(raw)
            except OSError:
                time.sleep(0.02)

    def wait_for_more(self, count):
        target = len(self.acknowledged) + count
        until(lambda: len(self.acknowledged) >= target, "more mail to be acknowledged")

    def lost(self, hop, daemon):
        """Acknowledged messages that are neither at the next hop nor held, byte for byte; and any 5xx."""
        safe = {split_stamp(message.data)[1] for message in hop.messages}
        safe.update(daemon.installation.store.quarantine.raw(row) for row in daemon.held())
        return [raw for raw in self.acknowledged if raw not in safe] + self.bounced
