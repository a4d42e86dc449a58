"""Start the daemon's processes, replace any that dies, and stop them in order.

The supervisor has no threads and no database connection, so forking is always safe. It keeps the
listening sockets open, so clients wait rather than fail while a worker is replaced.
"""

import ctypes
import gc
import logging
import os
import resource
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import uvloop

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import make_state_dir, mark_running
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.live import read_live
from hamgate.daemon.listeners.clients import DRAIN_SECONDS
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.relay.maildir import make_maildir
from hamgate.daemon.runtime import sockets, worker
from hamgate.daemon.store.database import StoreError, UnusableStore
from hamgate.models import Model, ModelError

log = logging.getLogger(__name__)

SERVICES = -1
_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD]
_SAMPLE = b"From: a@example.org\r\nContent-Type: text/html\r\n\r\n<a href='http://example.com/'>Hello</a>\r\n"


def _limit_heaps() -> None:
    """Make glibc share one heap among threads and give large blocks back. Other C libraries need neither."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(-8, 1)  # M_ARENA_MAX
        mallopt(-3, 1 << 20)  # M_MMAP_THRESHOLD
        mallopt(-1, 2 << 20)  # M_TRIM_THRESHOLD


class Supervisor:
    """The daemon's first process, which holds the sockets and owns all the others."""

    def __init__(self, config: ConfigFile) -> None:
        """Raises HamgateError, before any mail is taken, if the settings or the store cannot work."""
        self._config, settings = config, config.settings
        wanted = {
            "listen": settings.listen,
            "lmtp.listen": settings.lmtp.listen,
            "spamd.listen": settings.spamd.listen,
            "milter.listen": settings.milter.listen,
        }
        self._listeners = {name: sockets.listen(name, at) for name, at in wanted.items() if at}
        self._web = self._listen_for_web()
        self._tls = worker.server_context(settings.tls)
        make_state_dir(settings.state_dir)
        mark_running(settings.state_dir)
        if os.waitpid(os.fork() or self._exit_after(self._open_store), 0)[1]:
            raise HamgateError("the daemon cannot start with this store")
        if settings.hop.protocol == "maildir":
            make_maildir(Path(settings.hop.endpoint.host))
        self._screener = Screener(settings, self._live_model() or Model.starter(settings.scoring.features))
        self._screener.screen(Envelope(), _SAMPLE)  # The workers then share what scoring loads on first use.
        self._counters = Counters(settings.workers)
        self._children: dict[int, int] = {}
        self._started: dict[int, float] = {}
        self._lifeline, self._our_end = os.pipe()

    def _listen_for_web(self) -> socket.socket | None:
        endpoint = self._config.settings.web.listen
        try:
            return sockets.listen("web.listen", endpoint) if endpoint else None
        except HamgateError as error:
            log.error("%s; filtering mail without the console", error)
            return None

    def _open_store(self) -> None:
        """Create or migrate the store, and rebuild the live model's file if it is lost. A child runs this."""
        installation = Installation(self._config)
        try:
            installation.store.database.check_encoding()
            if self._live_model() is None:
                installation.sync()
        except UnusableStore:
            raise
        except (StoreError, OSError) as error:  # Good mail can flow while the store is down or full.
            log.error("%s", error)
        installation.store.close()

    def _live_model(self) -> Model | None:
        with suppress(ModelError):
            return read_live(self._config.settings)
        return None

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """The bound address of each listener, by the name of its setting."""
        listeners = {**self._listeners, **({"web.listen": self._web} if self._web else {})}
        return {name: sockets.endpoint_of(listener) for name, listener in listeners.items()}

    def run(self, on_ready: Callable[[], None]) -> None:
        """Keep the processes running until SIGTERM or SIGINT."""
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536) if most > 0 else 65536, most))
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        _limit_heaps()
        gc.freeze()  # A collection in a child would touch, and so copy, every shared page.
        gc.set_threshold(20_000)
        workers, ready = range(self._counters.workers), False
        try:
            while True:
                self._reap()
                for role in [*workers, *([SERVICES] if ready else [])]:
                    if (
                        role not in self._children.values()
                        and time.monotonic() > self._started.get(role, -1) + 1
                    ):
                        self._start(role)
                received = signal.sigtimedwait(_SIGNALS, 0.25 if ready else 0.01)
                if received and received.si_signo in (signal.SIGTERM, signal.SIGINT):
                    return
                if not ready and self._counters.total("up") == len(workers):
                    ready = True
                    sockets.notify("READY=1")
                    on_ready()
                self._config.poll(quiet=False)
        finally:
            self._stop()

    def _start(self, role: int) -> None:
        self._started[role] = time.monotonic()
        self._children[os.fork() or self._exit_after(lambda: uvloop.run(self._become(role)))] = role

    @staticmethod
    def _exit_after(job: Callable[[], None]) -> NoReturn:
        try:
            job()
        except BaseException as error:
            log.error("%s", error, exc_info=not isinstance(error, HamgateError))
            os._exit(1)
        os._exit(0)

    def _become(self, role: int) -> Coroutine[Any, Any, None]:
        os.close(self._our_end)
        for number in signal.SIGINT, signal.SIGHUP:  # The supervisor decides what these mean.
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGTERM])  # It waits until `Stop` can handle it.
        if role == SERVICES:
            from hamgate.daemon.runtime import services

            for listener in self._listeners.values():
                listener.close()
            return services.serve(self._config, self._counters, self._web, self._lifeline)
        if self._web:
            self._web.close()
        self._counters.use_row(role)
        return worker.work(
            self._config, self._screener, self._counters, self._listeners, self._tls, self._lifeline
        )

    def _reap(self, *, expected: bool = False) -> None:
        for pid, role in list(self._children.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                del self._children[pid]
                if role != SERVICES:
                    self._counters.clear_gauges(role)
                if not expected:
                    name = "the services process" if role == SERVICES else f"worker {role + 1}"
                    log.error(
                        "%s ended with status %d; replacing it", name, os.waitstatus_to_exitcode(status)
                    )

    def _stop(self) -> None:
        sockets.notify("STOPPING=1")
        log.info("stopping, once the mail in flight is done")
        for listener in self._listeners.values():
            listener.close()
        for number, seconds in (signal.SIGTERM, DRAIN_SECONDS + 20), (signal.SIGKILL, 5):
            for pid in self._children:
                os.kill(pid, number)
            deadline = time.monotonic() + seconds
            while self._children and time.monotonic() < deadline:
                signal.sigtimedwait([signal.SIGCHLD], 0.1)
                self._reap(expected=True)
