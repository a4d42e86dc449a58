"""`hamgate move-store`."""

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_site
from hamgate.daemon.files import daemon_stopped
from hamgate.daemon.store.database import Database
from hamgate.daemon.store.transfer import copy_store


def move_store(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Move this node's SQLite store into the empty PostgreSQL database that `database` names."""
    site = open_site(config)
    settings = site.settings
    if not settings.database:
        fail(f"set `database: postgresql://...` in {site.config.path} first")
    if not settings.sqlite_file.exists():
        fail(f"there is no {settings.sqlite_file} to move")
    with daemon_stopped(settings.state_dir):
        source = Database.at(settings.sqlite_file)
        counts = copy_store(source, site.store.database)
        source.engine.dispose()
        kept = settings.sqlite_file.replace(settings.sqlite_file.with_suffix(".db.moved"))
        site.sync()
    if json:
        emit({"store": site.store.database.name, "kept": str(kept), "rows": counts})
    else:
        print(
            f"Moved {sum(counts.values())} rows to {site.store.database.name}. The old store is now {kept}."
        )
