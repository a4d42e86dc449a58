"""A scratch hamgate with a sink behind it, and the CPU and memory of all its processes."""

import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import psutil
import yaml

from benchmarks.corpora import corpus
from benchmarks.peers.processes import Family
from benchmarks.peers.scanners import labelled_files
from benchmarks.speed import traffic
from benchmarks.speed.sink import Sink
from tests.support.waiting import free_port

HAMGATE = [sys.executable, "-P", "-m", "hamgate"]
_LISTENERS = ("lmtp", "milter", "spamd", "web")


def read_mail(folder: Path) -> list[bytes]:
    """Return a corpus split's messages with CRLF, ham and spam mixed in a fixed order."""
    files = [file for file, _ in labelled_files(folder)]
    return [re.sub(rb"\r?\n", b"\r\n", file.read_bytes().removesuffix(b"\n") + b"\n") for file in files]


class Trained(NamedTuple):
    """A site that has learned from a corpus's train split and retrained."""

    train: Path
    test: Path
    config: Path
    state: Path

    @classmethod
    def on(cls, name: str, scratch: Path) -> Self:
        (folder := scratch / name).mkdir()
        site = cls(corpus(name) / "train", corpus(name) / "test", folder / "config.yaml", folder / "state")
        site.config.write_text("state_dir: state\n")
        learn: list[str | Path] = ["learn", "--spam", site.train / "spam", "--ham", site.train / "ham"]
        for command in learn, ["train"]:
            subprocess.run([*HAMGATE, *command, "-c", site.config], check=True, stdout=subprocess.DEVNULL)
        return site


@dataclass
class Run:
    """What it cost to send some mail."""

    messages: int
    cpu_ms: float
    per_second: float
    p50_ms: float
    p99_ms: float
    pss_mb: float
    generator_cores: float
    """How much of a core the load generator and the sink took."""


@dataclass
class Rig:
    """A daemon that is running, with the port of each listener."""

    config: Path
    ports: dict[str, int]
    process: psutil.Process
    first_message_seconds: float = 0.0

    @property
    def family(self) -> Family:
        return Family(self.process.pid)

    def pss_mb(self) -> float:
        return self.family.pss_mb()

    def cpu_seconds(self) -> float:
        return self.family.cpu_seconds()

    async def run(self, messages: Sequence[bytes], count: int, style: traffic.Style) -> Run:
        cpu, own, began = self.cpu_seconds(), time.process_time(), time.perf_counter()
        seconds = sorted(await traffic.send(self.ports[style.protocol], messages, count, style))
        wall, own = time.perf_counter() - began, time.process_time() - own
        await asyncio.sleep(0.6)  # The last of the history is written.
        cpu_ms = 1000 * (self.cpu_seconds() - cpu) / count
        p50, p99 = (1000 * seconds[count * percent // 100] for percent in (50, 99))
        return Run(count, cpu_ms, count / wall, p50, p99, self.family.pss_mb(), own / wall)


@asynccontextmanager
async def running(state: Path | None, **settings: Any) -> AsyncIterator[Rig]:
    """Run a daemon on a copy of `state`, with every listener on. History and the quarantine are on too."""
    sink = await asyncio.get_running_loop().create_server(Sink, "127.0.0.1", 0)
    ports = {name: free_port() for name in ("smtp", *_LISTENERS)}
    with tempfile.TemporaryDirectory(prefix="hamgate-speed-") as name, open(f"{name}/log", "wb") as log:
        if state:
            shutil.copytree(state, f"{name}/state")
        base = {
            "listen": ports["smtp"],
            "next_hop": f"smtp://127.0.0.1:{sink.sockets[0].getsockname()[1]}",
            "domains": ["example.com"],
            "resolver": f"127.0.0.1:{free_port()}",  # Nothing listens here, and no query leaves the machine.
            "retrain": {"schedule": None},
            **{listener: {"listen": ports[listener]} for listener in _LISTENERS},
        }
        (config := Path(name, "config.yaml")).write_text(yaml.safe_dump(base | settings))
        began = time.perf_counter()
        process = subprocess.Popen([*HAMGATE, "serve", "--config", config], stdout=log, stderr=log)
        try:
            rig = Rig(config, ports, psutil.Process(process.pid))
            while not rig.first_message_seconds:
                try:
                    await traffic.send(
                        ports["smtp"], [b"Subject: First\r\n\r\nHello\r\n"], 1, traffic.Style()
                    )
                    rig.first_message_seconds = time.perf_counter() - began
                except ConnectionError:
                    if process.poll() is not None:
                        raise RuntimeError(Path(log.name).read_text()) from None
                    await asyncio.sleep(0.01)
            await asyncio.sleep(3)  # The services process starts.
            yield rig
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)
            sink.close()
