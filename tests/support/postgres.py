"""A PostgreSQL server in a scratch folder, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support import needs
from tests.support.waiting import free_port


class Postgres:
    def __init__(self):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = Path(needs.program("initdb", *folders)).parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder, self.port = tempfile.mkdtemp(prefix="hamgate-postgres-"), free_port()
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run(
            "initdb", "--auth=trust", "--username=hamgate", "--no-sync", "--encoding=UTF8", "--locale=C"
        )
        self.start()

    def _run(self, program, *arguments, check=True):
        command = [self._bin / program, "-D", f"{self.folder}/data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "-w", "-l", f"{self.folder}/log", "-o", options, "start")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop", check=False)

    def new_database(self, options=""):
        """Returns its URL."""
        server, name = f"postgresql://hamgate@127.0.0.1:{self.port}", f"site_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
