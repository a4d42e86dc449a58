"""More workers, and many people with lists."""

import os
from pathlib import Path
from statistics import median

from benchmarks.speed.rig import Trained, read_mail, running
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table

PEOPLE, MESSAGES, ROUNDS = 10_000, 8000, 3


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


async def _lists(site: Trained, mail: list[bytes]) -> None:
    policy = {
        f"person{n}@example.com": {
            "allow": [f"friend{n}-{k}@example.org" for k in range(5)],
            "block": [f"pest{n}-{k}.example" for k in range(5)],
        }
        for n in range(PEOPLE)
    }
    style = Style(people=PEOPLE)
    async with running(site.state) as bare, running(site.state, policy=policy) as listed:
        pairs = [
            [(await rig.run(mail, len(mail), style)).cpu_ms for rig in (bare, listed)] for _ in range(ROUNDS)
        ]
    added = median(with_lists / without - 1 for without, with_lists in pairs)
    print_table(
        f"{PEOPLE:,} people with ten list entries each",
        ["CPU ms/message without", "With", "Added", "Seconds to start"],
        [[*map(median, zip(*pairs, strict=True)), f"{added:.1%}", listed.first_message_seconds]],
    )


async def report(site: Trained, scratch: Path, *, quick: bool) -> None:
    mail = read_mail(site.test)[: 400 if quick else None]
    await _workers(site, mail)
    await _lists(site, mail)
