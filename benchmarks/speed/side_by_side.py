"""hamgate and its peers on the same mail. They take turns, and each figure is the median of the rounds."""

import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import hamgate
from benchmarks import peers
from benchmarks.speed.rig import Run, Trained, read_mail, running
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table

ROUNDS, WARM_UP, PASSES = 3, 16, 3
STYLES = {
    "a connection per message": Style(reuse=False),
    "reused connections": Style(),
    "reused, pipelined as Postfix does": Style(pipelining=True),
}


def _scoring_ms(installation: Trained) -> float:
    """Each file is read and scored once, as bogofilter does it."""
    files, judge = sorted(installation.test.glob("*/*.eml")), hamgate.load(config=installation.config)
    for file in sorted(installation.train.glob("*/*.eml"))[:: len(files) // WARM_UP]:
        judge.score(file.read_bytes())
    began = time.process_time()
    for file in files:
        judge.score(file.read_bytes())
    return 1000 * (time.process_time() - began) / len(files)


async def report(installation: Trained) -> None:
    mail = read_mail(installation.test)
    ours, bogofilter, rspamd = [], [], []
    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(ROUNDS):
        bogofilter.append(peers.score("bogofilter", installation.train, installation.test).cpu_ms)
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            ours.append(fresh.submit(_scoring_ms, installation).result())
        rspamd.append(peers.score("rspamd", installation.train, installation.test))
        async with running(installation.state) as rig:
            await rig.run(mail, WARM_UP, Style())
            for name, style in STYLES.items():
                runs[name].append(await rig.run(mail, PASSES * len(mail), style))
    print_table(
        "Scoring from raw bytes",
        ["", "CPU ms/message", "Of bogofilter's"],
        [["bogofilter", median(bogofilter), 1], ["hamgate", median(ours), median(ours) / median(bogofilter)]],
    )
    scan = median(run.cpu_ms for run in rspamd)
    rows: list[list[object]] = [["Rspamd, scanning only", scan, 1, "", "", "", rspamd[-1].pss_mb]]
    for name in "postfix+rspamd", "spampd":
        peer = peers.proxy(name, installation.train, installation.test)
        rest = [peer[key] for key in ("messages_per_s", "p50_ms", "p99_ms", "peak_pss_mb")]
        rows.append([name, peer["scan_cpu_ms"], peer["scan_cpu_ms"] / scan, *rest])
    for name, rounds in runs.items():
        run = sorted(rounds, key=lambda run: run.cpu_ms)[ROUNDS // 2]
        rest = [run.per_second, run.p50_ms, run.p99_ms, run.pss_mb]
        rows.append([f"hamgate, {name}", run.cpu_ms, run.cpu_ms / scan, *rest])
    heads = ["", "CPU ms/message", "Of Rspamd's", "Messages/s", "p50 ms", "p99 ms", "PSS MB"]
    print_table("The whole proxy", heads, rows)
