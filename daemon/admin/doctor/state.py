"""Checks on what hamgate keeps: permissions, disk space, the model, labels, held mail and alerts."""

import re
import shutil
import time
from collections.abc import Iterator

from hamgate.daemon.actions.status import DAY, Status, label_advice, status
from hamgate.daemon.admin.doctor.finding import Finding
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
        if not state_dir.exists():  # made by us, it might belong to the wrong user
            return [*found, Finding("store", "warning", f"There is no {state_dir}.", "Run `hamgate serve`.")]
        found.append(_disk(config))
        installation = Installation(config)
        now = status(installation)
        found += [
            Finding("store", "ok", f"{now.store} answers."),
            _model(installation, now),
            _labels(installation, now),
        ]
        found += [_held(now), *_alerts(installation)]
    except (HamgateError, OSError) as error:
        advice = "Until the daemon can use its store, mail that should be held is deferred."
        found.append(Finding("store", "problem", f"{error}.", advice))
    return found


def _has_secret(section: Section) -> bool:
    """Secrets are the settings that are kept out of a repr. A database's URL need not hold one."""
    for name, value in section:
        if isinstance(value, Section) and _has_secret(value):
            return True
        hidden = value and not type(section).model_fields[name].repr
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


def _disk(config: ConfigFile) -> Finding:
    free = shutil.disk_usage(config.settings.state_dir).free
    text = f"{free >> 20} MB are free for the state folder."
    if free < 4 * config.settings.limits.message_size:
        return Finding("disk", "problem", text, "Free some, or shorten `retention`: a full disk defers mail.")
    return Finding("disk", "ok", text)


def _model(installation: Installation, now: Status) -> Finding:
    refused = [f" The last refit was {v.status}: {v.reason}" for v in installation.store.models.versions(1)]
    advice = "Run `hamgate train`, and see `hamgate model list`."
    if now.trained_at is None:
        text = "The starter is live: no model has been fitted to your mail." + "".join(refused)
        return Finding("model", "warning", text, f"Supply labels. {advice}")
    days = int((time.time() - now.trained_at) / DAY)
    text = f"Model {now.model} was fitted {days} days ago."
    if days > STALE_DAYS:
        return Finding("model", "warning", text, f"Check retrain.schedule and the labels. {advice}")
    return Finding("model", "ok", text)


def _labels(installation: Installation, now: Status) -> Finding:
    text = f"There are {now.ham_labels} ham and {now.spam_labels} spam."
    if advice := label_advice(now.ham_labels, now.spam_labels):
        return Finding("labels", "warning", text, advice)
    if (days := int((time.time() - installation.store.labels.recent(limit=1)[0].at) / DAY)) > STALE_DAYS:
        advice = "Let moves teach (`hamgate setup dovecot`), or run `hamgate import` from cron."
        return Finding("labels", "warning", f"{text} The newest is {days} days old.", advice)
    return Finding("labels", "ok", text)


def _held(now: Status) -> Finding:
    if now.unseen:
        text = f"{now.unseen} of {now.held} held messages have been shown to nobody, and cannot expire."
        advice = "See `hamgate quarantine list`, and set `domains` so that people get digests."
        return Finding("quarantine", "warning", text, advice)
    return Finding("quarantine", "ok", f"{now.held} messages are held, and all have been shown to someone.")


def _alerts(installation: Installation) -> Iterator[Finding]:
    for alert in installation.store.alerts.latest(time.time() - DAY):
        yield Finding(
            "alerts", "warning", f"{alert.when}: {alert.text}", "See the daemon's log at that time."
        )
