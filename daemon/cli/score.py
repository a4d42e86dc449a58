"""`hamgate score` and `hamgate features`. Neither stores anything."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, load_settings
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.text import one_line
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.pipeline.settling import points_of
from hamgate.daemon.sources import read_path
from hamgate.features import SPAMBASE_NAMES, parse, spambase_features
from hamgate.models import Reason

Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="An .eml, a folder, an mbox, a Maildir or -.")
]
REASONS = 15


def score(
    paths: Paths,
    explain: Annotated[bool, typer.Option("--explain", help="List what moved the score.")] = False,
    recipient: Annotated[str, typer.Option(help="Apply this person's thresholds, lists and labels.")] = "",
    sender: Annotated[str | None, typer.Option(help="The envelope sender.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Score messages without learning from them."""
    screener = Screener(load_settings(config))
    for path in paths:
        for found in read_path(path):
            screened = screener.screen(Envelope(sender, [recipient]), found.raw)
            if screened.failure:
                fail(f"{found.source}: scoring failed: {screened.failure!r}")
            [decision] = screened.decisions
            rule = describe_cause(decision.cause)
            reasons = screener.model.explain(screened.mail, REASONS, decision.owner) if explain else []
            if json:
                record: dict[str, Any] = {"source": found.source, "probability": decision.probability}
                record.update(action=decision.action, points=points_of(decision), rule=rule)
                emit(record | {"reasons": [reason._asdict() for reason in reasons]} if explain else record)
            else:
                rule = rule and f"  ({rule})"
                print(
                    one_line(f"{decision.probability:.4f}  {decision.action:10}  {found.source}{rule}", 2000)
                )
                print_reasons(reasons)


def print_reasons(reasons: Iterable[Reason]) -> None:
    for reason in reasons:
        print(one_line(f"  {reason.weight:+7.2f}  {reason.name}: {reason.description}".rstrip(": ")))


def features(paths: Paths, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Print the 57 Spambase features of the text that is scored."""
    context = load_settings(config).context()
    for path in paths:
        for found in read_path(path):
            values = dict(
                zip(SPAMBASE_NAMES, map(float, spambase_features(parse(found.raw, context))), strict=True)
            )
            if json:
                emit({"source": found.source, **values})
            else:
                print(one_line(found.source, 2000))
                print("\n".join(f"  {name:28}{value:g}" for name, value in values.items()))
