"""Only the mail server's word on a login reaches the bot."""

import os
import pwd
import tempfile
from contextlib import contextmanager

import pytest

from tests.bot.office import BOB, letter
from tests.support import needs
from tests.support.milter import Milter
from tests.support.waiting import free_port, until


@contextmanager
def as_user(name):
    os.seteuid(pwd.getpwnam(name).pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.mark.parametrize("kind", ["tcp", "unix"])
def test_another_user_of_this_machine_cannot_claim_a_login(make_daemon, hop, kind):
    needs.root()
    needs.program("postfix")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        address = free_port() if kind == "tcp" else f"{folder}/milter"
        daemon = make_daemon(milter={"listen": address}).start()
        for answers, (user, entry) in enumerate([("nobody", "a.example"), ("postfix", "b.example")], 1):
            with as_user(user):
                milter = Milter(address)
            with milter:
                raw = letter(f"block {entry}")
                assert milter.send(raw, "hamgate@example.com", BOB, login=BOB).code == 250
            until(lambda answers=answers: len(hop.to(BOB)) == answers, "the bot's answer")
    assert daemon.installation.store.rules.snapshot()["lists"] == {BOB: {"b.example": "block"}}
