import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from hamgate.daemon.actions import lists, thresholds
from hamgate.daemon.config.loader import ConfigError, ConfigFile
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.store import database as store_database
from hamgate.daemon.store.schema_people import list_entries
from hamgate.features import Findings
from tests.policy.office import ANN, BOB, PROVED, SALES, arrive, decide
from tests.support import dkim
from tests.support.messages import ham, spam
from tests.support.waiting import until

BY_MAILER = Findings(checked=True, aligned=False, signers=("mailer.example",))


@pytest.mark.parametrize(
    ("typed", "author"),
    [
        ("mailto:X@y.example?subject=hi", "x@y.example"),
        ("www.shop.example", "news@shop.example"),
        ('"Doe, Jo" <Jo@y.example>', "jo@y.example"),
        ("bücher.example", "a@xn--bcher-kva.example"),
        ("xn--bcher-kva.example", "a@BÜCHER.example"),
        ("a@Bücher.example", "a@xn--bcher-kva.example"),
        ("*.ru", "a@mail.example.ru"),
    ],
)
def test_an_entry_works_as_it_was_meant(typed, author):
    assert decide(f"block: ['{typed}']", ham(author=author)).action == "quarantine"
    assert decide(f"block: '{typed}'", ham(author=author)).action == "quarantine"


def test_an_entry_that_could_never_match_is_refused_with_the_right_way(make_site):
    site = make_site()
    ways = {"*.exe": "attachment", "a.pdf": "attachment", "192.0.2.1": "client", "2001:db8::/32": "client"}
    ways |= {
        "viagra": "subject",
        "-": "an address",
        "https://a.example/b": "link_domain",
        "a*@b.example": "sender",
    }
    for typed, way in ways.items():
        with pytest.raises(HamgateError, match=way):
            lists.set_entry(site, "*", typed, "block")
        with pytest.raises(ConfigError, match=f"line 2.*{way}"):
            decide(f"\nblock: ['{typed}']")
    with pytest.raises(HamgateError, match=ANN):
        lists.set_entry(site, "ann", "pest.example", "block")
    with pytest.raises(ConfigError, match=ANN):
        decide("policy: {ann: {block: [pest.example]}}")
    assert lists.scopes(site) == {}


def test_an_entry_that_is_no_longer_accepted_can_still_be_removed(make_site):
    site = make_site()
    site.store.rules.set_entry("*", "viagra", "block")
    site.store.rules.set_entry("ann", "pest.example", "block")
    assert [entry.pattern for entry in lists.entries(site, "ann")] == ["pest.example"]
    assert lists.set_entry(site, "*", "viagra", None).previous == "block"
    assert lists.set_entry(site, "ann", "pest.example", None).previous == "block"


def test_entries_that_were_stored_in_unicode_are_migrated(make_daemon):
    daemon, folder = make_daemon(), Path(store_database.__file__).with_name("migrations")
    rows = [
        (BOB, "bücher.example", "block"),
        (BOB, "a@müll.example", "allow"),
        (BOB, "a@xn--mll-hoa.example", "block"),
    ]
    (state := daemon.folder / "state").mkdir()
    with sa.create_engine(f"sqlite:///{state}/hamgate.db", poolclass=sa.NullPool).begin() as connection:
        options = config.Config(attributes={"connection": connection})
        options.set_main_option("script_location", str(folder))
        command.upgrade(options, "0002")
        connection.execute(list_entries.insert().values(rows))
    assert daemon.installation.policy.entries(BOB) == {
        "xn--bcher-kva.example": "block",
        "a@xn--mll-hoa.example": "block",
    }


def test_a_wide_entry_is_asked_about_first(make_daemon):
    daemon = make_daemon()
    kinds = {"com": "suffix", "co.uk": "suffix", "GMail.com": "free_mail", "example.com": "own_domain"}
    for typed, kind in (kinds | {"a@gmail.com": None, "pest.example": None}).items():
        question = lists.question(daemon.installation, "*", typed, "block")
        assert (question and question.kind) == kind
    assert (
        lists.question(daemon.installation, "ann@exmaple.com", "a.example", "allow").kind == "foreign_scope"
    )
    assert daemon.run("policy", "block", "pest.example", "gmail.com", stdin=b"", check=False).returncode == 1
    assert daemon.json("policy", "block", "gmail.com", "--yes")[0]["entries"] == {"gmail.com": "block"}


def test_entries_say_where_they_come_from(make_site, tmp_path):
    (path := tmp_path / "blocked").write_bytes(
        b"\xef\xbb\xbf# Pests\r\nPest.Example \r\n\r\nb.example # old\r\n"
    )
    site = make_site(block=[{"file": str(path)}])
    assert lists.set_entry(site, "*", "pest.example", "allow") == ("*", "pest.example", None, "allow", True)
    assert lists.entries(site, "*") == [
        ("b.example", "block", False, "block"),
        ("pest.example", "allow", True, "block"),
    ]
    assert lists.set_entry(site, "*", "pest.example", None)[2:4] == ("allow", "block")
    lists.set_entry(site, "Ann+x@example.com", "c.example", "block")
    assert lists.scopes(site) == {"*": 2, ANN: 1}


def test_allowing_a_message_allows_its_like_by_what_authenticated_it(make_site):
    site = make_site()

    def news(findings, author="news@shop.example"):
        return arrive(site, spam(author=author), findings=findings)

    lists.set_entry(site, BOB, "news@shop.example", "block")
    change = lists.list_sender_of(site, news(BY_MAILER).id, "allow", BOB)
    assert (change.pattern, change.effective) == ("news@shop.example via mailer.example", True)
    assert news(BY_MAILER).action == news(PROVED).action == "deliver"
    assert news(BY_MAILER._replace(signers=("evilmailer.example",))).action == "quarantine"
    assert news(BY_MAILER, "other@shop.example").action == "quarantine"
    lists.set_entry(site, BOB, "news@shop.example", "block")
    assert news(BY_MAILER).cause.kind == "block"
    lists.set_entry(site, BOB, change.pattern, "allow")
    lists.set_entry(site, BOB, "news@shop.example", None)
    assert lists.entries(site, BOB) == []
    assert not lists.list_sender_of(
        site, news(Findings(checked=True, aligned=False)).id, "allow", BOB
    ).effective


def test_a_newsletter_is_allowed_by_its_services_signature_where_the_client_is_unknown(make_daemon, hop):
    def news():
        return dkim.sign(spam(author="news@shop.example"), "example.org")

    with dkim.Resolver() as resolver:
        daemon = make_daemon(resolver=resolver.address).start()
        assert daemon.send(news()) == 250
        lists.list_sender_of(daemon.installation, daemon.held()[0].id, "allow", BOB)
        until(lambda: daemon.send(news()) and hop.messages, "the entry to apply")
        assert daemon.send(spam(author="news@shop.example")) == 250 and len(hop.messages) == 1


def test_an_entry_from_shared_mail_is_for_the_shared_address(make_site):
    site = make_site(aliases={SALES: [ANN, BOB]})
    event = arrive(site, spam(author="pest@example.org"), SALES)
    assert lists.list_sender_of(site, event.id, "block", ANN).scope == SALES
    assert [arrive(site, ham(author="pest@example.org"), to).action for to in (SALES, ANN)] == [
        "quarantine",
        "deliver",
    ]


def test_a_threshold_preview_runs_the_real_policy(make_site, database):
    site = make_site(
        database=database,
        thresholds={"tag": 0.7, "quarantine": 0.99},
        allow=["pal@example.org"],
        policy={"example.net": {"thresholds": {"quarantine": 0.95}}, ANN: {"thresholds": {"tag": 0.9}}},
        rules=[{"name": "r", "if": {"subject": "ruled"}, "then": "tag"}],
    )
    pal = ham(author="pal@example.org")
    moved = [arrive(site, ham(), "a@example.net", probability=0.75), arrive(site, pal, probability=0.75)]
    arrive(site, pal, findings=PROVED, probability=0.75)
    arrive(site, ham(), ANN, probability=0.75)
    arrive(site, ham("ruled"), probability=0.75)
    arrive(site, ham(), probability=0.85)
    [shift] = thresholds.preview(site, {"tag": 0.8})
    assert shift[:3] == ("tag", "deliver", 2) and shift.events == moved[::-1]
    assert thresholds.preview(site, {"tag": 0.8}, 1, 1)[0].events == moved[:1]
    assert [shift[:3] for shift in thresholds.preview(site, {"tag": None})] == [("tag", "deliver", 3)]
    assert thresholds.preview(site, {"tag": 0.7}) == []


def test_threshold_edits_at_once_are_all_kept(make_daemon):
    daemon = make_daemon(thresholds={"tag": 0.1, "quarantine": 0.5, "reject": 0.9})
    start = threading.Barrier(3)

    def edit(name, base):
        site = Installation(ConfigFile(daemon.config))
        start.wait()
        return [thresholds.set_site(site, {name: base + step / 128})[name] for step in range(1, 6)]

    with ThreadPoolExecutor(3) as pool:
        before = list(pool.map(edit, ("tag", "quarantine", "reject"), (0.125, 0.5, 0.875)))
    assert [values[1:] for values in before] == [
        [base + n / 128 for n in range(1, 5)] for base in (0.125, 0.5, 0.875)
    ]
    assert dict(ConfigFile(daemon.config).settings.thresholds)["reject"] == 0.875 + 5 / 128
