"""How long a daemon takes over the digests of a large quarantine, and what that does to mail meanwhile.

Run it as `python -m benchmarks.digests`. Everything stays on loopback. With `--pictures FOLDER`, it instead
lays out digests of 300 real spam messages on a phone, in light and dark, and saves pictures of them.
"""

import argparse
import asyncio
import itertools
import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import yaml

from benchmarks.corpora import corpus
from benchmarks.speed import traffic
from benchmarks.speed.rig import Rig, running
from hamgate.daemon.actions.preferences import set_language
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.core.language import LANGUAGES
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Copy, Event
from hamgate.daemon.store.quarantine import Held
from hamgate.features.mail import GTUBE
from tests.bot.office import Office, text_of
from tests.bot.test_layout import MEASURE
from tests.support.browser import PHONE, chromium, tab
from tests.support.daemon import Daemon
from tests.support.hop import Hop

MOST_SECONDS = 300
WORDS = ["offer", "invoice", "prize", "urgent", "account", "délai", "<new>", "winner", "parcel", "notice"]
PROBES = [b"Subject: Lunch\r\n\r\nAt noon?\r\n", f"Subject: To be held\r\n\r\n{GTUBE}\r\n".encode()]


def fill(folder: Path, messages: int, people: int, database: str | None) -> Path:
    """A state folder with so many held messages, and as many delivered ones for digests to ask about."""
    (config := folder / "config.yaml").write_text(yaml.safe_dump({"database": database}))
    store, rng, now = Installation(ConfigFile(config)).store, random.Random(5), time.time()
    for start in range(0, messages, 5000):
        held, events, copies = [], [], []
        for number in range(start, min(start + 5000, messages)):
            name, subject = f"{rng.getrandbits(80):020x}", " ".join(rng.choices(WORDS, k=7))
            sender, to = f"seller{number}@example.net", f"person{number % people}@example.com"
            raw = f"From: {sender}\r\nSubject: {subject}\r\n\r\n{subject * 10}\r\n".encode()
            paths, about = (f"<{sender}>".encode(), f"<{to}>".encode()), (to, sender, subject)
            row = Held(
                name[:16], name, name, now, sender, to, *paths, *about, rng.uniform(0.99, 1), Cause(), 0
            )
            held.append((raw, [row]))
            verdict = (rng.random() ** 8, "deliver", Cause(), "delivered", "", "0.0", len(raw))
            events.append(Event(name[::-1], now, sender, to, *about, "", *verdict))
            copies.append(Copy(name[::-1], now, raw))
        store.quarantine.hold(held)
        store.history.record(events, copies)
    store.close()
    return folder / "state"


async def probe(rig: Rig, done: Callable[[], object]) -> str:
    """Up to 100 messages a second, every other one of them held, which has to wait for the store."""
    seconds: list[float] = []
    async with asyncio.timeout(MOST_SECONDS):
        while not done():
            seconds += await traffic.send(rig.ports["smtp"], PROBES, 2, traffic.Style(clients=1, people=1))
            await asyncio.sleep(0.02)
    seconds.sort()
    p50, p99, most = (1000 * seconds[(len(seconds) - 1) * percent // 100] for percent in (50, 99, 100))
    return f"{p50:.1f} / {p99:.0f} / {most:.0f}"


async def measure(messages: int, people: int, database: str | None) -> str:
    with tempfile.TemporaryDirectory(prefix="hamgate-digests-") as folder:
        state = fill(Path(folder), messages, people, database)
        async with running(state, database=database, bot={"digest_schedule": None}) as rig:
            end = time.monotonic() + 5
            before = await probe(rig, lambda: time.monotonic() > end)
            settings = yaml.safe_load(rig.config.read_text()) | {"bot": {"digest_schedule": "@every 1s"}}
            rig.config.write_text(yaml.safe_dump(settings))
            began, cpu = time.monotonic(), rig.cpu_seconds()
            with rig.config.with_name("log").open() as log:
                sent: list[tuple[str, str]] = []

                def finished() -> bool:
                    sent.extend(re.findall(r"sent (\d+) digests of (\d+)", log.read()))
                    return bool(sent)

                during = await probe(rig, finished)
            wall, cpu = time.monotonic() - began, rig.cpu_seconds() - cpu
    digests, listed = map(int, sent[0])
    return f"| {people:,} | {digests:,} | {listed:,} | {wall:.1f} | {cpu:.1f} | {before} | {during} |"


def pictures(folder: Path) -> None:
    """One digest in each language. The first is long, since the longest digests are the hardest to use."""
    files = iter(random.Random(5).sample(sorted((corpus("recent") / "spam").iterdir()), 300))
    office = Office(
        Daemon(folder / "site", next_hop=(hop := Hop()).url, web={"url": "https://mail.example.com"}), hop
    )
    for code, count in zip(LANGUAGES, (117, 61, 61, 61), strict=True):
        set_language(office.installation, f"{code}@example.com", code)
        for _ in range(count):
            office.arrive(next(files).read_bytes(), f"{code}@example.com")
    office.digest()
    print("| Language | Scheme | Width | Links | Smallest link | kB of HTML |\n|---|---|---:|---:|---:|---:|")
    with chromium() as browser:
        for code, scheme in itertools.product(LANGUAGES, ("light", "dark")):
            with tab(browser, viewport={**PHONE, "height": 1100}, color_scheme=scheme) as page:
                page.set_content(html := text_of(office.last_mail(f"{code}@example.com"), "html"))
                page.screenshot(path=folder / f"{code}-{scheme}.png")
                found = page.evaluate(MEASURE)
            figures = found["width"], len(found["links"]), found["smallest"], len(html.encode()) // 1000
            print(f"| {code} | {scheme} | {' | '.join(map(str, figures))} |")
    hop.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--people", type=int, nargs="+", default=[10_000, 1000, 1])
    parser.add_argument("--database", help="an empty PostgreSQL database, for one number of people")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="a new folder for the pictures")
    options = parser.parse_args()
    if options.pictures:
        pictures(options.pictures)
        return
    if options.database and len(options.people) > 1:
        parser.error("--database is left full by a run, so give --people one number")
    print("| People | Digests | Messages listed | Seconds | CPU seconds | Mail before | Mail meanwhile |")
    print("|---:" * 7 + "|")
    for people in options.people:
        print(asyncio.run(measure(options.messages, people, options.database)), flush=True)
    print("Mail: milliseconds from connecting to the last reply, as median / 99th percentile / longest.")


if __name__ == "__main__":
    main()
