"""Play the conversations in dialogues/ against a running daemon. One named lmtp* goes to the LMTP listener.

C: TEXT                        the client sends a line, or a message for (good mail) or (spam)
S: TEXT                        the last line of the next reply starts with this
next hop answers STEP: TEXT    until the next reply, it says this at a verb or at END; or `drop`, or `stall`
relayed to: ADDRESS ...        all the recipients that the next hop has accepted mail for so far
held for: ADDRESS ...          all the recipients that mail is held for
alert: KIND                    the admin has been alerted
"""

import socket
from pathlib import Path

import pytest

from tests.support.messages import ham, spam
from tests.support.waiting import until

DIALOGUES = sorted(Path(__file__).with_name("dialogues").glob("*.txt"))
MESSAGES = {"(good mail)": ham, "(spam)": spam}


@pytest.mark.parametrize("file", DIALOGUES, ids=lambda file: file.stem)
def test_dialogue(proxy, file):
    port = proxy.settings["lmtp"]["listen"] if file.stem.startswith("lmtp") else proxy.port
    with socket.create_connection(("127.0.0.1", port), 60) as client, client.makefile("rb") as replies:
        assert replies.readline().startswith(b"220 ")
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if line and not line.startswith("#"):
                who, _, text = line.partition(":")
                got, expected = play(proxy, client, replies, who, text.strip())
                assert got == expected, f"{file.name}, line {number}"


def play(proxy, client, replies, who, text):
    """Do what one line says. Return what happened and what should have."""
    hop, alerts = proxy.hop, proxy.installation.store.alerts
    match who.split():
        case ["C"]:
            client.sendall(MESSAGES[text]() + b".\r\n" if text in MESSAGES else f"{text}\r\n".encode())
        case ["S"]:
            reply = next(line for line in replies if line[3:4] == b" ").decode()
            hop.answer = lambda step, argument: None
            return reply[: len(text)], text
        case ["next", "hop", "answers", wanted]:
            hop.answer = lambda step, argument: step == wanted and text
        case ["relayed", "to"]:
            return [name for message in hop.messages for name in message.to], text.split()
        case ["held", "for"]:
            return sorted(row.recipient for row in proxy.held()), text.split()
        case ["alert"]:
            until(lambda: text in {alert.kind for alert in alerts.since(0)}, "the alert")
        case _:
            pytest.fail(f"a dialogue cannot say {who}")
    return None, None
