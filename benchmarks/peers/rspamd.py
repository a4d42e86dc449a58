"""Rspamd with Redis, as Debian configures it, either scanning offline or as a milter that checks senders.

Modules that need the internet are off in both, so it does less work than it would in service.
"""

import http.client
import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.processes import GROUP, USER, Family, folder_for_peer, server
from benchmarks.peers.scanners import Scanner, labelled_files
from tests.support.unbound import Unbound
from tests.support.waiting import until

REDIS, MILTER, SCANNER, CONTROLLER = 6379, 11332, 11333, 11334
"""These are the default ports, which are free in the namespace."""

_ALWAYS_OFF = """asn bimi emails fuzzy_check greylist multimap mx_check ratelimit rbl rspamd_update surbl
    url_redirector whitelist""".split()
_SENDER_CHECKS = ["arc", "dkim", "dkim_signing", "dmarc", "spf"]
_CLIENT = {"IP": "192.0.2.1", "Hostname": "mx.example.org", "Helo": "mx.example.org"}
_FLAGGING = ("add header", "rewrite subject", "reject")


class Rspamd(NamedTuple):
    """The Redis that holds what Rspamd has learned, from which it can be started either way."""

    scratch: Path
    redis: Family
    first_start_mb: float = 0
    """Its memory after it had compiled its patterns and been trained. Later starts need less."""

    @contextmanager
    def scanner(self) -> Iterator[Scanner]:
        """Rspamd's HTTP worker, which looks nothing up and keeps no history."""
        settings = {f"{module}.conf": "enabled = false;" for module in _SENDER_CHECKS} | {
            "hfilter.conf": "helo_enabled = false; hostname_enabled = false; from_enabled = false;",
            "worker-normal.inc": "count = 1;",
            "worker-proxy.inc": "enabled = false;",
        }
        with (
            Unbound(self.scratch / "no-names", {}) as dns,
            self._running("scanner", settings, "chartable,regexp", dns.address) as family,
        ):
            yield Scanner(family, _scan)

    @contextmanager
    def milter(self, resolver: str, keys: Path) -> Iterator[Family]:
        """One worker that scans by itself, which is its cheapest form. It tags spam and refuses nothing."""
        keys = shutil.copytree(keys, self.scratch / "keys")
        for path in keys, *keys.iterdir():
            shutil.chown(path, USER)
        settings = {
            "actions.conf": "reject = null; greylist = null;",
            "dkim_signing.conf": f'path = "{keys}/$domain.$selector.key"; selector = "mail";',
            "history_redis.conf": f'servers = "127.0.0.1:{REDIS}";',
            "replies.conf": f'servers = "127.0.0.1:{REDIS}";',
            "milter_headers.conf": 'use = ["authentication-results"];',
            "worker-normal.inc": "enabled = false;",
            "worker-proxy.inc": 'upstream "local" { self_scan = true; }',
        }
        with self._running("milter", settings, "chartable,dkim,regexp", resolver) as family:
            yield family

    @contextmanager
    def _running(self, name: str, settings: dict[str, str], filters: str, resolver: str) -> Iterator[Family]:
        folder = folder_for_peer(self.scratch / name)
        compiled = folder_for_peer(self.scratch / "patterns")
        settings |= {f"{module}.conf": "enabled = false;" for module in _ALWAYS_OFF} | {
            "options.inc": f'filters = "{filters}"; disable_monitoring = true; tempdir = "{folder}";'
            f'hs_cache_dir = "{compiled}/"; dns {{ nameserver = ["{resolver}"]; }}',
            "classifier-bayes.conf": f'servers = "127.0.0.1:{REDIS}"; autolearn = false;',
            "phishing.conf": "openphish_enabled = false; phishtank_enabled = false;",
            "groups.conf": 'symbols { "DATE_IN_PAST" { weight = 0; } }',  # All of a corpus is in the past.
            "logging.inc": 'type = "console";',
        }
        (folder / "local.d").mkdir(exist_ok=True)
        for file, text in settings.items():
            (folder / "local.d" / file).write_text(text + "\n")
        places = [f"--var={variable}={folder}" for variable in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        log = self.scratch / f"{name}.log"
        with server(log, CONTROLLER, "rspamd", "--no-fork", "-u", USER, "-g", GROUP, *places) as family:
            until(lambda: _is_compiled(log.read_text(errors="replace")), "Rspamd's patterns", 400)
            yield family + self.redis


@contextmanager
def trained(scratch: Path, train: Path) -> Iterator[Rspamd]:
    options = ["--bind", "127.0.0.1", "--save", "", "--dir", scratch]
    with server(scratch / "redis.log", REDIS, "redis-server", *options) as redis:
        peer = Rspamd(scratch, redis)
        with peer.scanner() as scanner:
            for file, spam in labelled_files(train):
                _post(CONTROLLER, "/learnspam" if spam else "/learnham", file)
            peer = peer._replace(first_start_mb=scanner.family.pss_mb())
        yield peer


@contextmanager
def trained_scanner(scratch: Path, train: Path) -> Iterator[Scanner]:
    with trained(scratch, train) as peer, peer.scanner() as scanner:
        yield scanner


def _is_compiled(log: str) -> bool:
    """Until its patterns are compiled and loaded, Rspamd falls back on a slower engine."""
    return "rspamd_rs_compile_cb: compiled" in log and "full hyperscan database" in log


def _post(port: int, path: str, file: Path) -> Any:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        connection.request("POST", path, file.read_bytes(), _CLIENT)
        return json.loads(connection.getresponse().read() or "{}")


def _scan(file: Path) -> tuple[float, bool]:
    answer = _post(SCANNER, "/checkv2", file)
    return answer["score"], answer["action"] in _FLAGGING
