"""Who owns an address, read by the real postconf and postmap from a main.cf of our own."""

import os
import subprocess

import pytest

from hamgate.daemon.actions import lists, people, quarantine
from hamgate.daemon.core.errors import HamgateError
from tests.policy.office import ANN, BOB, EVE, SALES, arrive
from tests.support import needs
from tests.support.messages import ham, spam

DOMAINS = ["example.com", "example.net", "example.org", "old.example"]
VIRTUAL = """
sales@example.com    Ann@example.com, bob+sales@example.com
a.smith@example.com  ann@example.com
all@example.com      sales@example.com eve@example.com
team@example.com     ann@example.com, friend@outside.example
away@example.com     away@example.com, away@outside.example
boss@example.com     boss@example.com, eve@example.com
loop@example.com     pool@example.com
pool@example.com     loop@example.com
@example.net         eve@example.com
ned@example.net      ned@example.net
@old.example         @example.com
j.doe@example.com    jdoe
"""
ALIASES = """
help: kim, "Ann Smith" <ann@example.com>
staff: :include:{folder}/staff
tickets: "|/usr/bin/tickets --queue a,b", kim
quiet: kim, /dev/null
"""


class Maps:
    def __init__(self, folder, more=""):
        self.folder = folder
        (folder / "staff").write_text("# Everyone\nkim\nbob@example.com\n")
        (folder / "main.cf").write_text(
            "myhostname = mx.example.com\nmydestination = $myhostname, example.org\n"
            "virtual_alias_maps = proxy:hash:$config_directory/virtual,\n"
            f" inline:{{ x@example.com={BOB} }} {more}\n"
            "recipient_delimiter = +-\n"
            "alias_maps = hash:$config_directory/aliases\n"
        )
        os.utime(folder / "main.cf", (0, 0))  # Postfix waits for a fresh file to settle.
        self.write("postalias", "aliases", ALIASES.format(folder=folder))
        self.write("postmap", "virtual", VIRTUAL)

    def write(self, program, name, text):
        (self.folder / name).write_text(text)
        subprocess.run([needs.program(program), "-c", self.folder, f"hash:{self.folder / name}"], check=True)

    @property
    def settings(self):
        return {"domains": DOMAINS, "people": {"postfix": str(self.folder)}}


@pytest.fixture
def maps(tmp_path):
    return Maps(tmp_path)


def test_owners_follow_postfixs_maps(make_site, maps):
    kim = "kim@example.org"
    expected = {
        ANN: ((ANN,), False),
        SALES: ((ANN, BOB), True),
        "a.smith@example.com": ((ANN,), False),
        "all@example.com": ((ANN, BOB, EVE), True),
        "team@example.com": ((ANN,), True),
        "away@example.com": ((), True),
        "boss@example.com": (("boss@example.com", EVE), True),
        "loop@example.com": ((), False),
        "x@example.com": ((BOB,), False),
        "invented@example.net": ((EVE,), False),
        "ned@example.net": (("ned@example.net",), False),
        "sales@old.example": ((ANN, BOB), True),
        "j.doe@example.com": (("jdoe@example.org",), False),
        "help@example.org": ((ANN, kim), True),
        "staff@example.org": ((BOB, kim), True),
        "tickets@example.org": ((kim,), True),
        "quiet@example.org": ((kim,), False),
        "friend@outside.example": ((), False),
        "two words\n@example.com": ((), False),
        "friend%outside.example@example.com": ((), False),
        "team-2@example.com": ((ANN,), True),
        "help-desk@example.org": ((ANN, kim), True),
    }
    assert people.owners_of(make_site(**maps.settings), expected) == expected


def test_a_local_user_is_known_by_their_alias(make_site, maps):
    site = make_site(**maps.settings | {"domains": ["example.com"]})
    maps.write("postmap", "virtual", f"j.doe@example.com jdoe\n{SALES} jdoe, root")
    assert people.owners_of(site, [SALES]) == {SALES: (("j.doe@example.com",), True)}


def test_only_a_persons_own_mailbox_may_get_a_token(make_site, maps):
    site = make_site(**maps.settings)
    names = [
        ANN,
        SALES,
        "team@example.com",
        "away@example.com",
        "a.smith@example.com",
        "friend@outside.example",
    ]
    assert [people.is_person(site, name) for name in names] == [True, False, False, False, False, False]
    assert [people.person_of(site, name) for name in names] == [ANN, None, None, None, ANN, None]


def test_a_pattern_table_is_asked_only_about_whole_addresses(make_site, tmp_path):
    (tmp_path / "patterns").write_text(f"/^job-[0-9]+@/ {ANN}\n/^@/ {EVE}\n")
    site = make_site(**Maps(tmp_path, "regexp:$config_directory/patterns").settings)
    assert [people.person_of(site, name) for name in ("job-7@example.com", BOB)] == [ANN, BOB]


def test_the_config_comes_before_the_maps(make_site, maps):
    aliases = {SALES: [EVE, "a.smith@example.com", "pal@outside.example"], "example.net": [ANN, BOB]}
    site = make_site(**maps.settings, aliases=aliases)
    found = people.owners_of(site, [SALES, "any@example.net"])
    assert found == {SALES: ((ANN, EVE), True), "any@example.net": ((ANN, BOB), True)}


def test_a_persons_lists_cover_their_aliases_and_catch_all(make_site, maps, database):
    site = make_site(**maps.settings, database=database)
    people.refresh(site)
    for person in ANN, EVE:
        lists.set_entry(site, person, "example.org", "block")
    names = ["a.smith@example.com", "new@example.net", "ned@example.net", SALES]
    assert [arrive(site, ham(), name).action for name in names] == ["quarantine"] * 2 + ["deliver"] * 2
    before = site.store.rules.snapshot()
    people.refresh(site)
    assert site.store.rules.snapshot() == before  # Invented addresses do not swell the policy.
    assert [row.recipient for row in quarantine.search(site, owner=EVE)] == ["new@example.net"]


def test_held_mail_follows_a_change_to_the_maps(make_site, maps, monkeypatch):
    site = make_site(**maps.settings)
    name = arrive(site, spam(), SALES).id
    assert quarantine.find(site, name, owner=BOB)
    maps.write("postmap", "virtual", f"{SALES} {ANN}, {EVE}")
    monkeypatch.setattr(people, "RECENT_SECONDS", 0)
    with pytest.raises(HamgateError):
        quarantine.release(site, name, owner=BOB)
    assert [len(quarantine.search(site, owner=person)) for person in (ANN, BOB, EVE)] == [1, 0, 1]


def test_maps_that_cannot_be_read_make_nobody_new_a_person(make_site, maps):
    site = make_site(**maps.settings)
    assert people.is_person(site, ANN)
    (maps.folder / "virtual.db").unlink()
    assert people.is_person(site, ANN) and not people.is_person(site, "team@example.com")
    assert [alert.kind for alert in site.store.alerts.since(0)] == ["alias maps"]
    with pytest.raises(HamgateError, match=r"virtual\.db"):
        people.check(site)


def test_a_leavers_mail_and_lists_go_to_a_colleague(make_daemon, maps, hop, database):
    daemon = make_daemon(**maps.settings, database=database)
    site = daemon.installation
    names = [arrive(site, spam(), to).id for to in (ANN, "a.smith@example.com", SALES)]
    for scope, sender, kind in (
        (ANN, "a.example", "allow"),
        (ANN, "b.example", "allow"),
        (EVE, "b.example", "block"),
    ):
        lists.set_entry(site, scope, sender, kind)
    for nobody in SALES, "friend@outside.example", ANN, "eve":
        with pytest.raises(HamgateError):
            people.hand_over(site, ANN, nobody)
    assert daemon.json("people", "hand-over", ANN, EVE) == [{"messages": 2, "entries": 1, "successor": EVE}]
    assert (site.policy.entries(ANN), site.policy.entries(EVE)) == (
        {},
        {"a.example": "allow", "b.example": "block"},
    )
    assert [row.message for row in quarantine.search(site, owner=ANN)] == names[2:]
    assert quarantine.release(site, names[0], owner=EVE).to == hop.messages[0].to[0] == EVE
    assert site.store.history.get(names[0], owner=EVE)[0].outcome == "released"


def test_a_handover_never_takes_the_mail_of_whoever_now_has_the_address(make_daemon):
    daemon = make_daemon(people={"postfix": None})
    site = daemon.installation
    names = [arrive(site, spam(), to).id for to in (ANN, EVE)]
    lists.set_entry(site, EVE, "a.example", "allow")
    daemon.configure(aliases={ANN: EVE})
    assert people.hand_over(site, ANN, BOB) == (1, 0, BOB)
    assert [row.message for person in (BOB, EVE) for row in quarantine.search(site, owner=person)] == names
