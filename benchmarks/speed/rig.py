"""A scratch hamgate with a sink behind it, and the CPU and memory of all its processes."""

import asyncio
import re
import shutil
import socket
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

from benchmarks.speed import traffic

HAMGATE = [sys.executable, "-P", "-m", "hamgate"]


def read_mail(folder: Path) -> list[bytes]:
    """A corpus split's messages with CRLF, ham and spam mixed in a fixed order."""
    files = sorted(folder.glob("*/*.eml"), key=lambda file: file.name[::-1])
    return [re.sub(rb"\r?\n", b"\r\n", file.read_bytes().removesuffix(b"\n") + b"\n") for file in files]


class Trained(NamedTuple):
    """A site that has learned from a corpus's train split and retrained."""

    train: Path
    test: Path
    config: Path
    state: Path

    @classmethod
    def on(cls, corpus: Path, folder: Path) -> Self:
        installation = cls(corpus / "train", corpus / "test", folder / "config.yaml", folder / "state")
        installation.config.write_text("state_dir: state\n")
        for command in (
            ["learn", "--spam", installation.train / "spam", "--ham", installation.train / "ham"],
            ["train"],
        ):
            subprocess.run(
                [*HAMGATE, *command, "-c", installation.config], check=True, stdout=subprocess.DEVNULL
            )
        return installation


@dataclass
class Run:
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
    config: Path
    ports: dict[str, int]
    process: psutil.Process
    first_message_seconds: float = 0.0

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """User and system time of every thread, from the kernel's nanosecond clocks (clock_getcpuclockid)."""
        return sum(time.clock_gettime((~process.pid << 3) | 2) for process in self._family())

    def pss_mb(self) -> float:
        return float(sum(process.memory_full_info().pss for process in self._family())) / 2**20

    async def run(self, messages: Sequence[bytes], count: int, style: traffic.Style) -> Run:
        cpu, own, began = self.cpu_seconds(), time.process_time(), time.perf_counter()
        seconds = sorted(await traffic.send(self.ports[style.protocol], messages, count, style))
        wall, own = time.perf_counter() - began, time.process_time() - own
        await asyncio.sleep(0.6)  # the last of the history is written
        cpu_ms = 1000 * (self.cpu_seconds() - cpu) / count
        p50, p99 = (1000 * seconds[count * percent // 100] for percent in (50, 99))
        return Run(count, cpu_ms, count / wall, p50, p99, self.pss_mb(), own / wall)


def _free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


@asynccontextmanager
async def running(state: Path | None, **settings: Any) -> AsyncIterator[Rig]:
    """With a copy of `state`, every listener on, and the defaults otherwise: history, copies, quarantine."""
    sink = await asyncio.get_running_loop().create_server(traffic.Sink, "127.0.0.1", 0)
    ports = dict(zip(["smtp", "lmtp", "spamd", "web"], _free_ports(4), strict=True))
    with tempfile.TemporaryDirectory(prefix="hamgate-speed-") as name, open(f"{name}/log", "wb") as log:
        if state:
            shutil.copytree(state, f"{name}/state")
        base = {
            "listen": ports["smtp"],
            "next_hop": f"smtp://127.0.0.1:{sink.sockets[0].getsockname()[1]}",
            "domains": ["example.com"],
            "retrain": {"schedule": None},
            **{listener: {"listen": ports[listener]} for listener in ("lmtp", "spamd", "web")},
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
            await asyncio.sleep(3)  # the services start
            yield rig
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)
            sink.close()
