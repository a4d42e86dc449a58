"""A daemon with its console on, and a plain HTTP client for it."""

import http.client
import json
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

import sqlalchemy as sa

from hamgate.daemon.actions import links
from hamgate.daemon.store.schema import metadata
from hamgate.daemon.web import access
from tests.support.daemon import Daemon
from tests.support.messages import spam
from tests.support.waiting import free_port, until


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def cookie(self):
        return self.headers["Set-Cookie"].partition(";")[0]

    @property
    def csrf(self):
        return re.search('name="csrf" value="(\\w+)"', self.text)[1]


class Console(Daemon):
    """Whatever the model thinks, mail is held only if it has GTUBE, or by a list."""

    def __init__(self, folder, hop, *, public=False, **settings):
        self.hop, self.web_port = hop, free_port()
        self.url = f"http://127.0.0.1:{self.web_port}"
        web = {"listen": self.web_port, "url": self.url if public else None}
        usual = {"next_hop": hop.url, "domains": ["example.com"], "thresholds": {"tag": 1, "quarantine": 1}}
        super().__init__(folder, **{**usual, "web": web, **settings})

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.web_port, timeout=60)
        try:
            connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, path, fields, **headers):
        kind = "application/x-www-form-urlencoded"
        return self.request("POST", path, urlencode(fields, doseq=True), Content_Type=kind, **headers)

    def api(self, method, path, body=None, **headers):
        bearer = f"Bearer {access.credential(self.installation)}"
        return self.request(method, f"/api/v1{path}", body, Authorization=bearer, **headers)

    @cached_property
    def session(self):
        return self.request("GET", access.sign_in_path(self.installation)).cookie

    def page(self, path):
        """As the admin."""
        return self.request("GET", path, Cookie=self.session)

    def press(self, path, **fields):
        """Send a form as the admin, and return the page that follows."""
        done = self.post(path, {"csrf": self.page("/").csrf, "back": "/", **fields}, Cookie=self.session)
        return self.request("GET", done.headers["Location"], Cookie=f"{self.session}; {done.cookie}")

    def personal(self, owner):
        return links.personal_path(self.installation, owner)

    def take(self, raw, to="bob@example.com", **options):
        """Send a message, and return its id once it is in the history."""
        history = self.installation.store.history
        before = history.search(limit=1)
        assert self.send(raw, to, **options) == 250
        return until(lambda: (newest := history.search(limit=1)) != before and newest)[0].id

    def hold(self, subject="An offer", to="bob@example.com"):
        [row] = self.installation.store.quarantine.find(self.take(spam(subject), to))
        return row

    def state(self):
        """All that a request could change. The daemon's own timers write to the tables that are left out."""
        tables = [
            t for t in metadata.sorted_tables if t.name not in ("marks", "alerts") and "turns" not in t.name
        ]
        with self.installation.store.database.read() as connection:
            rows = {table.name: connection.execute(sa.select(table)).all() for table in tables}
        return rows, self.config.read_bytes(), len(self.hop.messages)
