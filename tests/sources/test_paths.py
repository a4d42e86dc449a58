import bz2
import gzip
import io
import lzma
import mailbox
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.daemon.sources import SourceError, count_path, mbox, read_path
from tests.sources.mailboxes import note, write, write_maildir, write_mbox

ENVELOPE = b"From a@example.org Tue Nov 14 22:13:20 2023\n"


def raws(path):
    found = [each.raw for each in read_path(str(path))]
    assert count_path(str(path)) == len(found)
    return found


def test_a_folder_gives_its_mail_in_name_order_and_nothing_else(tmp_path):
    write(tmp_path / "b.EML", note("b"))
    write(tmp_path / "a" / "00001.abc", ENVELOPE + note("a", ">From here"))
    write_mbox(tmp_path / "c", note("c1"), note("c2"))
    write(tmp_path / "README", b"Note: these are samples\n")
    write(tmp_path / ".hidden.eml", note("hidden"))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert raws(tmp_path) == [note("a", ">From here"), note("b"), note("c1"), note("c2")]


def test_a_maildir_leaves_out_its_junk_its_tmp_and_deleted_mail(tmp_path):
    write_maildir(tmp_path, note("read"))
    write_maildir(tmp_path / ".Junk", note("junk"))
    write(tmp_path / "new" / "1700000005.M1P1.host", note("new"))
    write(tmp_path / "tmp" / "1700000006.M1P1.host", note("half"))
    write(tmp_path / "cur" / "1700000007.M1P1.host:2,ST", note("deleted"))
    assert raws(tmp_path) == [note("read"), note("new")]
    assert [found.arrived for found in read_path(str(tmp_path))] == [1700000000, 1700000005]


def test_an_mbox_written_by_the_standard_library(tmp_path):
    messages = [note("a", "From the start\n\nFrom b@example.org Tue Nov 14 22:13:20 2023\nTo: x"), note("b")]
    box = mailbox.mbox(tmp_path / "box")
    for raw in messages:
        box.add(raw)
    box.close()
    assert raws(tmp_path / "box") == messages


def test_an_mbox_with_crlf_unquoted_prose_and_an_expunged_message(tmp_path):
    kept = [note("a", "Hi\n\nFrom what I hear\nNote: it is fine"), note("c")]
    path = write_mbox(tmp_path / "box", kept[0], b"X-Mozilla-Status: 0009\n" + note("b"), kept[1])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert raws(path) == [raw.replace(b"\n", b"\r\n") for raw in kept]
    assert [(found.source, found.arrived) for found in read_path(str(path))] == [
        (f"{path}:1", 1700000000),
        (f"{path}:3", 1700000000),
    ]


LINES = st.sampled_from([b"\n", b"From \n", b">From x\n", b">>From x\n", b"To: b\n", b"\xff\x00\n", ENVELOPE])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(LINES, max_size=6), min_size=1, max_size=4))
def test_any_messages_come_back_from_mboxrd(bodies):
    messages = [b"Subject: s\n\n" + b"".join(lines) for lines in bodies]
    stored = b"".join(ENVELOPE + re.sub(rb"(?m)^(>*From )", rb">\1", raw) + b"\n" for raw in messages)
    stream = io.BytesIO(stored)
    assert [entry.message for entry in mbox.entries(stream.readline(), stream)] == messages


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ENVELOPE + note("a"))))
    assert count_path("-") is None
    assert [found.raw for found in read_path("-")] == [note("a")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(note("a"), mtime=0)[:-9], "is damaged"),
        (note("a").decode().encode("utf-16-le"), "UTF-16"),
        (b"CRYPTED\x03\x07\x02", "over IMAP"),
    ],
)
def test_what_is_not_mail_is_named(tmp_path, content, cause):
    with pytest.raises(SourceError, match=cause):
        raws(write(tmp_path / "file", content))


def test_a_missing_or_empty_folder_is_an_error(tmp_path):
    with pytest.raises(SourceError, match="holds no messages"):
        raws(tmp_path)
    with pytest.raises(SourceError, match="gone: No such file"):
        raws(tmp_path / "gone")


SAVED_AS = {
    "gzip": gzip.compress,
    "bzip2": lambda raw: bz2.compress(raw, 6),
    "xz": lzma.compress,
    "cr": lambda raw: raw.replace(b"\n", b"\r"),
    "utf-16": lambda raw: raw.decode().encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    save, messages = SAVED_AS[form], [note("a"), note("b")]
    write(tmp_path / "files" / "a.eml", save(messages[0]))
    write(tmp_path / "files" / "b", save(messages[1]))
    box = write(tmp_path / "box", save(b"".join(ENVELOPE + raw + b"\n" for raw in messages)))
    maildir = write_maildir(tmp_path / "Maildir", *map(save, messages))
    assert raws(tmp_path / "files") == raws(box) == raws(maildir) == messages


def test_an_unreadable_file_in_a_folder_is_named_and_skipped(tmp_path, caplog):
    maildir = write_maildir(tmp_path / "Maildir", note("a"), b"\x28\xb5\x2f\xfd...", b"BZh6 cut", note("b"))
    assert [found.raw for found in read_path(str(maildir))] == [note("a"), note("b")]
    assert ["1700000001" in caplog.text, "1700000002" in caplog.text, len(caplog.records)] == [True, True, 2]


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    for module in "formats", "paths":
        monkeypatch.setattr(f"hamgate.daemon.sources.{module}.MAX_BYTES", 1 << 20)
    with pytest.raises(SourceError, match="over 1 MB"):
        raws(write(tmp_path / "bomb.eml", gzip.compress(note("a", "x" * (2 << 20)))))
