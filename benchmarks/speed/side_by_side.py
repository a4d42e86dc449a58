"""hamgate and its peers on the same mail, in one run. They take turns, so that noise falls on both."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import hamgate
from benchmarks.peers import rspamd
from benchmarks.peers.processes import folder_for_peer
from benchmarks.peers.scanners import WARM_UP, Scanner, bogofilter, labelled_files
from benchmarks.speed import behind_postfix
from benchmarks.speed.rig import Run, Trained, read_mail, running
from benchmarks.speed.senders import Senders, as_outgoing
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table
from tests.support.unbound import Unbound

ROUNDS, OUTGOING, STEP, STEPS = 3, 700, 40_000, 5
STYLES = {"a connection per message": Style(reuse=False), "reused connections": Style()}


def _scoring_ms(site: Trained) -> float:
    """Each file is read and scored once, as bogofilter does it."""
    files, judge = [file for file, _ in labelled_files(site.test)], hamgate.load(config=site.config)
    for file in files[:WARM_UP]:
        judge.score(file.read_bytes())
    began = time.process_time()
    for file in files:
        judge.score(file.read_bytes())
    return 1000 * (time.process_time() - began) / len(files)


def _scoring(sites: dict[str, Trained], peers: dict[str, Scanner]) -> None:
    rows = []
    for name, site in sites.items():
        ours, theirs = [], []
        for _ in range(ROUNDS):
            theirs.append(peers[name].score(site.test).cpu_ms)
            with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:  # Nothing is cached from a round.
                ours.append(fresh.submit(_scoring_ms, site).result())
        rows.append([f"`{name}`", median(theirs), median(ours), median(ours) / median(theirs)])
    print_table("Scoring, in CPU ms a message", ["Corpus", "bogofilter", "hamgate", "Ratio"], rows)


async def _proxy(site: Trained, peer: rspamd.Rspamd) -> None:
    """Each gets every message once, so nothing that either remembers of a message can help it."""
    mail, files = read_mail(site.test), labelled_files(site.test)
    scans: list[float] = []
    runs: dict[str, list[Run]] = {name: [] for name in STYLES}
    with peer.scanner() as scanner:
        for name, style in STYLES.items():
            async with running(site.state) as rig:
                await rig.run(read_mail(site.train)[:200], 200, style)
                for turn in range(ROUNDS):
                    runs[name].append(await rig.run(part := mail[turn::ROUNDS], len(part), style))
                    if style.reuse:
                        scans.append(scanner.score_files(files[turn::ROUNDS]).cpu_ms)
        scan = median(scans)
        rows: list[list[object]] = [["Rspamd, scanning only", scan, 1, "", "", "", scanner.family.pss_mb()]]
    for name, rounds in runs.items():
        run = sorted(rounds, key=lambda run: run.cpu_ms)[ROUNDS // 2]
        rest = [run.per_second, run.p50_ms, run.p99_ms, run.pss_mb]
        rows.append([f"hamgate, {name}", run.cpu_ms, run.cpu_ms / scan, *rest])
    heads = ["", "CPU ms", "Of Rspamd's", "Messages/s", "p50 ms", "p99 ms", "PSS MB"]
    print_table("The proxy, with checks off", heads, rows)


async def _long_run(site: Trained, mail: Sequence[bytes], resolver: str, step: int) -> None:
    """Small signed mail through the milter from 65,536 addresses, with the checks and the quarantine on."""
    small, style = sorted(mail, key=len)[: len(mail) // 3], Style(protocol="milter", outside=True)
    async with running(site.state, resolver=resolver) as rig:
        memory = [rig.family.pss_mb(), *[(await rig.run(small, step, style)).pss_mb for _ in range(STEPS)]]
    heads = ["Messages", *(f"{number * step:,}" for number in range(STEPS + 1))]
    print_table("hamgate's memory over a long run", heads, [["PSS MB", *memory]])


async def report(site: Trained, scratch: Path, *, quick: bool) -> None:
    """The long run is not timed, so the others are trained meanwhile."""
    senders, mail = Senders(scratch / "senders"), read_mail(site.test)[: 400 if quick else None]
    signed, sites = senders.signed(mail), {"spamassassin": site}
    with ExitStack() as stack, Unbound(scratch / "dns", senders.records) as dns:

        def prepare() -> tuple[rspamd.Rspamd, dict[str, Scanner]]:
            sites["lists"] = Trained.on("lists", scratch)
            scanners = {
                name: stack.enter_context(bogofilter(folder_for_peer(scratch / f"bogo-{name}"), each.train))
                for name, each in sites.items()
            }
            return stack.enter_context(rspamd.trained(scratch, site.train)), scanners

        long_run = _long_run(site, signed, dns.address, STEP // 40 if quick else STEP)
        (peer, scanners), _ = await asyncio.gather(asyncio.to_thread(prepare), long_run)
        print(f"\nRspamd and Redis took {peer.first_start_mb:.0f} MB after their first start.")
        settings = {"thresholds": {"quarantine": None}, "outgoing": {"dkim_keys": str(senders.keys)}}
        with peer.milter(dns.address, senders.keys) as family:
            async with running(site.state, resolver=dns.address, **settings) as rig:
                theirs = behind_postfix.Filter("Rspamd and Redis", rspamd.MILTER, family)
                await behind_postfix.report(rig, theirs, signed, as_outgoing(mail[:OUTGOING]))
        await _proxy(site, peer)
        _scoring(sites, scanners)
