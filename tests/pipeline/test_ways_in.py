"""One table of cases runs through every way in, and each must come to the same decisions."""

import re
import smtplib
import socket
import sys
from typing import NamedTuple

import pytest

from hamgate.daemon.core.decision import ACTIONS
from tests.support.daemon import send
from tests.support.hop import Hop
from tests.support.messages import ham, spam
from tests.support.milter import Milter
from tests.support.waiting import free_port, until
from tests.web.client import Console

POLICY = {
    "tag@example.com": {"thresholds": {"quarantine": None}},
    "reject@example.com": {"thresholds": {"reject": 1}},
    "deliver@example.com": {"thresholds": {"tag": None, "quarantine": None}},
    "blocker@example.com": {"block": ["example.net"]},
}
FAULTY = """
from hamgate.models import Model
real = Model.score
Model.score = lambda model, mail: 1 / 0 if mail.subject.startswith("Trap") else real(model, mail)
from hamgate.daemon.cli import main
main()"""
MODES = {
    "normal": {},
    "defer": {"scoring": {"on_failure": "defer"}},
    "shadow": {"shadow": True, "scoring": {"on_failure": "defer"}},
}


class Case(NamedTuple):
    mode: str
    subject: str
    expected: dict
    """For each recipient's local part: the action, and the outcome where mail can be held."""
    make: object = spam


CASES = [
    Case("normal", "Good mail", {"bob": ("deliver", "delivered")}, ham),
    Case("normal", "Tagged", {"tag": ("tag", "delivered")}),
    Case("normal", "Held", {"bob": ("quarantine", "held")}),
    Case("normal", "Rejected", {"reject": ("reject", "rejected")}),
    Case("normal", "Mixed", {"tag": ("tag", "delivered"), "bob": ("quarantine", "held")}),
    Case("normal", "Partly rejected", {"deliver": ("deliver", "delivered"), "reject": ("reject", "held")}),
    Case("normal", "Trap", {"bob": ("deliver", "delivered")}),
    Case("normal", "Trap from a blocked sender", {"blocker": ("quarantine", "held")}),
    Case("defer", "Trap", {"bob": ("deliver", "deferred")}),
    Case("shadow", "Held", {"bob": ("quarantine", "delivered")}),
    Case("shadow", "Rejected", {"reject": ("reject", "delivered")}),
    Case("shadow", "Trap", {"bob": ("deliver", "delivered")}),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.mode}: {case.subject}")


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    hop, started = Hop(), {}

    def daemon(mode):
        if mode not in started:
            listeners = {name: {"listen": free_port()} for name in ("lmtp", "milter", "spamd")}
            made = Console(tmp_path_factory.mktemp(mode), hop, policy=POLICY, **listeners, **MODES[mode])
            started[mode] = made.start([sys.executable, "-P", "-c", FAULTY])
        return started[mode]

    yield daemon
    for each in started.values():
        each.close()
    hop.stop()


def by_smtp(daemon, raw, recipients):
    before = len(daemon.hop.messages)
    return daemon.send(raw, recipients), daemon.hop.messages[before:]


def by_lmtp(daemon, raw, recipients):
    before = len(daemon.hop.messages)
    client = smtplib.LMTP("127.0.0.1", daemon.settings["lmtp"]["listen"], "client.test")
    client.ehlo()
    codes = {send(client, raw, recipients), *(client.getreply()[0] for _ in recipients[1:])}
    client.quit()
    return max(codes), daemon.hop.messages[before:]


def by_milter(daemon, raw, recipients):
    with Milter(daemon.settings["milter"]["listen"]) as milter:
        result = milter.send(raw, recipients)
    result.to = result.recipients
    return result.code, [result] if result.data else []


def recorded(daemon, raw, count):
    message_id = re.search(rb"Message-ID: (\S+)", raw)[1].decode()
    search = daemon.installation.store.history.search
    until(lambda: len(search(message_id)) == count, "the history")
    return {event.recipient.partition("@")[0]: (event.action, event.outcome) for event in search(message_id)}


def addresses(case):
    return [f"{name}@example.com" for name in case.expected]


@each_case
@pytest.mark.parametrize("way", [by_smtp, by_lmtp, by_milter])
def test_listeners_that_can_hold_mail(daemons, way, case):
    daemon, raw, expected = daemons(case.mode), case.make(case.subject), dict(case.expected)
    if way is by_lmtp and "reject" in expected:  # LMTP follows a queue, where a refusal would bounce.
        expected["reject"] = "quarantine", "delivered" if case.mode == "shadow" else "held"
    code, copies = way(daemon, raw, addresses(case))

    outcomes = {outcome for _, outcome in expected.values()}
    assert code == (451 if "deferred" in outcomes else 550 if "rejected" in outcomes else 250)
    assert recorded(daemon, raw, len(expected)) == expected
    assert {to: b"X-Spam-Flag: YES" in copy.data for copy in copies for to in copy.to} == {
        f"{name}@example.com": action == "tag"
        for name, (action, outcome) in expected.items()
        if outcome == "delivered"
    }


@each_case
def test_spamd_gives_the_mildest_decision_to_all(daemons, case):
    daemon, raw = daemons(case.mode), case.make(case.subject)
    body = f"X-Envelope-To: {', '.join(addresses(case))}\r\n".encode() + raw
    with socket.create_connection(("127.0.0.1", daemon.settings["spamd"]["listen"]), timeout=60) as client:
        client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(body), body))
        answer = client.makefile("rb").read()

    mildest = min((action for action, _ in case.expected.values()), key=ACTIONS.index)
    outcome = "deferred" if case.mode == "defer" else "scored"
    assert recorded(daemon, raw, len(case.expected)) == dict.fromkeys(case.expected, (mildest, outcome))
    assert (b"EX_TEMPFAIL" in answer) == (outcome == "deferred")
    assert (b"Spam: True" in answer) == (mildest != "deliver" and case.mode != "shadow")


@each_case
def test_the_api(daemons, case):
    daemon, raw = daemons(case.mode), case.make(case.subject)
    for address, (action, outcome) in zip(addresses(case), case.expected.values(), strict=True):
        answer = daemon.api("POST", f"/score?recipient={address}", raw)
        if outcome == "deferred":
            assert answer.status == 503
        else:
            assert (answer.json["action"], answer.json["probability"] is None) == (
                action,
                "Trap" in case.subject,
            )
