"""DNS lists: what counts as a hit, and lists that have gone wrong."""

import pytest
from pydantic import ValidationError

from hamgate.daemon.checks import dns_lists
from hamgate.daemon.checks.presets import PRESET_ZONES
from hamgate.daemon.config.checks import PRESETS
from hamgate.daemon.config.settings import Settings
from tests.support.messages import ham

OWN = {"zone": "List.Example.", "of": "client", "weight": 2.5}


def hits(site, raw=None, client="192.0.2.66", **envelope):
    listings = site.receive(raw or ham(), client=client, **envelope).listings
    return {listing.name.removeprefix("DNS_LIST:"): listing.weight for listing in listings}


def test_clients(make_site):
    site = make_site(dns_lists=[OWN, "Spamhaus-ZEN"])
    assert hits(site) == {"list.example": 2.5, "spamhaus-zen": 4}
    assert hits(site, client="2001:db8::66") == {"list.example": 2.5}
    assert hits(site, client="192.0.2.7") == hits(site, client="192.0.2.67") == hits(site, login="bob") == {}
    assert site.alerts == {}


def test_domains_of_the_sender_and_of_links(make_site, unbound):
    site = make_site(dns_lists=[{"zone": "names.example", "of": "domain"}, "surbl"])
    padding = " ".join(
        f"https://{name}.com/" for name in "google amazon apple ebay bing adobe cnn imdb".split()
    )
    padding += padding.replace(".com", ".de") + " https://wikipedia.org/ https://www.example.com/"
    expected = {"names.example": 3, "surbl": 6}
    assert hits(site, ham(body=f"{padding} https://shop.pills.example/buy")) == expected
    assert hits(site, ham(author="a@pills.example")) == hits(site, sender="a@mail.pills.example") == expected
    assert hits(site) == {}
    assert "example.com.names.example" not in unbound.queries


def test_an_access_key_is_used_and_never_shown(make_site):
    for entry in ({"preset": "spamhaus-zen", "key": "secret"}, {"zone": "secret.zen.dq.spamhaus.net"}):
        site = make_site(dns_lists=[entry])
        (listing,) = site.receive(ham(), client="192.0.2.66").listings
        assert "secret" not in repr((listing, site.settings))


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ({"zone": "everything.example"}, "everything.example"),
        ({"zone": "everything.example", "of": "domain"}, "everything.example"),
        ({"zone": "refusing.example"}, "refusing.example"),
        ("dnswl", "dnswl"),
        ("spamhaus-zen", "spamhaus-zen"),
    ],
)
def test_a_list_that_errs_never_counts_and_is_suspended(make_site, unbound, entry, name):
    site = make_site(dns_lists=[entry, OWN])
    assert [hits(site, client="192.0.2.68") for _ in range(5)] == [{}] * 5
    assert list(site.alerts) == [f"dns list {name}"]
    asked = len(unbound.queries)
    assert hits(site) == {"list.example": 2.5}
    assert not [
        query
        for query in unbound.queries[asked:]
        if query.endswith(("everything.example", ".org", "refusing.example"))
    ]


def test_a_suspension_ends(make_site, monkeypatch):
    monkeypatch.setattr(dns_lists, "SUSPENDED_SECONDS", 0)
    site = make_site(dns_lists="spamhaus-zen")
    assert (hits(site, client="192.0.2.68"), hits(site)) == ({}, {"spamhaus-zen": 4})


def test_every_preset_has_a_zone():
    assert tuple(PRESET_ZONES) == PRESETS


@pytest.mark.parametrize(
    "entry",
    [
        "zen.spamhaus.org",
        {},
        {"zone": "a b"},
        {"zone": "a.example", "of": "url"},
        {"preset": "surbl", "weight": 1},
    ],
)
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(ValidationError, match="dns_lists"):
        Settings(dns_lists=[entry])
