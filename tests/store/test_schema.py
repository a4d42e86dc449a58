import sqlite3
import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hamgate.daemon.store.database import StoreError
from hamgate.daemon.store.schema import metadata
from tests.support.daemon import HAMGATE


def test_the_migrations_build_the_declared_tables(make_daemon, database):
    with make_daemon(database=database).installation.store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_may_race_to_create_the_store(make_daemon, database):
    command = [*HAMGATE, "status", "--config", make_daemon(database=database).config]
    racers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]


def test_a_store_from_a_later_release_is_left_alone(make_daemon):
    daemon = make_daemon()
    daemon.installation.store.labels.counts()
    with sqlite3.connect(daemon.installation.settings.sqlite_file) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="from a newer hamgate"):
        make_daemon(state_dir=str(daemon.installation.settings.state_dir)).installation.store.labels.counts()
