"""DNS answers from a dictionary, for the checks that are plain functions."""

import asyncio

from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.resolver import NO_SUCH_NAME, Resolver

FAILS = None


class Zones(Resolver):
    """Records are given by (name, type), or by name alone for TXT. Each answer comes a moment later."""

    def __init__(self, records):
        super().__init__(None)
        self.records = {
            key if isinstance(key, tuple) else (key, "TXT"): value for key, value in records.items()
        }
        self.asked = []

    def answer(self, name, kind):
        if (name, kind) not in self.records:
            return () if any(name == known for known, _ in self.records) else NO_SUCH_NAME
        value = self.records[name, kind]
        return (value,) if isinstance(value, str) else value and tuple(value)

    def ask(self, question):
        self.asked.append(question)
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        loop.call_soon(future.set_result, self.answer(*question))
        return future

    def run(self, check, *arguments):
        dns = Lookups(self, 60)
        return asyncio.run(dns.run(lambda: check(dns, *arguments)))[0]
