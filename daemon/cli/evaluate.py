"""`hamgate evaluate`. It learns nothing for good, and writes only the report that is asked for."""

import hashlib
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, load_settings, progress
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import probability
from hamgate.daemon.learning.live import version_of
from hamgate.daemon.learning.loading import load_live
from hamgate.daemon.sources import Found, count_path, read_path
from hamgate.daemon.sources.spool import in_order
from hamgate.daemon.sources.wrappers import original_of
from hamgate.features import SPAMBASE_NAMES, arrival_time, excerpt, parse
from hamgate.models import Sample
from hamgate.models.evaluation import Report, advise, measure
from hamgate.models.spambase import TableError, draw_split, read_split, read_table
from hamgate.models.thresholds import DEFAULT_TAG

T = TypeVar("T")
WEIGHTS = 12
MAX_TABLE_BYTES = 32 << 20


class Order(StrEnum):
    """The order in which a replay takes the messages."""

    ARRIVAL = "arrival"
    NAME = "name"


def evaluate(
    ham: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Good mail; repeatable.")] = None,
    spam: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Spam; repeatable.")] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Score, then learn, each message in a scratch copy of the model.")
    ] = False,
    order: Annotated[Order | None, typer.Option(help="Of the replay. Default: arrival.")] = None,
    mistakes_only: Annotated[
        bool, typer.Option("--mistakes-only", help="In the replay, label only the misjudged messages.")
    ] = False,
    spambase: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit and test the 57-feature model on this table.")
    ] = None,
    split: Annotated[
        Path | None, typer.Option(metavar="FILE", help="1 for each test row, else 0. Default: a fixed third.")
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(
            "--threshold", "--cut-off", metavar="P", help="Default: the tag threshold; 0.5 for --spambase."
        ),
    ] = None,
    advice: Annotated[
        str | None,
        typer.Option(
            "--advise", metavar="RATE", help="Find the threshold for a false-positive rate, such as 0.1%."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page with plots.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Measure the live model on labelled mail, or the 57-feature model on Spambase. Nothing changes."""
    cut, rate = _share("--threshold", threshold), _share("--advise", advice)
    if bool(spambase) == bool(ham or spam):
        fail("give either --ham PATH and --spam PATH, or --spambase FILE")
    for broken, rule in (
        (split and not spambase, "--split goes with --spambase"),
        (replay and spambase, "--replay goes with --ham and --spam"),
        ((order or mistakes_only) and not replay, "--order and --mistakes-only go with --replay"),
        (rate in (0, 1), "--advise takes a rate above 0 and below 1; for one in a hundred, give 1%"),
        (set(ham or []) & set(spam or []), "one path is given as both spam and ham"),
        (report and not report.parent.is_dir(), f"there is no folder for the report {report}"),
    ):
        if broken:
            fail(rule)
    if spambase:
        result = _on_spambase(spambase, split, 0.5 if cut is None else cut)
    else:
        paths = [(path, False) for path in ham or []] + [(path, True) for path in spam or []]
        replayed = (order or Order.ARRIVAL) if replay else None
        result = _on_mail(load_settings(config), paths, cut, replayed, mistakes_only)
    if rate is not None:
        try:
            result = replace(result, advice=advise(result.labels, result.probabilities, rate))
        except ValueError as error:
            fail(f"--advise: {error}")
    if json:
        emit({**result.as_dict(), "method": result.method})
    else:
        print(result.text())
    if report:
        report.write_text(result.html(), "utf-8")


def _share(option: str, typed: str | None) -> float | None:
    try:
        return None if typed is None else probability(typed)
    except ValueError:
        fail(f"{option} takes a number from 0 to 1, such as 0.01, or a percentage, such as 1%; not {typed!r}")


def _on_spambase(file: Path, split: Path | None, cut: float) -> Report:
    table = _read(file, lambda text: read_table(text, SPAMBASE_NAMES))
    test = _read(split, lambda text: read_split(text, len(table.spam))) if split else draw_split(table.spam)
    if split and not test.any():
        fail(f"{split}: no row is marked for testing")
    from hamgate.models.spambase.fitting import FOLDS, fit  # imports scikit-learn

    try:
        fitted = fit(table.values[~test], table.spam[~test])
    except TableError as error:
        fail(f"{file}: {error}")
    scorer = fitted.scorer(SPAMBASE_NAMES)
    labels, probabilities = table.spam[test], scorer.probabilities(table.values[test])
    method = (
        f"The 57-feature model, fitted on {(~test).sum():,} rows and tested on {test.sum():,} others. "
        f"{FOLDS}-fold cross-validation on the training rows chose an {fitted.penalty} "
        f"(log loss {fitted.cross_validated.log_loss:.4f}, error {fitted.cross_validated.error_rate:.2%})."
    )
    metrics = measure(labels, probabilities, cut)
    return Report(method, labels, probabilities, metrics, {"cut-off": cut}, scorer.strongest(WEIGHTS))


def _read(file: Path, reader: Callable[[str], T]) -> T:
    with file.open("rb") as stream:
        content = stream.read(MAX_TABLE_BYTES + 1)
    if len(content) > MAX_TABLE_BYTES:
        fail(f"{file} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB")
    try:
        return reader(content.decode("utf-8", "replace"))
    except TableError as error:
        fail(f"{file}: {error}")


def _on_mail(
    settings: Settings,
    paths: list[tuple[str, bool]],
    given: float | None,
    order: Order | None,
    mistakes_only: bool,
) -> Report:
    model, context = load_live(settings), settings.context()
    cut = (settings.thresholds.tag or DEFAULT_TAG) if given is None else given
    counts = [count_path(path) for path, _ in paths] if sys.stderr.isatty() else [None]
    total = None if None in counts else sum(filter(None, counts))
    mail = ((found, spam) for path, spam in paths for found in read_path(path))
    labels: list[bool] = []

    def samples(messages: Iterable[tuple[bytes, bool]]) -> Iterator[Sample]:
        for raw, spam in progress(messages, "Scoring", total):
            labels.append(spam)
            yield Sample(raw, spam, context)

    method = f"The live model, version {version_of(model)}"
    if order:
        from hamgate.models.replay import replay as replay_samples  # This imports SciPy.

        ordered = samples(
            in_order((_key(found, order), excerpt(original_of(found.raw)), spam) for found, spam in mail)
        )
        probabilities = list(replay_samples(model, ordered, mistakes_only=mistakes_only, threshold=cut))
        method += f", learning from {'its mistakes' if mistakes_only else 'each message'} in order of {order}"
    else:
        unordered = samples((original_of(found.raw), spam) for found, spam in mail)
        probabilities = [model.probability(parse(sample.raw, context)) for sample in unordered]
    metrics = measure(labels, probabilities, cut)
    method += f", on {metrics.ham:,} ham and {metrics.spam:,} spam."
    thresholds = dict(settings.thresholds) | ({} if cut == settings.thresholds.tag else {"cut-off": cut})
    strongest = [(reason.description or reason.name, reason.weight) for reason in model.strongest(WEIGHTS)]
    return Report(method, labels, probabilities, metrics, thresholds, strongest)


def _key(found: Found, order: Order) -> tuple[float | str, bytes]:
    """Ties go by a hash. In the order given, all the ham would come first and give its label away."""
    tie = hashlib.blake2b(found.raw, digest_size=8).digest()
    if order is Order.NAME:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), os.path.basename(found.source)), tie
    return arrival_time(found.raw) or found.arrived or math.inf, tie
