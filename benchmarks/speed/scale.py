"""More workers, a long run, and many people with lists."""

import os
from statistics import median

from benchmarks.speed.rig import Trained, read_mail, running
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table

PEOPLE, LONG_RUN, STEP, ROUNDS = 10_000, 200_000, 20_000, 7


async def _workers(installation: Trained, mail: list[bytes]) -> None:
    rows, alone = [], 0.0
    for workers in 1, 2:
        async with running(installation.state, workers=workers) as rig:
            run = await rig.run(mail, STEP, Style(reuse=False, clients=16))
        alone = alone or run.per_second
        share = min(1, ((os.cpu_count() or 1) - run.generator_cores) / workers)
        gain = run.per_second / alone
        rows.append([workers, run.per_second, gain, run.generator_cores, gain / share, run.pss_mb])
    heads = ["Workers", "Messages/s", "Gain", "Generator's cores", "Gain, allowing for those", "PSS MB"]
    print_table("Workers", heads, rows)


async def _long_run(installation: Trained, mail: list[bytes]) -> None:
    async with running(installation.state) as rig:
        runs = [await rig.run(mail, STEP, Style(reuse=bool(n % 2))) for n in range(LONG_RUN // STEP)]
    print_table(
        f"A long run (first message accepted {rig.first_message_seconds:.2f} s after the start)",
        ["Messages", *(f"{n}k" for n in range(2 * STEP // 1000, LONG_RUN // 1000 + 1, 2 * STEP // 1000))],
        [
            ["PSS MB", *(run.pss_mb for run in runs[1::2])],
            ["CPU ms/message", *(run.cpu_ms for run in runs[1::2])],
        ],
    )


async def _lists(installation: Trained, mail: list[bytes]) -> None:
    policy = {
        f"person{n}@example.com": {
            "allow": [f"friend{n}-{k}@example.org" for k in range(5)],
            "block": [f"pest{n}-{k}.example" for k in range(5)],
        }
        for n in range(PEOPLE)
    }
    style = Style(people=PEOPLE)
    async with running(installation.state) as bare, running(installation.state, policy=policy) as listed:
        pairs = [
            [(await rig.run(mail, 2 * len(mail), style)).cpu_ms for rig in (bare, listed)]
            for _ in range(ROUNDS)
        ]
    added = median(with_lists / without - 1 for without, with_lists in pairs)
    print_table(
        f"{PEOPLE:,} people with ten list entries each",
        ["CPU ms/message without", "With", "Added", "Seconds to start"],
        [[*map(median, zip(*pairs, strict=True)), f"{added:.1%}", listed.first_message_seconds]],
    )


async def report(installation: Trained) -> None:
    mail = read_mail(installation.test)
    for part in _workers, _lists, _long_run:
        await part(installation, mail)
