"""What 200 rules and 100,000 list entries add to the CPU that the proxy spends on a message.

Run it as `python -m benchmarks.rules`. Two daemons with the starter model, one with the policy and one
without, take the same mail side by side. The rules use every condition, and those that match add almost
nothing to the score, so that both daemons deliver and hold the same messages.
"""

import asyncio
from collections.abc import Callable
from itertools import cycle
from statistics import median
from typing import Any

from benchmarks.corpora import corpus
from benchmarks.speed.rig import read_mail, running
from benchmarks.speed.traffic import Style
from benchmarks.tables import print_table

RULES, PEOPLE, ENTRIES_EACH, SITE_ENTRIES, ROUNDS = 200, 1000, 50, 50_000, 5
_WORDS = ("invoice", "lottery", "pharmacy", "wallet", "password", "refund", "mortgage", "casino", "delivery")
_CONDITIONS: list[Callable[[int, str], dict[str, Any]]] = [
    lambda n, word: {"sender": [f"*@{word}{n}.example", f"{word}*@*.example.net"]},
    lambda n, word: {"subject": [f"*{word} {n}*", f"urgent*{word}"]},
    lambda n, word: {"text": [f"your {word} number {n}", f"claim the {word}"]},
    lambda n, word: {"text": f"/\\b{word}s? (?:offer|deal) \\d{{{n % 5 + 1}}}\\b/"},
    lambda n, word: {"display_name": f"*{word} team {n}"},
    lambda n, word: {"header": {("X-Mailer", "Reply-To", "List-Id", "Received")[n % 4]: f"*{word}{n}*"}},
    lambda n, word: {"link_domain": [f"{word}{n}.example", f"*{word}*.top"]},
    lambda n, word: {"attachment": f"*.x{n}"},
    lambda n, word: {"attachment_type": "program", "size": f"under {n + 1} kB"},
    lambda n, word: {"size": f"over {n + 1} MB"},
    lambda n, word: {"client": f"198.51.100.{n}/{24 + n % 9}"},
    lambda n, word: {"recipient": f"person{n}@example.com", "subject": f"*{word}*"},
    lambda n, word: {"direction": "outgoing", "text": f"confidential {word}"},
    lambda n, word: {"authentication": "dmarc=fail", "sender": f"{word}{n}.example"},
    lambda n, word: {"authenticated_by": f"{word}{n}.example", "dns_list": "*"},
    lambda n, word: {"signal": "HIDDEN_TEXT", "subject": f"*{word}*"},
]


def large_policy() -> dict[str, Any]:
    """The settings of a site with many rules and long lists."""
    conditions = zip(range(RULES), cycle(_CONDITIONS), cycle(_WORDS))
    half = range(ENTRIES_EACH // 2)
    return {
        "rules": [{"name": f"rule {n}", "if": make(n, word), "then": 0.001} for n, make, word in conditions],
        "block": [f"pest{n}.example" for n in range(SITE_ENTRIES)],
        "policy": {
            f"person{n}@example.com": {
                "allow": [f"friend{n}-{k}@example.org" for k in half],
                "block": [f"pest{n}-{k}.example" for k in half],
            }
            for n in range(PEOPLE)
        },
    }


async def main() -> None:
    mail, rows = read_mail(corpus("spamassassin") / "test"), []
    async with running(None) as bare, running(None, **large_policy()) as ruled:
        for name, reuse in ("One for each message, as from Postfix", False), ("Reused", True):
            style = Style(reuse=reuse, people=PEOPLE)
            pairs = []
            for _ in range(ROUNDS):
                runs = await asyncio.gather(*(rig.run(mail, len(mail), style) for rig in (bare, ruled)))
                pairs.append([run.cpu_ms for run in runs])
            added = median(with_policy / without - 1 for without, with_policy in pairs)
            rows.append([name, *map(median, zip(*pairs, strict=True)), f"{added:.1%}"])
    title = f"{RULES} rules and {SITE_ENTRIES + PEOPLE * ENTRIES_EACH:,} list entries"
    print_table(title, ["Connections", "CPU ms/message without", "With", "Added"], rows)
    print("\nSeconds to start:", *(f"{rig.first_message_seconds:.1f}" for rig in (bare, ruled)))


if __name__ == "__main__":
    asyncio.run(main())
