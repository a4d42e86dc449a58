"""Checks on what hamgate keeps: permissions, the store, jobs, the model, labels, held mail and alerts."""

import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from hamgate.daemon.actions import health, labels, models, people
from hamgate.daemon.actions.health import Finding
from hamgate.daemon.actions.status import DAY, recent_alerts
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Section
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import check_access
from hamgate.daemon.installation import Installation

STALE_DAYS = 30
_PASSWORD = re.compile(r"//[^/@]*:.*@|password=")


def check(config: ConfigFile) -> list[Finding]:
    state_dir = config.settings.state_dir
    found: list[Finding] = []
    try:
        check_access(state_dir)
        found += list(_permissions(config)) or [Finding("permissions", "ok", "Nothing is open to others.")]
        if not state_dir.exists():  # If we made it, it might belong to the wrong user.
            return [*found, Finding("store", "warning", f"There is no {state_dir}.", "Run `hamgate serve`.")]
        installation = Installation(config)
        with closing(installation.store):
            found += health.check_state(installation)
            if not any(one.check == "store" and one.level == "problem" for one in found):
                found += [*_sqlite(installation), _model(installation), _labels(installation)]
                found += [_held(installation), _aliases(installation), *_alerts(installation, found)]
    except (HamgateError, OSError) as error:
        advice = "Until the daemon can use its store, mail that should be held is deferred."
        found.append(Finding("store", "problem", f"{error}.", advice))
    return found


def _has_secret(section: Section) -> bool:
    """Secrets are the settings that are kept out of a repr. A database's URL need not hold one."""
    for name, value in section:
        inner = value if isinstance(value, tuple) else [value]
        if any(isinstance(each, Section) and _has_secret(each) for each in inner):
            return True
        hidden = value and name != "zone" and not type(section).model_fields[name].repr
        if hidden and (name != "database" or _PASSWORD.search(value)):
            return True
    return False


def _permissions(config: ConfigFile) -> Iterator[Finding]:
    def problem(text: str, command: str) -> Finding:
        return Finding("permissions", "problem", text, f"Run `{command}`.")

    settings, folder = config.settings, config.settings.state_dir
    if folder.exists():
        status = folder.stat()
        if status.st_mode & 0o077:
            yield problem(f"Other users can enter {folder}.", f"chmod 700 {folder}")
        if strays := [path for path in folder.iterdir() if path.lstat().st_uid != status.st_uid]:
            yield problem(f"{strays[0]} belongs to another user.", f"chown -R {status.st_uid} {folder}")
    secret = _has_secret(settings)
    if config.exists and config.path.stat().st_mode & (0o006 if secret else 0o002):
        text = f"Any user can {'read the secrets in' if secret else 'change'} {config.path}."
        yield problem(text, f"chmod o-rw {config.path}")
    if (key := settings.tls.key or settings.tls.certificate) and key.exists() and key.stat().st_mode & 0o006:
        yield problem(f"Any user can read the private key in {key}.", f"chmod o-rw {key}")


def _sqlite(installation: Installation) -> Iterator[Finding]:
    version = sqlite3.sqlite_version_info
    fixed = version >= (3, 51, 3) or (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    if installation.store.database.is_sqlite and not fixed:
        text = (
            f"SQLite {sqlite3.sqlite_version} has the WAL-reset bug, which in rare cases damages a database."
        )
        advice = "Keep backups. It is fixed in 3.51.3, 3.50.7 and 3.44.6, and PostgreSQL does not have it."
        yield Finding("sqlite", "warning", text, advice)


def _model(installation: Installation) -> Finding:
    advice = "Run `hamgate train`, and see `hamgate model list`."
    if (live := models.live(installation)) is None:
        refused = [f" The last refit was {v.status}: {v.reason}" for v in models.versions(installation, 1)]
        text = "The starter is live: no model has been fitted to your mail." + "".join(refused)
        return Finding("model", "warning", text, f"Supply labels. {advice}")
    days = int((time.time() - live.at) / DAY)
    text = f"Model {live.id} was fitted {days} days ago."
    if days > STALE_DAYS:
        return Finding("model", "warning", text, f"Check retrain.schedule and the labels. {advice}")
    return Finding("model", "ok", text)


def _labels(installation: Installation) -> Finding:
    ham, spam = installation.store.labels.counts()
    text = f"There are {ham} ham and {spam} spam."
    if advice := labels.advice(installation):
        return Finding("labels", "warning", text, advice)
    newest = max((label.at for label in labels.recent(installation, limit=1)), default=time.time())
    if (days := int((time.time() - newest) / DAY)) > STALE_DAYS:
        advice = "Let moves teach (`hamgate setup dovecot`), or run `hamgate import` from cron."
        return Finding("labels", "warning", f"{text} The newest is {days} days old.", advice)
    return Finding("labels", "ok", text)


def _held(installation: Installation) -> Finding:
    counts = installation.store.quarantine.counts()
    if counts["unseen"]:
        text = f"{counts['unseen']} of {counts['held']} held messages have been shown to nobody yet."
        advice = "They cannot expire until a digest or `hamgate quarantine list` has shown them."
        return Finding("quarantine", "warning", text, advice)
    return Finding(
        "quarantine", "ok", f"{counts['held']} messages are held, and someone has been shown each."
    )


def _aliases(installation: Installation) -> Finding:
    try:
        maps = people.check(installation)
    except HamgateError as error:
        advice = "Let the daemon's user read Postfix's maps. Until then new addresses get no digest."
        return Finding("aliases", "problem", f"{error}.", advice)
    return Finding("aliases", "ok", f"They are read from {', '.join(maps) or 'the config alone'}.")


def _alerts(installation: Installation, found: list[Finding]) -> Iterator[Finding]:
    for text in recent_alerts(installation, [*found, health.next_hop(installation.settings)]):
        yield Finding("alerts", "warning", text, "See the daemon's log at that time.")
