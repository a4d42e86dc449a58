"""DKIM against dkimpy in both directions, and what a signature must not get away with."""

import hashlib
import random
import re

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from hamgate.daemon.checks import canonical, dkim, signing
from hamgate.daemon.checks.canonical import Canonical
from hamgate.daemon.checks.dkim_keys import first_key
from tests.checks import keys
from tests.checks.zones import FAILS, Zones
from tests.support.messages import ham

PUBLISHED = keys.records("example.org")
FORMS = [(header, body) for header in (b"simple", b"relaxed") for body in (b"simple", b"relaxed")]
BITS = ["word", "Grüße", " ", "  ", "\t", " \t ", ".", ";", "b=", ":", "="]


def results(raw, records=PUBLISHED):
    message = Canonical(raw)
    return [
        each.result
        for each in Zones(records).run(dkim.verify, message, dkim.read_signatures(message, "example.org"))
    ]


def random_message(rng):
    def text(*more):
        return "".join(rng.choices([*BITS, *more], k=rng.randrange(12)))

    names = rng.sample(["Subject", "TO", "cc", "Reply-To", "Date", "X-Other", "List-Id", "References"], 5)
    fields = [f"{name}:{text(chr(13) + chr(10) + ' x')}\r\n" for name in [*names, "X-Other"]]
    fields.insert(rng.randrange(6), "From: Ann  <ann@example.org> \r\n")
    body = "".join(rng.choice([text(), "", " "]) + "\r\n" for _ in range(rng.randrange(12)))
    return f"{''.join(fields)}\r\n{body}".encode()


def damaged(raw, rng):
    """A small change below the signature, of a kind that some canonical forms forgive."""
    start = re.search(rb"\n(?![ \t])", raw).end()
    old, new = rng.choice(
        [(b" ", b"  "), (b"\t", b" "), (b"word", b"ward"), (b".\r\n", b". \r\n"), (b"TO:", b"To:")]
    )
    places = [match.start() for match in re.finditer(re.escape(old), raw) if match.start() > start]
    if not places:
        return raw + rng.choice([b"\r\n", b" \r\n", b"x\r\n"])
    place = rng.choice(places)
    return raw[:place] + new + raw[place + len(old) :]


@pytest.fixture
def key_files(tmp_path):
    for algorithm in ("ed25519", "rsa"):
        (tmp_path / f"example.org.{algorithm}.key").write_bytes(keys.pem(algorithm))
    return signing.find_keys(tmp_path)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(canonical, "_PIECE", 16)


def test_we_verify_as_dkimpy_does(small_pieces):
    rng, outcomes = random.Random(1), []
    for _ in range(200):
        raw = keys.sign(
            random_message(rng), algorithm=rng.choice(["rsa", "ed25519"]), canonicalize=rng.choice(FORMS)
        )
        assert results(raw) == results(raw.replace(b"\r\n", b"\n")) == ["pass"], raw
        raw = damaged(raw, rng)
        try:
            expected = keys.dkimpy_verifies(raw, PUBLISHED)
        except keys.dkim.ValidationError:
            expected = False
        assert results(raw) == ["pass" if expected else "fail"], raw
        outcomes.append(expected)
    assert 50 < sum(outcomes) < 150


def test_dkimpy_verifies_what_we_sign(key_files, small_pieces):
    rng = random.Random(2)
    for _ in range(200):
        raw = random_message(rng)
        raw = signing.signature_fields(raw, key_files).encode() + raw
        assert [keys.dkimpy_verifies(raw, PUBLISHED, index) for index in (0, 1)] == [True, True], raw
        assert results(raw) == ["pass", "pass"]


@pytest.mark.parametrize(
    "added", [b"Subject: Pay now", b"From : boss@example.org", b"Reply-To: x@example.net"]
)
def test_nothing_can_be_added_to_what_we_sign(key_files, added):
    raw = signing.signature_fields(raw := ham(), key_files).encode() + raw
    assert results(added + b"\r\n" + raw) == ["fail", "fail"]
    assert results(b"Received: by mx\r\n" + raw) == ["pass", "pass"]


@pytest.mark.parametrize(
    ("author", "count"),
    [("a@Sub.Example.org", 2), ("a@notexample.org", 0), ("a@example.org, b@example.org", 0), ("nobody", 0)],
)
def test_whose_mail_is_signed(key_files, author, count):
    assert signing.signature_fields(ham(author=author), key_files).count("d=example.org;") == count


@pytest.mark.parametrize("added", [b"Subject: Pay now", b"From : boss@example.org"])
def test_a_second_field_above_a_signed_one_gets_no_pass(added):
    raw = keys.sign(ham(), include_headers=[b"from", b"subject"])
    assert (results(raw), results(added + b"\r\n" + raw)) == (["pass"], ["policy"])


def test_text_after_a_signed_length_gets_no_pass():
    raw = keys.sign(ham(), length=True)
    assert (results(raw), results(raw + b"Buy pills.\r\n")) == (["pass"], ["policy"])


def test_text_slipped_in_among_the_fields_gets_no_pass():
    assert results(keys.sign(ham()).replace(b"To: bob", b"Buy pills.\r\nTo: bob")) == ["fail"]


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        (b"v=1;", b"v=1; l=;", "permerror"),
        (b"v=1;", b"v=1; x=1;", "policy"),
        (b"v=1;", b"v=2;", "permerror"),
        (b"rsa-sha256", b"rsa-sha1", "permerror"),
        (b"rsa-sha256", b"ed25519-sha256", "fail"),
        (b"i=@example.org", b"i=@example.net", "permerror"),
        (b"s=rsa", b"s=gone", "permerror"),
        (b"s=rsa", b"s=\xff dkim=pass", "permerror"),
    ],
)
def test_bad_tags(old, new, result):
    assert results(keys.sign(ham()).replace(old, new, 1)) == [result]


def test_a_failed_look_up_is_not_a_failed_signature():
    assert results(keys.sign(ham()) + b"more\r\n", {"rsa._domainkey.example.org": FAILS}) == ["temperror"]


def test_keys_that_are_weak_slow_or_not_for_mail_are_refused():
    def record(bits, exponent=65537):
        return keys.rsa_record(rsa.RSAPublicNumbers(exponent, (1 << bits) - 1).public_key())

    good = record(2048)
    assert all(
        first_key((text,)) for text in (good, record(1024), record(4096), good + "; s=email; h=sha1:sha256;")
    )
    refused = [
        record(512),
        record(16384),
        record(8192, (1 << 8000) + 1),
        "v=DKIM1; p=",
        good + "; h=sha1",
        good + "; s=web",
    ]
    assert [first_key((text,)) for text in refused] == [None] * 6


def test_few_signatures_are_checked_and_the_authors_comes_first():
    stranger = keys.sign(ham(), "example.net").partition(b"From:")[0]
    assert results(stranger * 12 + keys.sign(ham())) == ["pass", *["permerror"] * (dkim.MAX_SIGNATURES - 1)]
    assert results(keys.sign(ham(headers="X-Padding: x\n" * 30_000))) == ["permerror"]


@pytest.mark.timeout(60)
def test_long_runs_of_spaces_take_linear_time():
    """Work that grew with the square of a run would take hours here."""
    raw = b"From: a@example.org\r\n\r\na" + b" \t" * 2_000_000 + b"b" + b" \r\n" * 500_000
    assert Canonical(raw).body_hash(True) == (hashlib.sha256(b"a b\r\n").digest(), 5)


def test_mangled_signatures_never_raise():
    rng, raw = random.Random(3), keys.sign(ham())
    seen = set()
    for _ in range(500):
        place = rng.randrange(raw.index(b"From:"))
        noise = bytes(rng.choices(b";= \r\n:/@.\x00\xff09bl", k=rng.randrange(4)))
        seen.update(results(raw[:place] + noise + raw[place + rng.randrange(1, 4) :]))
    assert {"fail", "permerror"} <= seen <= {"pass", "fail", "permerror", "policy"}
