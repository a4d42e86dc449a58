"""More workers, and a site with many people, correspondents and labels. `benchmarks.rules` times rules."""

import os
import subprocess
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpora import corpus
from benchmarks.speed.rig import HAMGATE, Rig, Trained, read_mail, running
from benchmarks.speed.senders import as_outgoing
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table

PEOPLE, MESSAGES, ROUNDS = 10_000, 5000, 3
_POLICY = {
    f"person{n}@example.com": {
        "allow": [f"friend{n}-{k}@example.org" for k in range(5)],
        "block": [f"pest{n}-{k}.example" for k in range(5)],
    }
    for n in range(PEOPLE)
}
_TAGGING: dict[str, Any] = {"thresholds": {"quarantine": None}, "checks": {"authentication": False}}


async def _workers(site: Trained, mail: list[bytes]) -> None:
    rows, alone = [], 0.0
    for workers in 1, 2:
        async with running(site.state, workers=workers) as rig:
            run = await rig.run(mail, MESSAGES, Style(reuse=False, clients=16))
        alone = alone or run.per_second
        share = min(1, ((os.cpu_count() or 1) - run.generator_cores) / workers)
        gain = run.per_second / alone
        rows.append([workers, run.per_second, gain, run.generator_cores, gain / share, run.pss_mb])
    heads = ["Workers", "Messages/s", "Gain", "Generator's cores", "Gain, allowing for those", "PSS MB"]
    print_table("Workers", heads, rows)


async def _beside(bare: Rig, large: Rig, mail: list[bytes]) -> list[object]:
    style = Style(protocol="milter", people=PEOPLE)
    pairs = [[(await rig.run(mail, len(mail), style)).cpu_ms for rig in (bare, large)] for _ in range(ROUNDS)]
    added = median(loaded / without - 1 for without, loaded in pairs)
    return [
        *map(median, zip(*pairs, strict=True)),
        f"{added:.0%}",
        large.first_message_seconds,
        large.pss_mb(),
    ]


async def _large_sites(site: Trained, mail: list[bytes]) -> None:
    rows = []
    async with running(site.state, **_TAGGING) as bare:
        async with running(site.state, policy=_POLICY, **_TAGGING) as rig:
            rows.append([f"{PEOPLE:,} people with ten list entries each", *await _beside(bare, rig, mail)])
        async with running(site.state, **_TAGGING) as rig:
            await rig.run(as_outgoing(mail), PEOPLE, Style(protocol="milter", outgoing=True, people=PEOPLE))
            rows.append([f"After outgoing mail to {PEOPLE:,} people", *await _beside(bare, rig, mail)])
        async with running(site.state, **_TAGGING) as rig:
            more = corpus("lists") / "train"
            learn: list[str | Path] = [
                "learn",
                "--spam",
                more / "spam",
                "--ham",
                more / "ham",
                "-c",
                rig.config,
            ]
            subprocess.run([*HAMGATE, *learn], check=True, stdout=subprocess.DEVNULL)
            count = len(list(more.glob("*/*.eml")))
            rows.append([f"{count:,} labels since the last refit", *await _beside(bare, rig, mail)])
    heads = ["Through the milter", "CPU ms without", "With", "Added", "Seconds to start", "PSS MB"]
    print_table("Large sites", heads, rows)


async def report(site: Trained, scratch: Path, *, quick: bool) -> None:
    mail = read_mail(site.test)[: 400 if quick else None]
    await _workers(site, mail)
    await _large_sites(site, mail)
