"""The commands `why` and `show`. A person gets plain reasons, and an admin the weights as well."""

import re
import textwrap

from hamgate.daemon.actions import labels, messages, quarantine
from hamgate.daemon.actions.reasons import plain_reasons
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Target
from hamgate.daemon.bot.fates import fate_of
from hamgate.daemon.bot.reply import inert, state_of, title_of
from hamgate.daemon.core.text import percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.features import parse
from hamgate.models.reasons import description_of

REASONS, PREVIEW_CHARACTERS, PREVIEW_WIDTH, MOST_FILES = 6, 1200, 68, 10
_DOT_IN_HOST = re.compile(r"(?<=\w)\.(?=[^\W\d]{2})")


def why(context: Context, command: Command) -> None:
    """The reasons are those that were stored with the decision, whatever has changed since."""
    _ = context.language

    def explain(target: Target) -> str:
        message = context.message(target)
        row = message.summary
        flagged = isinstance(row, Held) or (row.action != "deliver")
        lines = [f"[{target.label}] {title_of(row, _)}"]
        lines += [
            f"  {inert(text, 400)}" for text in plain_reasons(row.cause, row.reasons, _, flagged=flagged)
        ]
        lines += _label_that_mattered(context, message)
        if context.speaker.admin:
            lines += _weights(context, message)
        elif row.cause.kind == "thresholds" and row.probability is not None:
            lines.append(
                _("The filter put its chance of being spam at {percent}.", percent=_.percent(row.probability))
            )
        return "\n".join([*lines, _fate(context, target, row)])

    context.each(command, explain)


def _fate(context: Context, target: Target, row: Event | Held) -> str:
    needs_admin = bool(context.owner) and quarantine.needs_admin(context.installation, row.cause)
    return fate_of(target.label, state_of(row), row.at, context.language, needs_admin=needs_admin)


def _label_that_mattered(context: Context, message: messages.Message) -> list[str]:
    """Another person's label is named only by its number, unless an admin asks."""
    _, row = context.language, message.summary
    number = int(row.cause.entry) if row.cause.kind == "label" else 0
    if not number and any(name in ("OWN_LABEL", "SITE_LABEL") for name, _weight in row.reasons):
        today = messages.explain(context.installation, message)
        number = next((reason.label for reason in today.reasons if reason.label), 0) if today else 0
    if not (given := number and labels.get(context.installation, number, context.owner)):
        return []
    fields = {"label": given.id, "time": _.moment(given.at), "subject": inert(given.subject)}
    if not given.subject:
        return [_("That goes back to label {label}, given on {time}.", **fields)]
    return [_("That goes back to label {label}, given on {time} to “{subject}”.", **fields)]


def _weights(context: Context, message: messages.Message) -> list[str]:
    row = message.summary
    lines = [f"Decided by: {inert(rule, 400)}."] if (rule := describe_cause(row.cause)) else []
    lines.append(f"Its score when it came: {percent(row.probability)}. In log odds, with + for spam:")
    lines += [
        f"  {weight:+.1f}  {inert(description_of(name) or name)}" for name, weight in row.reasons[:REASONS]
    ]
    if today := messages.explain(context.installation, message, REASONS):
        lines.append(f"Its score today: {percent(today.probability)}.")
    return lines


def show(context: Context, command: Command) -> None:
    """Give the start of the text, quoted and with its links broken. Nothing is fetched or opened."""
    _ = context.language

    def preview(target: Target) -> str:
        message = context.message(target)
        if message.raw is None:
            return _("The text of message {number} is no longer kept.", number=target.label)
        mail = parse(message.raw)
        text = inert(_DOT_IN_HOST.sub("[.]", " ".join(mail.text.split())), PREVIEW_CHARACTERS)
        lines = [f"[{target.label}] {title_of(message.summary, _)}"]
        lines += [f"> {line}" for line in textwrap.wrap(text or _("(no text)"), PREVIEW_WIDTH)]
        if names := [_DOT_IN_HOST.sub("[.]", inert(file.name, 60)) for file in mail.files if file.name]:
            lines.append("> " + _("Attachments: {names}", names=", ".join(names[:MOST_FILES])))
        return "\n".join([*lines, _fate(context, target, message.summary)])

    context.each(command, preview)
