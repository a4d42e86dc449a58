import pytest

from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.listeners.smtp import xforward


@pytest.mark.parametrize(
    ("argument", "fields"),
    [
        (
            "NAME=mx.example.org addr=192.0.2.1 HELO=my+20pc+2B1 SOURCE=REMOTE",
            {"client": "192.0.2.1", "client_name": "mx.example.org", "helo": "my pc+1"},
        ),
        ("ADDR=IPV6:2001:DB8:0::1 NAME=[TEMPUNAVAIL]", {"client": "2001:db8::1"}),
        ("ADDR=ipv6:::ffff:192.0.2.1 NAME=[unavailable]", {"client": "192.0.2.1"}),
        ("ADDR=nonsense HELO=a+0D+0Ab+ZZ SOURCE=LOCAL", {"helo": "a  b+ZZ"}),
        ("ADDR=127.0.0.1 SOURCE=LOCAL IDENT=[UNAVAILABLE]", {"client": "127.0.0.1"}),
        ("ADDR=[UNAVAILABLE] SOURCE=LOCAL IDENT=4ABC12", {"outgoing": True, "queued": True}),
    ],
)
def test_attributes_fill_the_envelope(argument, fields):
    assert xforward.with_client(Envelope(), xforward.parse(argument).values()) == Envelope(**fields)


@pytest.mark.parametrize(
    "argument", ["", "ADDR", "ADDR=1  HELO=a", "COLOUR=blue", "HELO=a\rb", "HELO=\udcff"]
)
def test_malformed_commands_give_nothing(argument):
    assert xforward.parse(argument) == {}
