"""The commands `list` and `find`. "Where is my invoice?" is a `find`, and gets the message's fate."""

from hamgate.daemon.actions import quarantine
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Declined
from hamgate.daemon.bot.fates import fate_of
from hamgate.daemon.bot.reply import Row, inert
from hamgate.daemon.bot.understanding.searches import searches_for
from hamgate.daemon.store.history import Event

PAGE_SIZE, FOUND_SIZE = 30, 15


def list_held(context: Context, command: Command) -> None:
    _, number = context.language, max(int(command.words[0]), 1) if command.words else 1
    offset = (number - 1) * PAGE_SIZE
    rows = quarantine.search(context.installation, owner=context.owner, limit=PAGE_SIZE + 1, offset=offset)
    if not rows:
        context.say(_("No mail is held.") if number == 1 else _("No more mail is held."))
        return
    context.show(_("Held mail, newest first:"), rows[:PAGE_SIZE])
    if len(rows) > PAGE_SIZE:
        context.say(_("There is more: say `list {number}`.", number=number + 1))


def find(context: Context, command: Command) -> None:
    _, text = context.language, " ".join(command.words)
    if not text:
        raise Declined(_("Say what to look for, as in `find invoice`."))
    # Searching the whole site costs too much to try every wording.
    for wordings in searches_for(text) if context.owner else [[text]]:
        rows = {(row.id, row.recipient): row for one in wordings for row in _matches(context, one)}
        if rows:
            return _report(context, wordings[0], sorted(rows.values(), key=lambda row: -row.at))
    return context.say(
        _(
            "I have seen no mail in the last {days} days whose sender or subject matches “{text}”. "
            "Try another word, or ask the sender to check your address and send it again.",
            days=format(context.installation.settings.retention.history_days, "g"),
            text=inert(text),
        )
    )


def _matches(context: Context, text: str) -> list[Row]:
    held = quarantine.search(context.installation, text, owner=context.owner, limit=FOUND_SIZE)
    latest: dict[tuple[str, str], Event] = {}
    for event in context.installation.store.history.search(text, owner=context.owner, limit=4 * FOUND_SIZE):
        latest.setdefault((event.id, event.recipient), event)  # An earlier attempt may have been deferred.
    return [*held, *[event for event in latest.values() if event.outcome != "held"][:FOUND_SIZE]]


def _report(context: Context, text: str, rows: list[Row]) -> None:
    """List the matches, and give the next step for the newest of each fate."""
    _ = context.language
    items = context.show(
        _("The newest mail that matches “{text}”:", text=inert(text)), rows[: 2 * FOUND_SIZE]
    )
    newest = sorted({item.state: item for item in reversed(items)}.values())
    context.say("\n".join(fate_of(i.number, i.state, i.at, _, needs_admin=i.needs_admin) for i in newest))
