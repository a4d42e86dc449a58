"""`hamgate train` and `hamgate model`."""

import typer

from hamgate.daemon.actions import models
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation, print_table, when

model = typer.Typer(help="List the models, and go back to an earlier one.")


def train(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Retrain now. The new model goes live only if it passes a trial on mail that it has not learned from."""
    installation = open_installation(config, existing=True)
    version = installation.retrain()
    if json:
        emit(
            {
                "promoted": version.status == "promoted",
                **version._asdict(),
                "store": installation.store.database.name,
            }
        )
    else:
        print(f"{installation.store.database.name} has {version.ham} ham and {version.spam} spam.")
        print(f"Model {version.id} is {version.status}. {version.reason}")


@model.command("list")
def list_(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Each refit, newest first, with why it was promoted or refused; then the starter."""
    installation = open_installation(config, existing=True)
    versions, live = models.versions(installation), models.live(installation)
    if json:
        for version in versions:
            emit({**version._asdict(), "live": version == live})
        emit({"id": 0, "status": "starter", "live": live is None})
        return
    rows = [(v.id, when(v.at), "live" if v == live else v.status, v.ham, v.spam, v.reason) for v in versions]
    starter = (0, "", "starter" if live else "live", "", "", "The starter model, which comes with hamgate.")
    print_table(["ID", "WHEN", "STATUS", "HAM", "SPAM", "REASON"], [*rows, starter])


@model.command()
def rollback(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Go back to the model before. Labels stay for the next refit; `labels undo` takes them back."""
    was, now = models.rollback(open_installation(config, existing=True))
    if json:
        emit({"rolled_back": was.id, "live": now.id if now else 0})
    else:
        print(f"Model {was.id} is rolled back; {f'model {now.id}' if now else 'the starter'} is live.")
