import random

import pytest

from hamgate.daemon.actions.import_rules import import_files
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.policy.migration import Format, Options
from tests.policy.office import ANN, PROVED, arrive, with_file
from tests.support.messages import ham

LOCAL_CF = r"""required_score 5.0
whitelist_from pal@example.org *@partner.example  # two at once
Blocklist_From *@*.pest.example promo*@shop.example
whitelist_from gone@example.org
unwhitelist_from gone@example.org
blacklist_from *@gmail.com
header   LOTTO Subject =~ /lotto \#\d/i
score    LOTTO 1 2 3 4.5
describe LOTTO A lottery
body     WIRE m{Wire transfer}
body     AHEAD /a(?=b)/
score    AHEAD 2
meta     BOTH LOTTO && WIRE
header   NO_MAILER X-Mailer !~ /./
score    NO_MAILER 0.25
if version < 3
blacklist_from old@example.org
endif
"""
ACCESS = """pest.example REJECT Go
  away
.bulk.example 550 5.7.1 No
pal@pest.example OK
promo@ DISCARD
192.0.2 REJECT
192.0.2.7 OK
slow.example DEFER
other.example check_policy
"""
MULTIMAP = """GOOD_SENDERS {
  type = "from"; filter = "email:domain";
  map = "${LOCAL_CONFDIR}/local.d/good.map";
  action = "accept"; # for partners
}
"FILES" {
  type = filename;
  filter = "extension";
  map = ["iso", "vbs"];
  score = 6.5;
}
COUNTRIES { type = "country"; map = "/nowhere.map"; score = 1; }
REMOTE { type = "ip"; map = "https://maps.example/a"; action = "reject"; }
"""
FILES = {"local.cf": LOCAL_CF, "access": ACCESS, "multimap.conf": MULTIMAP}
FILES["blacklist.map"] = "pest.example\nA@b.example SYMBOL\n198.51.100.0/24\n/^bulk\\d+@/i\nviagra\n"


def load(site, folder, name, data=None, options=None, **keywords):
    """Returns the numbers of the lines that were not taken."""
    (folder / "good.map").write_text("partner.example # since May\n")
    (folder / name).write_bytes(FILES[name].encode() if data is None else data)
    return [
        line.number
        for line in import_files(site, [folder / name], options or Options(), **keywords)
        if line.problem
    ]


def action(site, raw=None, **facts):
    return arrive(site, raw or ham(), probability=0.5, **facts).action


def test_spamassassin(make_site, tmp_path):
    site = make_site()
    assert load(site, tmp_path, "local.cf") == [1, 4, 5, 6, 11, 12, 13, 17]
    assert site.policy.entries("*") == {
        "pal@example.org": "allow",
        "partner.example": "allow",
        "pest.example": "block",
    }
    assert action(site, ham(author="promo7@shop.example")) == "quarantine"

    def added(raw):
        return {name: weight for name, weight in arrive(site, raw).reasons if name.startswith("rule ")}

    assert added(ham("LOTTO #4", "A Wire\n transfer")) == {
        "rule LOTTO": 4.5,
        "rule WIRE": 1,
        "rule NO_MAILER": 0.25,
    }
    assert added(ham("Lotto 4", "A wire transfer", headers="X-Mailer: Mutt\n")) == {}


def test_postfix_access_tables(make_site, tmp_path):
    site = make_site(thresholds={"tag": 0.4})
    assert load(site, tmp_path, "access") == [8, 9]
    assert site.policy.entries("*") == {
        "pest.example": "block",
        "bulk.example": "block",
        "pal@pest.example": "allow",
    }
    assert [action(site, client=f"192.0.{last}") for last in ("2.7", "2.8", "3.7")] == [
        "deliver",
        "quarantine",
        "tag",
    ]
    assert action(site, ham(author="promo@any.example")) == "quarantine"
    assert load(site, tmp_path, "recipient_access", b"example.com OK\n") == [1]
    assert load(site, tmp_path, "client_access", b"mail.example.org OK\n") == [1]
    assert load(
        site, tmp_path, "header_checks", b"/^Subject:.*casino/ REJECT\n/a/ REJECT\n/^To: a/ OK\n"
    ) == [2, 3]
    assert action(site, ham("A CASINO")) == "quarantine"


def test_rspamd_maps(make_site, tmp_path):
    site = make_site()
    assert load(site, tmp_path, "multimap.conf") == [12, 13]
    assert load(site, tmp_path, "blacklist.map") == [5]
    assert site.policy.entries("*") == {
        "partner.example": "allow",
        "pest.example": "block",
        "a@b.example": "block",
    }
    assert action(site, with_file("a.vbs")) == action(site, ham(author="bulk12@a.example")) == "quarantine"
    assert action(site, client="198.51.100.3") == "quarantine"
    with pytest.raises(HamgateError, match="--as"):
        load(site, tmp_path, "senders.map", b"c.example\n")
    assert (
        load(site, tmp_path, "words", b"*free money*\n", Options(None, "block", "subject"), scope=ANN) == []
    )
    assert [action(site, ham("Free money"), to=to) for to in (ANN, "b@example.com")] == [
        "quarantine",
        "deliver",
    ]


def test_an_imported_wildcard_needs_authentication(make_site, tmp_path):
    site = make_site(thresholds={"tag": 0.4})
    load(site, tmp_path, "user_prefs", b"whitelist_from ann*@example.org\n")
    assert (action(site), action(site, findings=PROVED)) == ("tag", "deliver")


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_gives_the_same_result(make_site, tmp_path, name):
    clean, other = make_site(), make_site()
    load(clean, tmp_path, name)
    untidy = "\ufeff# Kept by hand\r\n\r\n" + FILES[name].replace("\n", " \t\r\n\r\n  # A note\r\n").rstrip()
    load(other, tmp_path, name, untidy.replace(".example", ".EXAMPLE").encode(), dry_run=True)
    assert other.store.rules.snapshot() != clean.store.rules.snapshot()
    for _ in range(2):
        load(other, tmp_path, name, untidy.replace("pest.example", "Pest.EXAMPLE").encode())
    assert other.store.rules.snapshot() == clean.store.rules.snapshot()
    for encoding in "utf-16", "latin-1":
        with pytest.raises(HamgateError, match="UTF-8"):
            load(other, tmp_path, name, f"é\n{FILES[name]}".encode(encoding))


def test_damaged_files_never_crash_and_what_is_taken_can_be_used(make_site, tmp_path):
    site, chance = make_site(), random.Random(2)
    for _ in range(120):
        text = list(FILES[name := chance.choice(list(FILES))])
        for _ in range(6):
            text[chance.randrange(len(text))] = chance.choice(["", " ", "\n", "\x0c", *'/\\{}[]"*@#=:.é'])
        try:
            load(site, tmp_path, name, "".join(text).encode(), Options(chance.choice([None, None, *Format])))
        except HamgateError:
            continue
        assert len(site.policy.rules) == len(site.store.rules.rules())
    assert site.policy.rules


def test_the_command_names_each_line(make_daemon, tmp_path):
    (tmp_path / "access").write_text(ACCESS)
    lines = make_daemon().run("import-rules", tmp_path / "access").stdout.splitlines()
    assert [line.split(":")[1] for line in lines if "NOT TAKEN" in line] == ["8", "9"] and len(lines) == 9
