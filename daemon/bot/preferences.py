"""The commands for a person's own settings: strictness, language, and when the digest comes."""

import time
from datetime import date, datetime, timedelta

from hamgate.daemon.actions import lists, preferences, thresholds
from hamgate.daemon.bot.commands import Command
from hamgate.daemon.bot.context import Context, Declined
from hamgate.daemon.bot.reply import inert
from hamgate.daemon.config.cron import next_due
from hamgate.daemon.core.decision import SITE, Bands
from hamgate.daemon.core.language import LANGUAGES, N_, Language

ODDS_STEP = 2.5
LIMITS = {"tag": (0.2, 0.999), "quarantine": (0.5, 0.9999)}
MOST_ENTRIES = 200
_BANDS = (N_("marked as spam from {percent}"), N_("held from {percent}"), N_("refused from {percent}"))


def _person(context: Context) -> str:
    if not context.owner:
        raise Declined(
            "That is a person's own setting: put `as ADDRESS` in front. "
            "For the whole site, use `threshold 0.8` or the config file."
        )
    return context.owner


def shift_thresholds(context: Context, command: Command) -> None:
    """Move a person's thresholds by one step in the odds. Only an admin sets `reject`."""
    _, installation, person = context.language, context.installation, _person(context)
    factor = 1 / ODDS_STEP if command.verb == "stricter" else ODDS_STEP
    before = installation.policy.bands(person)._asdict()
    after = {name: _moved(before[name], factor, *LIMITS[name]) for name in LIMITS if before[name] is not None}
    if all(value == before[name] for name, value in after.items()):
        raise Declined(_("The filter cannot be moved any further that way."))
    own = thresholds.own(installation, person)
    values = {**own, **{name: min(value, own.get("reject") or 1.0) for name, value in after.items()}}
    context.undo_steps.append(["own thresholds", person, thresholds.set_own(installation, person, values)])
    done = _("The filter is now stricter for you.") if factor < 1 else _("The filter is now looser for you.")
    context.say(f"{done} {describe_bands(installation.policy.bands(person), _)}")


def _moved(probability: float, factor: float, low: float, high: float) -> float:
    moved = round(probability * factor / (probability * factor + 1 - probability), 4)
    return min(max(moved, min(low, probability)), max(high, probability))


def describe_bands(bands: Bands, _: Language) -> str:
    steps = [
        _(text, percent=_.localised(f"{value * 100:.6g}%"))
        for text, value in zip(_BANDS, bands, strict=True)
        if value is not None
    ]
    if not steps:
        return _("All mail is delivered, whatever its score.")
    return _("By its chance of being spam, mail is {steps}.", steps=", ".join(steps))


def settings(context: Context, _command: Command) -> None:
    _, scope = context.language, context.owner or SITE
    entries = lists.entries(context.installation, scope)
    lines = [describe_bands(context.installation.policy.bands(scope), _)]
    for kind, text in ("allow", N_("Allowed: {senders}.")), ("block", N_("Blocked: {senders}.")):
        names = [inert(entry.pattern, 320) for entry in entries if entry.kind == kind]
        shown = names[:MOST_ENTRIES] + ["…"] * (len(names) > MOST_ENTRIES)
        lines.append(_(text, senders=", ".join(shown) or _("nobody")))
    if context.owner:
        lines.append(describe_digest(context, context.owner))
    context.say("\n".join(lines))


def _before_change(context: Context, person: str) -> str:
    context.undo_steps.append(["preferences", person, preferences.of(context.installation, person)])
    return person


def set_language(context: Context, command: Command) -> None:
    person = _before_change(context, context.acting_for or context.speaker.name)
    preferences.set_language(context.installation, person, command.words[0])
    context.language = _ = preferences.language_of(context.installation, context.speaker.name)
    name = LANGUAGES[preferences.language_of(context.installation, person).code]
    context.say(_("The language is now {language}.", language=name))


def pause(context: Context, command: Command) -> None:
    """The words are "days" or "weekday" with a number. With none, the pause lasts until `resume`."""
    until = preferences.UNTIL_RESUMED
    if command.words:
        number, today = int(command.words[1]), date.today()
        days = number if command.words[0] == "days" else (number - today.isoweekday() - 1) % 7 + 1
        until = datetime.combine(today + timedelta(days), datetime.min.time()).timestamp()
    preferences.pause_digest(context.installation, person := _before_change(context, _person(context)), until)
    context.say(describe_digest(context, person))


def resume(context: Context, _command: Command) -> None:
    preferences.pause_digest(context.installation, person := _before_change(context, _person(context)), 0)
    context.say(describe_digest(context, person))


def schedule(context: Context, command: Command) -> None:
    person = _before_change(context, _person(context))
    preferences.schedule_digest(context.installation, person, " ".join(command.words))
    context.say(describe_digest(context, person))


def describe_digest(context: Context, person: str) -> str:
    _, chosen = context.language, preferences.of(context.installation, person)
    if not (site := context.installation.settings.bot.digest_schedule):
        return _("This site sends no digests.")
    if chosen.paused_until >= preferences.UNTIL_RESUMED:
        return _("Your digest is paused until you say `resume`. Held mail waits for you.")
    first = next_due(schedule := chosen.digest_schedule or site, max(time.time(), chosen.paused_until))
    times = {"first": _.moment(first), "second": _.moment(next_due(schedule, first))}
    return _("If there is new held mail, your next digests come on {first} and on {second}.", **times)
