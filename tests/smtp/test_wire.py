"""Seeded properties of the DATA reader and writer, against a line-by-line reading of RFC 5321."""

import random
import re

import pytest

from hamgate.daemon.relay import wire
from hamgate.daemon.relay.wire import DataReader, Path, encode_data

ATOMS = [b"\r\n", b"\r\n", b"\r", b"\n", b".", b".", b"a", b"bc", b"\x00", b"\xff"]


def noise(rng):
    return b"".join(rng.choices(ATOMS, k=rng.randrange(30)))


def cut(rng, data):
    places = sorted(rng.choices(range(len(data) + 1), k=rng.randrange(12)))
    return [data[start:end] for start, end in zip([0, *places], [*places, len(data)], strict=True)]


def reference(stream):
    lines = stream.split(b"\r\n")
    if b"." not in lines[:-1]:
        return None
    end = lines.index(b".")
    return b"".join(line.removeprefix(b".") + b"\r\n" for line in lines[:end]), b"\r\n".join(lines[end + 1 :])


def read(chunks):
    reader, message = DataReader(), b""
    for index, chunk in enumerate(chunks):
        text, rest = reader.feed(chunk)
        message += text
        if rest is not None:
            return message, rest + b"".join(chunks[index + 1 :])
    return None


def test_the_reader_agrees_with_the_rfc_however_the_stream_is_cut():
    rng = random.Random(1)
    for _ in range(20_000):
        stream = noise(rng) + rng.choice([b"", b"\r\n.\r\n"]) + noise(rng)
        assert read(cut(rng, stream)) == reference(stream), stream


@pytest.mark.parametrize("chunk", [3, 7, 1 << 18])
def test_what_is_written_reads_back_and_ends_once_for_any_server(monkeypatch, chunk):
    monkeypatch.setattr(wire, "CHUNK", chunk)
    rng = random.Random(chunk)
    for _ in range(8000):
        message = noise(rng) + b"\r\n"
        stream = b"".join(encode_data(cut(rng, message)))
        lenient = re.split(rb"\r\n|\r|\n", stream)
        assert lenient.index(b".") == len(lenient) - 2, message
        assert reference(stream) == (re.sub(rb"(\r\n|\r|\n)(?=\.[\r\n])", b"\r\n", message), b""), message


@pytest.mark.parametrize(
    ("argument", "address", "parameters"),
    [
        (b"<>", "", []),
        (b" <a@example.org>  SIZE=1", "a@example.org", [b"SIZE=1"]),
        (b'<"a> b"@example.org> AUTH=<>', '"a> b"@example.org', [b"AUTH=<>"]),
        (b"<@relay.example:a@example.org>", "a@example.org", []),
        (b"a@example.org", "a@example.org", []),
        ("<jörg@example.org> SMTPUTF8".encode(), "jörg@example.org", [b"SMTPUTF8"]),
    ],
)
def test_paths(argument, address, parameters):
    path = Path.parse(argument)
    assert (path.argument, path.address, path.parameters) == (argument, address, parameters)


@pytest.mark.parametrize("argument", [b"", b"<a", b"<a@b>\rRCPT TO:<c@d>", b"<a\x00@b>", b'<"' * 2000])
def test_bad_paths(argument):
    assert Path.parse(argument) is None
