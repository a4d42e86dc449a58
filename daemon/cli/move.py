"""`hamgate move-store`: move a site from SQLite to PostgreSQL."""

from hamgate.daemon.admin import backup
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit
from hamgate.daemon.config.loader import ConfigFile


def move_store(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Move this node's SQLite store into the empty PostgreSQL database that `database` names."""
    store, rows, kept = backup.move_store(ConfigFile(config))
    if json:
        emit({"store": store, "kept": str(kept), "rows": rows})
    else:
        print(f"Moved {sum(rows.values())} rows to {store}. The SQLite file is kept as {kept}.")
