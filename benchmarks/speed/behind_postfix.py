"""One Postfix with hamgate's milter on one port and Rspamd's on another, doing the same work.

Both check SPF, DKIM and DMARC against the same unbound, keep their history, tag spam and sign outgoing
mail. Neither holds or refuses anything, so Postfix queues and relays every message for both.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.peers.processes import CLIENT_NETWORK, Family
from benchmarks.speed import traffic
from benchmarks.speed.rig import Rig
from benchmarks.speed.sink import Sink
from benchmarks.tables import print_table
from tests.support.postfix import Postfix
from tests.support.waiting import free_port

WARM_UP, TURNS, DRAIN_SECONDS = 100, 3, 60
_LOGIN = "milter_macro_defaults=auth_authen=ann@example.com"  # This stands in for a SASL login.


class Filter(NamedTuple):
    """A milter that is running. One with no port is Postfix on its own."""

    name: str
    port: int | None
    family: Family


class _Bench:
    """The Postfix, its ports, and what has come out of it."""

    def __init__(self, postfix: Postfix, filters: Sequence[Filter], seen: Counter[str]) -> None:
        self._seen, self._ports = seen, {(one, way): free_port() for one in filters for way in (False, True)}
        settings = f"message_size_limit=0 mynetworks={CLIENT_NETWORK}.0/24 milter_default_action=tempfail"
        lines = [f"postconf -e {settings}"]
        for (one, outgoing), port in self._ports.items():
            options = f"-o smtpd_milters=inet:127.0.0.1:{one.port}" if one.port else ""
            options += f" -o {_LOGIN}" if outgoing else ""
            lines.append(
                f"postconf -M '127.0.0.1:{port}/inet=127.0.0.1:{port} inet n - n - - smtpd {options}'"
            )
        postfix.shell("\n".join(lines))
        postfix.start()
        self._postfix = Family(int((postfix.folder / "queue/pid/master.pid").read_text()))

    async def run(self, one: Filter, mail: Sequence[bytes], outgoing: bool) -> Counter[str]:
        """Return totals that can be added up over several runs."""
        style = traffic.Style(reuse=False, pipelining=True, outside=True, outgoing=outgoing)
        self._seen.clear()
        own, postfix, began = one.family.cpu_seconds(), self._postfix.cpu_seconds(), time.perf_counter()
        await traffic.send(self._ports[one, outgoing], mail, len(mail), style)
        async with asyncio.timeout(DRAIN_SECONDS):
            while self._seen["messages"] < len(mail):
                await asyncio.sleep(0.005)
        wall = time.perf_counter() - began
        await asyncio.sleep(0.3)  # The last of the history is written.
        own, postfix = one.family.cpu_seconds() - own, self._postfix.cpu_seconds() - postfix
        return self._seen + Counter(
            wall_us=int(1e6 * wall), own_us=int(1e6 * own), postfix_us=int(1e6 * postfix)
        )


async def report(rig: Rig, rspamd: Filter, incoming: Sequence[bytes], outgoing: Sequence[bytes]) -> None:
    """The filters take turns with a part of the mail each, and neither sees a message twice."""
    filters = [Filter("None", None, Family()), rspamd, Filter("hamgate", rig.ports["milter"], rig.family)]
    seen = Counter[str]()
    sink = await asyncio.get_running_loop().create_server(lambda: Sink(seen), "127.0.0.1", 0)
    with Postfix(sink.sockets[0].getsockname()[1]) as postfix:
        bench = _Bench(postfix, filters, seen)
        for title, mail, proof in ("Incoming", incoming, "authenticated"), ("Outgoing", outgoing, "signed"):
            totals = {one: Counter[str]() for one in filters}
            for one in filters:
                await bench.run(one, mail[:WARM_UP], mail is outgoing)
            for turn in range(TURNS):
                for one in filters:
                    totals[one] += await bench.run(one, mail[WARM_UP + turn :: TURNS], mail is outgoing)
            _print(f"{title} mail through Postfix, {len(mail) - WARM_UP:,} messages", totals, rspamd, proof)
    sink.close()


def _print(title: str, totals: dict[Filter, Counter[str]], rspamd: Filter, proof: str) -> None:
    rows = [
        [
            one.name,
            total["own_us"] / total["messages"] / 1000,
            total["own_us"] / totals[rspamd]["own_us"],
            total["postfix_us"] / total["messages"] / 1000,
            1e6 * total["messages"] / total["wall_us"],
            totals[rspamd]["wall_us"] / total["wall_us"],
            one.family.pss_mb(),
            total[proof],
        ]
        for one, total in totals.items()
    ]
    heads = ["Milter", "Its CPU ms", "Of Rspamd's", "Postfix's CPU ms", "Messages/s", "Times Rspamd's"]
    print_table(title, [*heads, "PSS MB", proof.title()], rows)
