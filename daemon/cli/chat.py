"""The commands `hamgate chat` and `hamgate digest`."""

import dataclasses
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.core.text import counted, many_lines

if TYPE_CHECKING:
    from hamgate.daemon.installation import Installation


def chat(
    words: Annotated[list[str] | None, typer.Argument(help="One command. Default: ask for them.")] = None,
    person: Annotated[
        str | None, typer.Option("--as", metavar="ADDRESS", help="Speak as this person, not as the admin.")
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Talk to the bot, in your own words or with list, release 2, why 3, block example.com, undo, help."""
    from hamgate.daemon.bot.context import Speaker
    from hamgate.daemon.bot.conversation import converse
    from hamgate.daemon.bot.recipients import named_by_admin
    from hamgate.daemon.bot.render import as_text

    installation = open_installation(config, existing=True)
    owner = None if person is None else named_by_admin(installation, person)
    speaker = Speaker(owner or "terminal", owner, admin=owner is None)
    for line in [" ".join(words)] if words else _lines(prompt=sys.stdin.isatty() and not json):
        installation.config.reload()
        reply = converse(installation, speaker, line.encode(errors="replace").decode())
        if json:
            emit({"text": as_text(reply), **reply.record()})
        else:
            print(many_lines(as_text(reply)))
        sys.stdout.flush()


def _lines(*, prompt: bool) -> Iterator[str]:
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` editing and a history)
        print("Say `help` for the commands, and `quit` to leave.")
    with suppress(EOFError):
        while (line := input("> " if prompt else "").strip()).lower() not in ("quit", "exit", "bye"):
            if line:
                yield line


def digest(
    person: Annotated[str | None, typer.Option("--for", metavar="ADDRESS", help="Only this person.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the digests, and send nothing.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Send the digests now, to those who have something new."""
    from hamgate.daemon.bot import digests
    from hamgate.daemon.bot.recipients import named_by_admin
    from hamgate.daemon.bot.rescore import rescore_if_retrained

    installation = open_installation(config, existing=True)
    if not installation.settings.domains:
        fail(f"digests go only to your own domains; set `domains` in {installation.config.path}")
    only = None if person is None else named_by_admin(installation, person)
    rescore_if_retrained(installation)
    if dry_run:
        return _preview(installation, only, json)
    tally = digests.send_digests(installation, only=only, wait=True)
    if json:
        emit(dataclasses.asdict(tally))
    else:
        print(f"Sent {counted(tally.digests, 'digest')} of {counted(tally.messages, 'held message')}.")
    if tally.deferred:
        fail(f"the next hop put off {counted(tally.deferred, 'digest')}; they will be tried again")
    if tally.unowned:
        fail(f"no owner or admin could be told of {counted(tally.unowned, 'message')}; check `bot.admins`")
    return None


def _preview(installation: "Installation", only: str | None, json: bool) -> None:
    from hamgate.daemon.bot import digests
    from hamgate.daemon.bot.render import as_text

    for one in digests.preview(installation, only):
        text = as_text(one.reply(installation))
        if json:
            emit({"to": one.to, "subject": one.subject, "text": text})
        else:
            print(f"To: {one.to}\nSubject: {one.subject}\n\n{many_lines(text)}\n")
