"""`hamgate import`."""

import getpass
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hamgate.daemon.actions.importer import MARKS, Importer, Line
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
from hamgate.daemon.sources import FolderNames
from hamgate.daemon.sources.folders import Kind
from hamgate.daemon.sources.imap import FORM, Account, connect
from hamgate.daemon.sources.trees import find_folders

if TYPE_CHECKING:
    from hamgate.daemon.installation import Installation


PASSWORD_VARIABLE = "HAMGATE_IMAP_PASSWORD"
_URL = re.compile(r"[a-z]+://", re.IGNORECASE)
_LABELS = {True: "spam", False: "ham", None: None}
_WHY_SKIPPED = {
    Kind.INBOX: "skipped: may hold missed spam (--inbox)",
    Kind.TRASH: "skipped: trash",
    Kind.DRAFTS: "skipped: drafts",
    Kind.DOUBTFUL: "skipped: could hold either",
    Kind.OTHER: "skipped: unknown name",
}


def import_(
    locations: Annotated[
        list[str],
        typer.Argument(metavar="LOCATION...", help=f"A Maildir tree, a folder of mboxes, or {FORM}."),
    ],
    inbox: Annotated[bool, typer.Option("--inbox", help="Take the Inbox as ham too.")] = False,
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
    reporter: Annotated[str, typer.Option(help="Whose labels these are; that caps their weight.")] = "",
    password_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"For IMAP. Default: ${PASSWORD_VARIABLE}, or a prompt."),
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Certificates to trust in place of the system's.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Read IMAP folders from their start.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Learn from existing mailboxes: Junk is spam, Sent and Archive are ham. They are only read."""
    settings = load_settings(config)
    own = settings.folders
    names = FolderNames([*own.junk, *(spam_folder or [])], [*own.ham, *(ham_folder or [])], own.trash)
    places = dict.fromkeys(locations)
    folders = [folder for place in places if not _URL.match(place) for folder in find_folders(place, names)]
    accounts = [Account.parse(place) for place in places if _URL.match(place)]
    passwords = {name: _password(name, password_file) for name in dict.fromkeys(map(str, accounts))}
    installation = None if dry_run else open_installation(config)
    resume = accounts and not restart and (settings.database or settings.sqlite_file.exists())
    saved = (installation or open_installation(config)).store.shared.texts(MARKS) if resume else {}
    owner = installation.policy.owner(reporter) if installation and reporter else ""
    importer = Importer(names, installation, saved, progress, inbox, owner)
    try:
        importer.take_local(folders)
        for account in accounts:
            with connect(account, passwords[str(account)], ca_file) as connection:
                importer.take_remote(connection)
    except BaseException:
        if importer.read:
            print(f"{importer.read} messages are stored. Run the same command to go on.", file=sys.stderr)
        raise
    _show_folders(importer.lines, json)
    if all(line.spam is None for line in importer.lines):
        fail("no folder is known to hold spam or ham; name some with --spam-folder and --ham-folder")
    if installation:
        _finish(installation, importer, train, json)
    else:
        _finish_dry_run(importer.lines, json)


def _password(account: str, file: Path | None) -> str:
    if file:
        password = file.read_text("utf-8-sig", "replace").partition("\n")[0]
        return password or fail(f"the first line of {file} is empty; it should be the password")
    if password := os.environ.get(PASSWORD_VARIABLE, ""):
        return password
    if not sys.stdin.isatty():
        fail(f"{account} needs a password: give --password-file FILE or set {PASSWORD_VARIABLE}")
    return getpass.getpass(f"Password for {account}: ")


def _show_folders(lines: list[Line], json: bool) -> None:
    if json:
        for line in lines:
            emit(
                {
                    "folder": line.place,
                    "kind": line.kind,
                    "label": _LABELS[line.spam],
                    "messages": line.messages,
                }
            )
    else:
        rows = (
            (
                _LABELS[line.spam] or _WHY_SKIPPED[line.kind],
                "" if line.spam is None else line.messages,
                line.place,
            )
            for line in lines
        )
        print_table(["TAKEN AS", "MESSAGES", "FOLDER"], rows)


def _finish_dry_run(lines: list[Line], json: bool) -> None:
    ham, spam = (sum(line.messages or 0 for line in lines if line.spam is label) for label in (False, True))
    if json:
        emit({"dry_run": True, "ham": ham, "spam": spam})
    else:
        print(f"\nAn import would read {ham} ham and {spam} spam. Nothing was stored.")


def _finish(installation: "Installation", importer: Importer, train: bool, json: bool) -> None:
    from hamgate.daemon.actions.status import label_advice

    version = (
        installation.retrain() if train else None
    )  # First, since a promoted model leaves nothing to catch up on.
    installation.sync()
    ham, spam = installation.store.labels.counts()
    store = installation.store.database.name
    if json:
        trained = {"promoted": version.status == "promoted"} if version else {}
        emit(
            {"read": importer.read, "new": importer.new, "ham": ham, "spam": spam, "store": store, **trained}
        )
        return
    print(f"\nRead {importer.read} messages; {importer.new} labels are new.")
    print(f"{store} now has {ham} ham and {spam} spam.")
    if version:
        print(f"Model {version.id} is {version.status}. {version.reason}")
    elif advice := label_advice(ham, spam):
        print(advice)
    elif importer.new:
        print("Run `hamgate train` to fit a model to all of them.")
