"""What must not change a message's features, and what must."""

import pytest

from hamgate.daemon.core.stamp import stamp, trace_header, verdict_headers
from hamgate.features import Context, grams, parse
from hamgate.features.words import read_words
from hamgate.models.columns import encode

HEADER = "From: Kim <kim@example.net>\nTo: sam@example.org\nSubject: Cheap turnips\n"
PITCH = "Turnips by the tonne, straight from the grower. Order today."
PLAIN = f"{HEADER}\n{PITCH}\n"
HARMLESS = "Here are the minutes of the meeting, with the patch that we reviewed. " * 60


def features(raw, context=Context()):  # noqa: B008
    row = encode(parse(raw.encode() if isinstance(raw, str) else raw, context), "full")
    return row.slots.tolist(), row.signals, row.dense.tolist()


def slots(raw):
    return features(raw)[0]


def multipart(kind, *parts):
    body = "".join(f"--b\nContent-Type: {media}\n\n{text}\n" for media, text in parts)
    return f"{HEADER}MIME-Version: 1.0\nContent-Type: multipart/{kind}; boundary=b\n\n{body}--b--\n"


def test_our_own_headers_and_subject_tag_change_nothing():
    headers = verdict_headers(9.9) + trace_header(0.99, "abc", "1.2", "tag")
    stamped = b"".join(stamp(PLAIN.encode(), headers, "<<Unwanted>>"))
    assert b"Subject: <<Unwanted>> Cheap" in stamped
    assert features(stamped, Context(subject_tag="<<Unwanted>>")) == features(PLAIN)


def test_trace_fields_and_the_marks_of_other_filters_change_nothing():
    added = (
        "Return-Path: <bounce@example.com>\nDelivered-To: sam@example.org\nX-Original-To: sam@example.org\n"
        "Received: from a.example by mx.example.org; Tue, 3 Mar 2026 09:15:00 +0000\nStatus: RO\n"
        "X-Spam-Flag: YES\nX-Rspamd-Score: 12\nX-Bogosity: Spam\nAuthentication-Results: mx; dmarc=fail\n"
    )
    assert features(added + PLAIN.replace("Subject:", "Subject: ***SPAM***")) == features(PLAIN)


def test_dates_change_no_gram():
    def dated(field, stamp, words):
        return slots(f"Date: {field}\nMessage-ID: <{stamp}@example.net>\n{HEADER}\nSent on {words}. {PITCH}")

    old = dated("Mon, 1 May 2017 09:00:00 +0200", "20170501.ab", "Monday, May 1st, 2017 at 9:00am (1/5/17)")
    new = dated("Wed, 23 Sep 2026 21:30:00 -0700", "20260923.fe", "Wed 23-Sept-2026 at 21:30 (23/09/2026)")
    assert old == new


@pytest.mark.parametrize(
    "padded",
    [
        multipart("mixed", ("application/pdf", "QUJD\n" * 200_000), ("text/plain", PITCH)),
        multipart("mixed", ("text/plain\nContent-Disposition: attachment", HARMLESS), ("text/plain", PITCH)),
        multipart("alternative", ("text/plain", HARMLESS), ("text/html", f"<p>{PITCH}</p>")),
        f'{HEADER}Content-Type: text/html\n\n<p style="display:none">{HARMLESS}</p>{PITCH}<!--{HARMLESS}-->',
    ],
    ids=["attachment", "attached text", "plain twin", "hidden text"],
)
def test_padding_changes_nothing(padded):
    assert features(padded) == features(PLAIN)


@pytest.mark.parametrize("filler", ["\u200c\xa0", "-\n", "1 "])
def test_filler_does_not_use_up_what_is_read(filler):
    assert slots(f"{HEADER}\n.{filler * 3000} {PITCH} {filler * 3000}.") == slots(PLAIN)


def test_padding_on_both_sides_does_not_hide_a_pitch():
    fraud = "Dear friend, as next of kin you will have the sum of nine million. Kindly reply at once."
    read = read_words(parse(f"{HEADER}\n{HARMLESS}\n{fraud}\n{HARMLESS * 3}".encode())).text
    assert read.startswith(b" cheap turnips dear friend as next of kin")
    advert = f"{PITCH} https://turnips.example/"
    assert b"by the tonne" in read_words(parse(f"{HEADER}\n{HARMLESS}{advert} {HARMLESS * 3}".encode())).text
    assert b"by the tonne" in read_words(parse(f"{HEADER}\n{HARMLESS}{PITCH} {HARMLESS}".encode())).text


def test_case_wrapping_and_invisible_characters_change_no_gram():
    assert slots(f"{HEADER}\n{PITCH.upper().replace(' ', chr(10)).replace('R', 'R' + chr(0x200B))}") == slots(
        PLAIN
    )


def test_a_list_footer_is_not_read_and_a_pitch_cannot_pose_as_one():
    listed = f"List-Id: <dev.example.org>\n{HEADER}\n"
    footer = "-- \nDev mailing list\nTo unsubscribe, write to leave@example.org\n"
    assert slots(f"{listed}{PITCH}\n{footer}") == slots(f"{listed}{footer}{PITCH}") == slots(PLAIN)


def test_chinese_has_grams_in_common_without_spaces_and_in_any_charset():
    def text(words, charset="utf-8"):
        raw = f"Content-Type: text/plain; charset={charset}\n\n{words}".encode(charset)
        return set(encode(parse(raw), "full").text.tolist())

    offer = text("本公司代开各类发票欢迎来电")
    assert offer == text("本公司代开各类发票欢迎来电", "gb2312")
    assert len(offer & text("长期代开各类发票")) > 10 > len(offer & text("下周三的会议改到下午"))


def test_each_block_has_its_own_distinct_grams():
    mail = parse(f"{HEADER}\n{PITCH * 3}".encode())
    words, row = read_words(mail), encode(mail, "full")
    assert row.header.tolist() == sorted(set(grams.hashes(grams.header_bytes(mail, words) + grams.GAP)))
    assert row.text.tolist() == sorted(set(grams.hashes(grams.GAP + words.text)))
