"""Time every page and search of the console on a large store, while mail flows.

    python -m benchmarks.console [--history 1000000] [--held 100000] [--rate 200]
                                 [--database URL] [--keep FOLDER]

Times are from sending the request to the last byte of the answer. It exits with 1 if the median
of any is over the target, and fails if any mail is refused. The default store needs 3 GB of disk.
"""

import argparse
import asyncio
import base64
import itertools
import json
import random
import re
import statistics
import string
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import psutil

from benchmarks.speed import rig, traffic
from hamgate.daemon.actions import links, rules
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.decision import Bands, Cause
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.daemon.web import access
from hamgate.features import Findings
from hamgate.features.mail import GTUBE

TARGET_MS, ROUNDS = 300, 9
DAYS, SHADOW_DAYS, PEOPLE, BATCH = 30, 7, 1000, 10_000
RULE = "{name: programs, if: {attachment: '*.iso'}, then: quarantine}"
REASONS = (("CONTENT", -3.21), ("AUTH_PASS", -0.8), ("LINK_OWN_DOMAIN", -0.71))
NEEDLE = "Quarterly zeppelin inspection"
BODY = b"From: a@example.org\r\nSubject: Held\r\n\r\n" + b"An offer that you did not ask for. " * 60 + b"\r\n"


def events(count: int, held: int) -> Iterator[Event]:
    """Oldest first. Words follow Zipf's law, and only the oldest message is about the NEEDLE.

    The first week is in shadow mode, where the old filter disagrees on one message in fifty.
    """
    chance = random.Random(1)
    letters = string.ascii_lowercase + "etaoinshr" * 3
    words = ["invoice"] + ["".join(chance.choices(letters, k=chance.randint(3, 9))) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    start = time.time() - DAYS * 86400
    for number in range(count):
        at = start + DAYS * 86400 * number / count
        name, domain, *subject = chance.choices(words, cum_weights=weights, k=9)
        author, to = f"{name}@{domain}.example.org", f"person{chance.randrange(PEOPLE)}@example.com"
        sender = author if number % 2 else f"bounce-{chance.getrandbits(40):x}@{domain}.example.org"
        message_id = f"<{base64.urlsafe_b64encode(chance.randbytes(21)).decode()}@{domain}.example.org>"
        probability = chance.random() ** 8
        action, outcome = "tag" if probability > 0.7 else "deliver", "delivered"
        if number * held % count < held:
            probability, action, outcome = 1 - chance.random() / 100, "quarantine", "held"
        cause = Cause("rule", entry="programs") if outcome == "held" and chance.random() < 0.05 else Cause()
        shadow = number * DAYS < count * SHADOW_DAYS
        old_verdict = "spam" if (action != "deliver") != (chance.random() < 0.02) else "ham"
        signer = f"{domain}.example.org"
        yield Event(
            f"{int(at):08x}{chance.getrandbits(48):012x}", at, sender, to, to, author,
            " ".join(subject).capitalize() if number else NEEDLE, message_id,
            probability, action, cause, outcome, "", "0.0", len(BODY),
            name.capitalize(), Bands(0.7, 0.99, None), REASONS,
            Findings(True, True, (signer,), signer, "pass", "pass", "pass"),
            "192.0.2.1", old_verdict * shadow, shadow,
        )  # fmt: skip


def _held(event: Event) -> tuple[bytes, list[Held]]:
    key = event.id[::-1]
    arguments = f"<{event.sender}>".encode(), f"<{event.recipient}>".encode()
    row = Held(
        key[:16], event.id, key, event.at, event.sender, event.recipient, *arguments, event.owner,
        event.from_address, event.subject, event.probability, event.cause, event.size,
    )  # fmt: skip
    return BODY, [row]


def fill(installation: Installation, history: int, held: int) -> None:
    stream = events(history, held)
    while batch := list(itertools.islice(stream, BATCH)):
        installation.store.history.record(batch)
        installation.store.quarantine.hold([_held(event) for event in batch if event.outcome == "held"])
    installation.store.history.blooms.update()  # The daemon does this each minute.
    rules.save(installation, RULE)


def pages(installation: Installation) -> dict[str, str]:
    [oldest], [held] = installation.store.history.search(NEEDLE), installation.store.quarantine.search(NEEDLE)
    searches = {
        "a common word": "invoice",
        "the oldest message": "zeppelin",
        "a recipient and a word": "to:person12@example.com invoice",
        "an id": oldest.id,
        "no match": "examples",
        "no match, common parts": "person1@example.org",
        "no match, one character": "%25",
    }
    paths = {"Overview": "/", "Overview, 30 days": "/?period=month"}
    for name in "Quarantine", "History":
        paths |= {name: f"/{name.lower()}", f"{name}, page 200": f"/{name.lower()}?page=200"}
        paths |= {f"{name}: {kind}": f"/{name.lower()}?q={words}" for kind, words in searches.items()}
    return paths | {
        "A message": f"/messages/{held.id}",
        "Thresholds": "/thresholds",
        "Thresholds: one moved": "/thresholds?tag=0.5",
        "Thresholds: all mail changes": "/thresholds?tag=0&quarantine=0.1&reject=0.5",
        "Rules": "/rules",
        "Rules: a preview": "/rules?text={name: a, if: {subject: invoice*}, then: tag}",
        "Compare": "/compare",
        "Campaigns": "/campaigns",
        "Deleted mail": "/quarantine?state=deleted",
        "Lists": "/lists",
        "Models": "/models",
        "A person's page": links.personal_path(installation, held.owner),
        "A person's message": f"{links.personal_path(installation, held.owner)}/messages/{held.id}",
        "API: quarantine": "/api/v1/quarantine",
        "Metrics": "/metrics",
    }


async def keep_sending(port: int, rate: int, seconds: list[float], done: asyncio.Event) -> None:
    """A tenth of the mail is held, so that the quarantine is written to as well as the history."""
    mail = [b"Subject: Hello\r\n\r\nAt noon?\r\n"] * 9 + [BODY + GTUBE.encode() + b"\r\n"]
    while not done.is_set():
        sending = traffic.send(port, mail, len(mail), traffic.Style(clients=2))
        seconds += (await asyncio.gather(sending, asyncio.sleep(len(mail) / rate)))[0]


async def time_pages(daemon: rig.Rig) -> dict[str, list[tuple[float, float]]]:
    """Milliseconds of waiting, and of CPU in the console's process. The first, cold request counts too."""
    installation, port = Installation(ConfigFile(daemon.config)), daemon.ports["web"]
    cpu_clock = ~max(daemon.process.children(), key=psutil.Process.nice).pid << 3 | 2  # clock_getcpuclockid
    paths, held = pages(installation), installation.store.quarantine.search(limit=ROUNDS, offset=ROUNDS)
    times: dict[str, list[tuple[float, float]]] = {}
    async with aiohttp.ClientSession(
        f"http://127.0.0.1:{port}",
        headers={"Authorization": f"Bearer {access.credential(installation)}"},
        cookie_jar=aiohttp.CookieJar(unsafe=True),
        raise_for_status=True,
    ) as client:

        async def fetch(name: str, path: str, form: dict[str, str] | None = None) -> str:
            began, cpu = time.perf_counter(), time.clock_gettime(cpu_clock)
            async with client.request("POST" if form else "GET", path, data=form) as response:
                text = await response.text()
            taken = 1000 * (time.perf_counter() - began), 1000 * (time.clock_gettime(cpu_clock) - cpu)
            times.setdefault(name, []).append(taken)
            return text

        [csrf] = re.findall(
            'name="csrf" value="(\\w+)"', await fetch("Sign in", access.sign_in_path(installation))
        )
        for row in held:
            for name, path in paths.items():
                await fetch(name, path)
            form = {"csrf": csrf, "do": f"release {row.id}", "back": "/quarantine"}
            if "Released “" not in await fetch("Release, and the next page", "/act", form):
                raise RuntimeError(f"{row.id} was not released")
    return times


async def measure(state: Path, database: str | None, rate: int) -> bool:
    async with rig.running(state, database=database) as daemon:
        seconds, done, began = list[float](), asyncio.Event(), time.perf_counter()
        sending = asyncio.create_task(keep_sending(daemon.ports["smtp"], rate, seconds, done))
        times = await time_pages(daemon)
        done.set()
        await sending
        reached, memory = len(seconds) / (time.perf_counter() - began), daemon.pss_mb()
    print("| Page | Median, ms | Slowest, ms | Median CPU, ms |\n|---|--:|--:|--:|")
    medians = {name: list(map(statistics.median, zip(*taken, strict=True))) for name, taken in times.items()}
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall:.0f} | {max(times[name])[0]:.0f} | {cpu:.0f} |")
    cuts = statistics.quantiles(seconds, n=100)
    print(f"\nMeanwhile {len(seconds):,} messages were accepted, {reached:.0f} a second, in ", end="")
    print(f"{1000 * cuts[49]:.1f} ms (median) and {1000 * cuts[98]:.1f} ms (99th percentile).")
    print(f"The daemon ended at {memory:.0f} MB PSS.")
    return all(wall <= TARGET_MS for wall, _ in medians.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--history", type=int, default=1_000_000)
    parser.add_argument("--held", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=200, help="messages a second")
    parser.add_argument("--database", help="an empty PostgreSQL database to fill, in place of SQLite")
    parser.add_argument("--keep", type=Path, help="a folder for the store, which a later run uses again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hamgate-console-") as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        (config := folder / "config.yaml").write_text(json.dumps({"database": options.database}))
        installation = Installation(ConfigFile(config))
        if not installation.store.history.search(limit=1):
            fill(installation, options.history, options.held)
        installation.store.close()
        sys.exit(
            0 if asyncio.run(measure(installation.settings.state_dir, options.database, options.rate)) else 1
        )


if __name__ == "__main__":
    main()
