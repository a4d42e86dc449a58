"""One client, through each interface, with a small, a long and a huge message."""

import asyncio
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from email.message import EmailMessage
from email.policy import SMTP
from functools import partial
from pathlib import Path
from statistics import median

import hamgate
from benchmarks.corpora import corpus
from benchmarks.speed.rig import HAMGATE, Rig, Trained, read_mail, running
from benchmarks.speed.senders import Senders, as_outgoing
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table
from tests.support.unbound import Unbound

COUNTS = (500, 100, 5)
STYLES = {
    "SMTP, a connection per message": Style(reuse=False, clients=1),
    "SMTP, reused": Style(clients=1),
    "LMTP, reused": Style(protocol="lmtp", clients=1),
    "Milter, with SPF, DKIM and DMARC": Style(protocol="milter", clients=1, outside=True),
    "Milter, outgoing and signed": Style(protocol="milter", clients=1, outgoing=True),
    "spamd": Style(protocol="spamd", clients=1),
}


def _messages() -> list[list[bytes]]:
    """Return real mail near 2 kB, real HTML near 100 kB, and 25 MB that are mostly an attachment."""
    mail = read_mail(corpus("recent")) + read_mail(corpus("spamassassin") / "test")
    html = [raw for raw in mail if b"text/html" in raw and b"attachment" not in raw and b"image/" not in raw]
    huge = EmailMessage()
    huge["From"], huge["Subject"] = "ann@example.org", "The scans"
    huge.set_content("They are attached.")
    huge.add_attachment(random.Random(0).randbytes(18_270_000), "application", "pdf", filename="scans.pdf")
    return [
        sorted(mail, key=lambda raw: abs(len(raw) - 2000))[:100],
        sorted(html, key=lambda raw: abs(len(raw) - 100_000))[:20],
        [huge.as_bytes(policy=SMTP)],
    ]


def _ms(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def _command(*arguments: object) -> bytes:
    return subprocess.check_output([*HAMGATE, *map(str, arguments)])


def _cli_ms(site: Trained, raw: bytes) -> float:
    with tempfile.NamedTemporaryFile(suffix=".eml") as file:
        Path(file.name).write_bytes(raw)
        return median(_ms(partial(_command, "score", file.name, "-c", site.config)) for _ in range(3))


async def _row(rig: Rig, name: str, style: Style, sizes: list[list[bytes]]) -> list[object]:
    sizes = list(map(as_outgoing, sizes)) if style.outgoing else sizes
    runs = [await rig.run(mail, count, style) for mail, count in zip(sizes, COUNTS, strict=True)]
    return [name, *(run.p50_ms for run in runs)]


def _bulk(site: Trained) -> None:
    count = len(list(site.train.glob("*/*.eml")))
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.yaml")).write_text("state_dir: state\n")
        commands: list[list[object]] = [
            ["import", site.train, "--ham-folder", "ham", "--spam-folder", "spam"],
            ["train"],
            ["score", site.train],
        ]
        rows = [[f"`{words[0]}`", _ms(partial(_command, *words, "-c", config)) / 1000] for words in commands]
    print_table(f"Commands on {count:,} messages", ["", "Seconds"], rows)


async def report(site: Trained, scratch: Path, *, quick: bool) -> None:
    senders, alone = Senders(scratch), STYLES["SMTP, reused"]
    sizes = list(map(senders.signed, _messages()))
    settings = {"thresholds": {"quarantine": None}, "outgoing": {"dkim_keys": str(senders.keys)}}
    with Unbound(scratch / "dns", senders.records) as dns:
        async with running(site.state, resolver=dns.address, **settings) as rig:
            credential = json.loads(_command("console", "--json", "-c", rig.config))["credential"]
            styles = STYLES | {"HTTP API": Style(protocol="web", clients=1, credential=credential)}
            rows = [await _row(rig, name, style, sizes) for name, style in styles.items()]
            small, _ = await asyncio.gather(rig.run(sizes[0], 500, alone), rig.run(sizes[2], 15, alone))
    async with running(site.state, thresholds={"tag": 0, "quarantine": 0}) as rig:
        rows.append(await _row(rig, "SMTP, reused, held and synced to disk", alone, sizes))
    judge = hamgate.load(config=site.config)
    rows.append(["Library", *(median(_ms(partial(judge.score, raw)) for raw in mail * 3) for mail in sizes)])
    rows.append(["`hamgate score`, with its start", *(_cli_ms(site, mail[0]) for mail in sizes)])
    print_table("Median ms for one message", ["", "2 kB", "100 kB HTML", "25 MB"], rows)
    print(f"\n2 kB beside a stream of 25 MB: p50 {small.p50_ms:.1f} ms, p99 {small.p99_ms:.1f} ms.")
    if not quick:
        _bulk(site)
