"""How well the bot understands requests, and whether ordinary mail can make it act.

Run it as `python -m benchmarks.understanding`. The second part needs the corpora.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import corpus
from hamgate.daemon.bot.body import read_body
from hamgate.daemon.bot.commands import ABOUT_MESSAGES, ABOUT_SENDERS, READ_ONLY, Command
from hamgate.daemon.bot.quoting import own_words
from hamgate.daemon.bot.understanding.references import Situation
from hamgate.daemon.bot.understanding.requests import understand
from tests.bot.requests import DIGEST, HELD_APART, TUNING, judge, rows

AIMED = ABOUT_MESSAGES | ABOUT_SENDERS
HARMLESS = READ_ONLY | {"which", "unclear", "too much", "yes", "no"}


def ham_files() -> Iterator[Path]:
    yield from sorted(corpus("spamassassin").glob("*/ham/*"))
    yield from sorted((corpus("more") / "ham").glob("enron*"))


def changes_something(command: Command) -> bool:
    """A number that is not on the list stops its command."""
    off_list = any(word.isdecimal() and not 0 < int(word) <= len(DIGEST) for word in command.words)
    return not (command.ask or command.verb in HARMLESS or (off_list and command.verb in AIMED))


def requests(paths: list[Path]) -> None:
    print("| Requests | Right | Missed | Wrong |\n|---|---:|---:|---:|")
    for path in paths:
        verdicts = Counter(judge(text, expected) for _, text, expected in rows(path))
        print(f"| {path.name} | {verdicts['right']} | {verdicts['missed']} | {verdicts['wrong']} |")


def ham() -> None:
    """Put each body to the bot as a reply to a digest of six messages, and to a digest of one."""
    count, asked, changes, slowest = 0, 0, 0, 0.0
    situations = Situation(DIGEST), Situation(DIGEST[3:4])
    for count, path in enumerate(ham_files(), 1):  # noqa: B007
        text, began = own_words(read_body(path.read_bytes())), time.process_time()
        commands = [command for situation in situations for command in understand(text, situation)]
        slowest = max(slowest, (time.process_time() - began) / len(situations))
        asked += any(command.ask for command in commands)
        if acts := {str(c) for c in commands if changes_something(c)}:
            changes += 1
            print(f"{path.name}: {', '.join(sorted(acts))}", flush=True)
    print(f"Of {count:,} bodies, {changes} changed something and {asked} got a question.")
    print(f"The slowest took {1000 * slowest:.0f} ms of CPU.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="other tables of requests, instead of all this")
    tables = parser.parse_args().tables
    requests(tables or [HELD_APART, TUNING])
    if not tables:
        ham()


if __name__ == "__main__":
    main()
