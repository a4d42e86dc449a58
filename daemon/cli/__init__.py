"""The `hamgate` command. Only the module of the command that is asked for is imported."""

import gc
import os
import sys
from importlib import import_module

COMMANDS = {
    "serve": "serve:serve",
    "demo": "demo:demo",
    "score": "score:score",
    "features": "score:features",
    "learn": "learn:learn",
    "import": "importing:import_",
    "labels": "learn:labels",
    "train": "model:train",
    "model": "model:model",
    "evaluate": "evaluate:evaluate",
    "quarantine": "quarantine:quarantine",
    "history": "history:history",
    "why": "history:why",
    "policy": "policy:policy",
    "rules": "rules:rules",
    "import-rules": "rules:import_rules",
    "people": "people:people",
    "compare": "compare:compare",
    "chat": "chat:chat",
    "digest": "chat:digest",
    "console": "console:console",
    "status": "status:status",
    "doctor": "doctor:doctor",
    "setup": "setup:setup",
    "config": "config:config",
    "backup": "data:backup",
    "restore": "data:restore",
    "erase": "data:erase",
    "move-store": "move:move_store",
}


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and our vectors are short
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would look through every installed package
    gc.disable()  # importing makes many objects and no garbage
    import typer

    import hamgate
    from hamgate.daemon.core.errors import HamgateError
    from hamgate.daemon.core.text import many_lines

    if sys.argv[1:] == ["--version"]:
        return print(f"hamgate {hamgate.__version__}")
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(help="A spam-filtering SMTP proxy that learns from your mail.")(lambda: None)
    for name in [name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS:
        module, _, attribute = COMMANDS[name].partition(":")
        command = getattr(import_module(f"{__name__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command(name)(command)
    gc.freeze()
    gc.enable()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        return app(prog_name="hamgate")  # type: ignore[no-any-return]
    except HamgateError as error:
        sys.exit(f"hamgate: {many_lines(str(error))}")
    except OSError as error:
        sys.exit(f"hamgate: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
