"""`hamgate import`."""

import getpass
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.actions import labels
from hamgate.daemon.actions.importer import FolderReport, Importer, saved_positions
from hamgate.daemon.cli.common import (
    ConfigOption,
    JsonOption,
    emit,
    fail,
    load_settings,
    open_installation,
    print_table,
    progress,
)
from hamgate.daemon.installation import Installation
from hamgate.daemon.sources import FolderNames
from hamgate.daemon.sources.folders import Kind
from hamgate.daemon.sources.imap import FORM, Account, connect
from hamgate.daemon.sources.trees import find_folders

PASSWORD_VARIABLE = "HAMGATE_IMAP_PASSWORD"
_URL = re.compile(r"[a-z]+://", re.IGNORECASE)
_LABELS = {True: "spam", False: "ham", None: None}
_WHY_SKIPPED = {Kind.TRASH: "trash", Kind.DRAFTS: "drafts", Kind.DOUBTFUL: "could hold either"}


def import_(
    locations: Annotated[
        list[str],
        typer.Argument(metavar="LOCATION...", help=f"A Maildir tree, a folder of mboxes, or {FORM}."),
    ],
    inbox: Annotated[
        bool, typer.Option("--inbox", help="Label the Inbox as ham, instead of presuming it.")
    ] = False,
    spam_folder: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Holds spam; repeatable.")
    ] = None,
    ham_folder: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Holds ham; repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be read; store nothing.")
    ] = False,
    train: Annotated[bool, typer.Option("--train", help="Retrain when done.")] = False,
    reporter: Annotated[str, typer.Option(help="Whose labels these are. Default: the admin's.")] = "",
    password_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"For IMAP. Default: ${PASSWORD_VARIABLE}, or a prompt."),
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An OAuth 2.0 token, for Microsoft 365 or Gmail.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Certificates to trust in place of the system's.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Read IMAP folders from their start.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Learn from existing mailboxes: Junk is spam, Sent and Archive are ham. They are only read."""
    if token_file and password_file:
        fail("give either --token-file or --password-file, not both")
    settings = load_settings(config)
    own = settings.folders
    names = FolderNames([*own.junk, *(spam_folder or [])], [*own.ham, *(ham_folder or [])], own.trash)
    places = dict.fromkeys(locations)
    folders = [folder for place in places if not _URL.match(place) for folder in find_folders(place, names)]
    accounts = [Account.parse(place) for place in places if _URL.match(place)]
    secrets = {name: _secret(name, token_file or password_file) for name in dict.fromkeys(map(str, accounts))}
    installation = None if dry_run else open_installation(config)
    resume = accounts and not restart and (settings.database or settings.sqlite_file.exists())
    saved = saved_positions(installation or open_installation(config)) if resume else {}
    owner = installation.policy.owner(reporter) if installation and reporter else ""
    importer = Importer(
        names, installation, saved, progress, settings.learning.traffic_messages, inbox, owner
    )
    try:
        importer.take_local(folders)
        for account in accounts:
            with connect(account, secrets[str(account)], ca_file, oauth=bool(token_file)) as connection:
                importer.take_remote(connection)
    except BaseException:
        if importer.read:
            print(f"{importer.read} messages are stored. Run the same command to go on.", file=sys.stderr)
        raise
    _show_folders(importer.reports, json)
    if not any(report.taken for report in importer.reports):
        fail("no folder is known to hold spam or ham; name some with --spam-folder and --ham-folder")
    if installation:
        _finish(installation, importer, train, json)
    else:
        _finish_dry_run(importer.reports, json)


def _secret(account: str, file: Path | None) -> str:
    if file:
        secret = file.read_text("utf-8-sig", "replace").partition("\n")[0]
        return secret or fail(f"the first line of {file} is empty; it should be the password or the token")
    if password := os.environ.get(PASSWORD_VARIABLE, ""):
        return password
    if not sys.stdin.isatty():
        fail(f"{account} needs a password: give --password-file FILE or set {PASSWORD_VARIABLE}")
    return getpass.getpass(f"Password for {account}: ")


def _show_folders(reports: list[FolderReport], json: bool) -> None:
    if json:
        for report in reports:
            taken = {"label": _LABELS[report.spam], "presumed": report.presumed, "messages": report.messages}
            emit({"folder": report.place, "kind": report.kind, **taken})
    else:
        rows = ((_taken_as(one), one.messages if one.taken else "", one.place) for one in reports)
        print_table(["TAKEN AS", "MESSAGES", "FOLDER"], rows)


def _taken_as(report: FolderReport) -> str:
    if report.presumed:
        return "presumed ham"
    return _LABELS[report.spam] or f"skipped: {_WHY_SKIPPED[report.kind]}"


def _finish_dry_run(reports: list[FolderReport], json: bool) -> None:
    ham, spam, presumed = (
        sum(report.messages or 0 for report in reports if report.spam is label)
        for label in (False, True, None)
    )
    if json:
        emit({"dry_run": True, "ham": ham, "spam": spam, "presumed": presumed})
    else:
        print(
            f"\nAn import would read {ham} ham, {spam} spam and {presumed} presumed ham. Nothing was stored."
        )


def _finish(installation: Installation, importer: Importer, train: bool, json: bool) -> None:

    version = installation.retrain() if train else None
    installation.sync()
    ham, spam = installation.store.labels.counts()
    store = installation.store.database.name
    if json:
        trained = {"promoted": version.status == "promoted"} if version else {}
        totals = {"read": importer.read, "new": importer.new, "presumed": importer.presumed}
        emit({**totals, "ham": ham, "spam": spam, "store": store, **trained})
        return
    print(f"\nRead {importer.read} messages; {importer.new} labels are new.")
    if importer.presumed:
        print(f"{importer.presumed} messages are presumed to be ham.")
    print(f"{store} now has {ham} ham and {spam} spam.")
    if version:
        print(f"Model {version.id} is {version.status}. {version.reason}")
    elif advice := labels.advice(installation):
        print(advice)
    elif importer.new:
        print("Run `hamgate train` to fit a model to all of them.")
