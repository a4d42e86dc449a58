import fnmatch
import math
import random

import pytest

from hamgate.daemon.actions import NotFound, rules
from hamgate.daemon.config.loader import ConfigError
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.core.errors import HamgateError
from hamgate.features import Findings
from hamgate.models import Match
from tests.policy.office import ANN, BOB, PROGRAM, PROVED, arrive, decide, with_file, zipped
from tests.support.messages import ham, spam

OUTGOING = {"outgoing": True, "findings": Findings(outgoing=True)}


def holds(condition, raw=None, **facts):
    return decide(f"rules: [{{name: r, if: {{{condition}}}, then: tag}}]", raw, **facts).action == "tag"


def test_a_rule_is_final_over_a_persons_allow_entry():
    config = f"""
    policy: {{{BOB}: {{allow: [example.org]}}}}
    rules: [{{name: programs, if: {{attachment: "*.exe"}}, then: quarantine}}]
    """
    assert decide(config, with_file("x.pdf.exe"), findings=PROVED).cause == Cause("rule", "*", "programs")
    assert decide(config, with_file("x.pdf"), findings=PROVED).cause.kind == "allow"


def test_the_first_action_wins_and_log_odds_before_it_add_up():
    config = """
    rules:
      - {name: a, if: {subject: "lunch*"}, then: 2}
      - {name: b, if: {text: noon}, then: "+1,5"}
      - {name: c, if: {subject: "*friday", client: 192.0.2.0/24}, then: deliver}
      - {name: d, if: {subject: "*friday", recipient: ann@example.com}, then: reject}
    """
    scored = decide(config, probability=0.5)
    assert scored.probability == pytest.approx(1 / (1 + math.exp(-3.5)))
    assert (scored.action, scored.reasons) == ("tag", (("rule a", 2), ("rule b", 1.5)))
    assert decide(config, to=ANN).action == "reject"
    assert decide(config, to=ANN, probability=1.0, client="::ffff:192.0.2.9").cause.entry == "c"


@pytest.mark.parametrize("test", ["sender: example.org", "display_name: Pal", "header: {From: '*pal@*'}"])
@pytest.mark.parametrize("then", ["deliver", "-60", "tag"])
def test_a_name_alone_earns_nothing_without_authentication(test, then):
    config, raw = f"rules: [{{name: pal, if: {{{test}}}, then: {then}}}]", ham(author="Pal <pal@example.org>")
    assert decide(config, raw, probability=1.0).action == "quarantine"
    assert decide(config, raw, probability=1.0, findings=PROVED).action == (
        "tag" if then == "tag" else "deliver"
    )


def test_what_vouches_for_a_name_and_what_does_not():
    config = "rules: [{name: pal, if: {sender: example.org}, then: deliver}]"
    assert decide(config, probability=1.0).cause == Cause(ignored_entry="pal")
    forged = {"raw": ham(author="a@evil.example"), "sender": "pal@example.org", "findings": PROVED}
    assert decide(config, probability=1.0, **forged).action == "quarantine"
    config = "rules: [{name: printer, if: {sender: example.org, client: 192.0.2.5}, then: deliver}]"
    assert decide(config, probability=1.0, client="192.0.2.5").action == "deliver"
    config = "rules: [{name: all, if: {size: over 1}, unless: {sender: example.org}, then: reject}]"
    assert [decide(config, findings=one).action for one in (PROVED, Findings())] == ["deliver", "reject"]


def test_a_second_author_escapes_neither_a_rule_nor_a_block():
    raw = ham(author="a@pest.example, b@example.org")
    assert holds("sender: pest.example", raw)
    assert decide("block: [pest.example]", raw).action == "quarantine"


def test_a_virus_comes_before_all_that_would_deliver():
    config = """
    next_hop: smtp://127.0.0.1:10026
    allow: [example.org]
    rules: [{name: all, if: {direction: [incoming, outgoing]}, then: deliver}]
    """
    for outgoing in False, True:
        decision = decide(config, findings=PROVED._replace(virus="Eicar"), outgoing=outgoing)
        assert (decision.action, decision.cause) == ("quarantine", Cause("virus", "*", "Eicar"))


def test_outgoing_mail_obeys_only_rules_with_a_direction():
    config = "block: [example.org]\nrules: [{name: r, if: {subject: 'lunch*'%s}, then: %s}]"
    assert decide(config % ("", "reject"), probability=1.0, **OUTGOING).action == "deliver"
    assert decide(config % (", direction: outgoing", "reject"), **OUTGOING).action == "reject"
    assert decide(config % (", direction: outgoing", "9"), probability=0.5, **OUTGOING).action == "quarantine"
    assert decide(config % (", direction: outgoing", "reject")).cause.kind == "block"


def test_rules_and_lists_apply_when_scoring_fails():
    config = """
    block: [pest.example]
    rules: [{name: a, if: {size: over 1}, then: 5}, {name: b, if: {subject: x}, then: tag}]
    """
    assert decide(config, ham("x"), probability=None).action == "tag"
    assert decide(config, ham(author="a@pest.example"), probability=None).action == "quarantine"
    assert decide(config, probability=None).action == "deliver"


def test_a_persons_label_counts_for_them_alone_and_after_the_lists():
    def personal(person):
        return Match(7, True, 0.9999, (("label", 9.0),)) if person == BOB else None

    decision = decide("{}", personal=personal)
    assert decision[2:4] == ("quarantine", Cause("label", BOB, "7"))
    assert (decision.probability, decision.reasons) == (0.9999, (("label", 9.0),))
    assert decide("{}", to=ANN, personal=personal).action == "deliver"
    assert decide("allow: [example.org]", personal=personal, findings=PROVED).action == "deliver"


def test_mail_that_nobody_can_be_told_of_is_tagged_unless_it_is_dangerous():
    config = "next_hop: smtp://127.0.0.1:10026\nrules: [{name: r, if: {attachment: .exe}, then: quarantine}]"
    assert decide(config, probability=1.0)[2:4] == ("tag", Cause(softened="nobody_to_tell"))
    assert decide(config, with_file("a.exe")).action == "quarantine"
    assert decide(config + "\ndomains: [example.com]", probability=1.0).action == "quarantine"


@pytest.mark.parametrize(
    ("condition", "raw", "expected"),
    [
        ("subject: '[ACME]*'", ham("[acme] News"), True),
        ("subject: '[ACME]*'", ham("A letter"), False),
        ("subject: 'order [0-9][!a-z]'", ham("Order 42"), True),
        (r"subject: 'why\?'", ham("Whys"), False),
        ("subject: '/\\bno\\.? ?\\d+/'", ham("Invoice NO 7 is due"), True),
        ("subject: 'café*'", ham("CAFE\u0301 open"), True),
        ("subject: '*straße*'", ham("HAUPTSTRASSE 1"), True),
        ("subject: 'GRÖSSE*'", ham("Größe 42"), True),
        ("subject: '*strasse'", ham("Schlossstraße"), True),
        ("subject: größe", ham("GRÖSSE"), True),
        ("subject: [a, lunch  on friday]", ham(), True),
        ("sender: bücher.example", ham(author="a@mail.xn--bcher-kva.example"), True),
        ("sender: '*@bü*'", ham(author="a@xn--bcher-kva.example"), True),
        ("sender: '*@example.org'", ham(author="a@mail.example.org"), False),
        ("sender: 'mail?.example.org'", ham(author="a@mail2.example.org"), True),
        ("link_domain: lure.example", ham(body="Look at WWW.lure.example/x"), True),
        ("link_domain: lure.example", ham(body="http://a.example/\n" * 60 + "http://lure.example/"), True),
        ("header: 'X-A: *'", ham(), False),
        ("header: {X-A: '1', X-B: '2'}", ham(headers="X-A: 1\nX-B: 3\n"), False),
        ("attachment: '*.exe'", with_file("a.EXE. "), True),
        ("attachment_type: program", with_file("a.txt", PROGRAM), True),
        ("attachment_type: application/zip", with_file("a.dat", zipped("b")), True),
        ("attachment_type: application/zip", with_file("a.docx", zipped("word/document.xml")), False),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_patterns(condition, raw, expected):
    assert holds(condition, raw) == expected


def test_the_empty_sender_is_not_an_unknown_one():
    assert [holds("sender: <>", sender=sender) for sender in ("", None, "a@b.example")] == [
        True,
        False,
        False,
    ]


def test_globs_agree_with_fnmatch():
    chance = random.Random(1)
    for _ in range(150):
        glob = "".join(
            chance.choices(["a", "B", "é", ".", "+", "*", "?", "[a-c]", "(", "$"], k=chance.randint(1, 5))
        )
        subject = "".join(
            chance.choice("Ab.É+($") * chance.randint(0, 2) if one in "*?" else one for one in glob
        )
        subject = subject.replace("[a-c]", chance.choice("aCd"))
        expected = fnmatch.fnmatchcase(subject.lower(), glob.lower())
        assert holds(f"subject: '{glob}'", ham(subject)) == expected, (glob, subject)


def test_size_limits_are_exclusive():
    size = len(ham())
    limits = [
        f"over {size - 1}",
        f"over {size}",
        f"under {size}",
        f"under {size + 1}",
        f"[under 9, '>{size - 1}']",
    ]
    assert [holds(f"size: {limit}") for limit in limits] == [True, False, False, True, True]


def test_expressions_too_large_for_one_automaton_still_match():
    patterns = ", ".join(f"'/x{number}y.{{400}}z/'" for number in range(200))
    assert holds(f"text: [{patterns}]", ham(body=f"x199y{'-' * 400}z"))


def test_patterns_that_make_a_backtracking_engine_hang_finish():
    raw = ham("a" * 1900, body="a" * 20_000)
    assert not holds("subject: '*a*a*a*a*a*a*a*a*a*a*a*b'", raw)
    assert not holds("text: '/(a+)+b/'", raw)


@pytest.mark.parametrize(
    ("lines", "where", "cause"),
    [
        ("if: {subjekt: x}\nthen: tag", "line 2: if.subjekt", "did you mean 'subject'"),
        ("if: {subject: x}\nthen: bounce", "line 3: then", "quarantine"),
        ("if: {subject: x}\nthen: nan", "line 3: then", "log odds"),
        ("if: {subject: x}", "line 1: then", "missing"),
        ("if: {}\nthen: tag", "line 2: if", "at least one"),
        ("then: tag\nif:\n  subject:", "line 4: if.subject", "needs a value"),
        ("then: tag\nif:\n  client: 192.0.2", "line 4: if.client", "network"),
        ("then: tag\nif: {size: 10 MB}", "line 3: if.size", "over"),
        ("then: tag\nif: {attachment: exe}", "line 3: if.attachment", "*.exe"),
        ("then: tag\nif: {attachment: *.exe}", "line 3", "quotes"),
        ("then: tag\nif: {signal: spf_fial}", "line 3: if.signal", "spf_fail"),
        ("then: tag\nif: {text: '/a(?!b)/'}", "line 3: if.text", "look-arounds"),
        ("then: tag\nif: {text: '/(.{900}){1}x{900}/'}", "line 3: if.text", "too large"),
        ("then: tag\nif: {text: {file: /etc/passwd}}", "line 3: if.text", "only the config"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_line(lines, where, cause):
    with pytest.raises(ConfigError) as caught:
        rules.parse(f"name: r\n{lines}")
    assert str(caught.value).startswith(where) and cause in str(caught.value)


def test_a_rule_reads_back_from_its_own_text():
    rule = rules.parse("- name: 'null'\n  IF:\n    subject: ['*: é #1', 'no', '~']\n  Then: -2\n")
    assert rules.parse(rule.text) == rule and "\n" not in rule.text


def test_stored_rules_follow_the_configs_and_can_replace_one(make_site, database):
    site = make_site(database=database, rules=[{"name": "First", "if": {"subject": "a"}, "then": "tag"}])

    def order():
        return [(one.rule.name, one.rule.then, one.stored) for one in rules.listing(site)]

    for name in "b", "first":
        assert rules.save(site, f"{{name: {name}, if: {{subject: x}}, then: reject}}") is None
    rules.save(site, "{name: c, if: {subject: x}, then: 1}", before="B")
    assert order() == [("first", "reject", True), ("c", 1, True), ("b", "reject", True)]
    rules.move(site, "c", None)
    assert rules.parse(rules.remove(site, "FIRST")).then == "reject"
    assert order() == [("First", "tag", False), ("b", "reject", True), ("c", 1, True)]
    with pytest.raises(HamgateError, match=r"config\.yaml"):
        rules.remove(site, "first")
    with pytest.raises(NotFound):
        rules.remove(site, "d")


def test_a_preview_says_what_saving_then_does_and_hits_are_counted(make_site, database):
    site = make_site(database=database)
    rules.save(site, "{name: lunch, if: {subject: 'lunch*'}, then: 3}")
    disk = arrive(site, with_file("a.zip", zipped("b.iso")), probability=0.1)
    lunch, held = arrive(site, ham(), probability=0.5), arrive(site, spam(), client="192.0.2.4")

    def moved(preview):
        return [(shift.before, shift.after, [event.id for event in shift.events]) for shift in preview.shifts]

    text = "{name: disks, if: {attachment: '*.iso'}, then: quarantine}"
    assert moved(rules.preview(site, text)) == [("deliver", "quarantine", [disk.id])]
    ours = "{name: ours, if: {client: 192.0.2.0/24, text: gtube}, then: deliver}"
    assert moved(rules.preview(site, ours)) == [("quarantine", "deliver", [held.id])]
    assert moved(rules.preview_removal(site, "lunch")) == [("tag", "deliver", [lunch.id])]

    rules.save(site, text)
    assert {arrive(site, with_file("c.iso")).action for _ in range(2)} == {"quarantine"}
    assert {one.rule.name: one.hits for one in rules.listing(site)} == {"lunch": 1, "disks": 2}
    site.store.history.expire(0, math.inf)
    without_copies = rules.preview(site, "{name: x, if: {subject: '*friday'}, then: reject}")
    assert (moved(without_copies), without_copies.without_text) == ([("tag", "reject", [lunch.id])], 2)


def test_rules_from_the_command_line(make_daemon):
    daemon = make_daemon()
    event, text = arrive(daemon.installation, ham()), "name: lunch\nif: {subject: 'lunch*'}\nthen: tag\n"
    assert event.id in daemon.run("rules", "preview", text).stdout
    daemon.run("rules", "add", "-", stdin=text.encode())
    arrive(daemon.installation, ham())
    assert [(one["name"], one["hits"]) for one in daemon.json("rules", "list")] == [("lunch", 1)]
