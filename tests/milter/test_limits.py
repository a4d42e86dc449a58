"""The milter keeps the limits of the SMTP listener, and finishes its message when the daemon stops."""

import tempfile

import pytest

from tests.support.extremes import of_size
from tests.support.messages import ham
from tests.support.milter import Milter, strings
from tests.support.waiting import until


def begin(milter):
    milter.connect(client="127.0.0.1")
    milter.event(b"M", strings("<ann@example.org>"))
    assert milter.event(b"R", strings("<bob@example.com>")) == 250


def test_memory_connections_idling_and_stopping(make_daemon):
    limits = {"message_size": "1 MB", "memory": "1 MB", "connections": 2}
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/milter"
        daemon = make_daemon(milter={"listen": f"unix:{path}"}, limits=limits).start()
        with Milter(path) as slow, Milter(path) as other:
            with pytest.raises(ConnectionError):
                Milter(path)
            begin(slow)
            for _ in range(14):
                slow.event(b"B", b"a" * 65535)
            slow.flush()
            until(lambda: other.send(of_size(500_000), client="127.0.0.1").code == 452, "a refusal")
            assert other.send(ham(), client="127.0.0.1").code == 250
            begin(slow)
            assert other.send(of_size(500_000), client="127.0.0.1").code == 250

            daemon.configure(limits={**limits, "idle_seconds": 0.3})
            with pytest.raises(ConnectionError):
                other.read()
            daemon.process.terminate()
            until(lambda: "stopping" in daemon.log, "the signal")
            assert slow.content(ham(), ["bob@example.com"]).recipients == ["bob@example.com"]
        assert daemon.process.wait(60) == 0 and "Traceback" not in daemon.log
