"""`hamgate move-store`."""

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.core.files import daemon_stopped
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.transfer import copy_store


def move_store(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Move this node's SQLite store into the empty PostgreSQL database that `database` names."""
    installation = open_installation(config)
    settings = installation.settings
    if not settings.database:
        fail(f"set `database: postgresql://...` in {installation.config.path} first")
    if not settings.sqlite_file.exists():
        fail(f"there is no {settings.sqlite_file} to move")
    with daemon_stopped(settings.state_dir):
        source = Database.at(settings.sqlite_file)
        counts = copy_store(source, installation.store.database)
        source.engine.dispose()
        kept = settings.sqlite_file.replace(settings.sqlite_file.with_suffix(".db.moved"))
        installation.sync()
    if json:
        emit({"store": installation.store.database.name, "kept": str(kept), "rows": counts})
    else:
        print(
            f"Moved {sum(counts.values())} rows to {installation.store.database.name}. "
            f"The old store is now {kept}."
        )
