"""`hamgate compare`: where hamgate and the old filter disagree in shadow mode, and who was right."""

import time
from typing import Annotated

import typer

from hamgate.daemon.actions import comparing
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation, print_table, when
from hamgate.daemon.core.text import counted, percent

_TRUTH = {True: "spam", False: "good", None: "?"}


def compare(
    spam: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Say that this message is spam.")
    ] = None,
    ham: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Say that this message is good.")
    ] = None,
    days: Annotated[float | None, typer.Option(min=0, help="Only the last so many days.")] = None,
    unmarked_is_ham: Annotated[
        bool, typer.Option("--unmarked-is-ham", help="The old filter marks only spam, as Rspamd does.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="List only the newest so many disagreements.")] = 50,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Compare hamgate with the old filter, on the mail that came in shadow mode."""
    installation = open_installation(config, existing=True)
    for names, is_spam in (spam, True), (ham, False):
        for name in names or []:
            comparing.judge(installation, name, is_spam)
    result = comparing.compare(
        installation, 0 if days is None else time.time() - days * 86400, unmarked_is_ham
    )
    if json:
        counts = ("both_spam", "both_ham", "only_ours", "only_old", "unmarked", "undecided")
        emit(
            {
                **{name: getattr(result, name) for name in counts},
                "mistakes": {"hamgate": result.ours._asdict(), "old": result.old._asdict()},
                "disagreements": [
                    {**record_of(one.event), "spam": one.spam} for one in result.disagreements[:limit]
                ],
            }
        )
    else:
        _print(result, limit)


def _print(result: comparing.Comparison, limit: int) -> None:
    if compared := result.both_spam + result.both_ham + len(result.disagreements):
        print(
            f"Of {counted(compared)}, both flagged {result.both_spam:,} and both passed {result.both_ham:,}."
        )
        print(f"Only hamgate flagged {result.only_ours:,}, and only the old filter {result.only_old:,}.")
    elif not result.unmarked:
        print("There is nothing to compare yet. Set `shadow: true`, with hamgate behind the old filter.")
    if result.unmarked:
        print(
            f"Left out: {counted(result.unmarked)} without the old filter's verdict (see --unmarked-is-ham)."
        )
    if not result.disagreements:
        return
    for name, mistakes in ("hamgate", result.ours), ("The old filter", result.old):
        print(f"{name} flagged {mistakes.false_positives:,} good and missed {mistakes.misses:,} spam.")
    if result.undecided:
        print(f"Still to judge: {result.undecided:,}. Use --spam ID or --ham ID.")
    rows = [
        (e.id, when(e.at), percent(e.probability), "hamgate" if one.we_flagged else "old", _TRUTH[one.spam],
         e.from_address or e.sender, e.subject)
        for one in result.disagreements[:limit]
        for e in [one.event]
    ]  # fmt: skip
    print()
    print_table(["ID", "WHEN", "SPAM", "FLAGGED BY", "REALLY", "FROM", "SUBJECT"], rows)
    if (more := len(result.disagreements) - limit) > 0:
        print(f"There are {more:,} more; raise --limit to see them.")
