"""A daemon with its console on, and a plain HTTP client for it."""

import html
import http.client
import json
import re
import time
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

import sqlalchemy as sa

from hamgate.daemon.actions import links
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.schema import metadata
from hamgate.daemon.web import access, notices
from tests.support.daemon import Daemon
from tests.support.messages import spam
from tests.support.waiting import free_port, until

_CHANGED_BY_PEOPLE = (
    "history", "held", "labels", "list_entries", "own_thresholds", "site_rules", "judgements", "models",
)  # fmt: skip


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def words(self):
        """What a reader sees of the page's main part."""
        main = self.text.partition("<main")[2].partition(">")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def cookie(self):
        return self.headers["Set-Cookie"].partition(";")[0]

    @property
    def csrf(self):
        return re.search('name="csrf" value="(\\w+)"', self.text)[1]

    @property
    def commands(self):
        """The values of the buttons that act on mail."""
        return re.findall('name="do" value="([^"]*)"', self.text)


class Console(Daemon):
    """Whatever the model thinks, mail is held only if it has GTUBE, or by a list."""

    def __init__(self, folder, hop, *, public=False, **settings):
        self.hop, self.web_port = hop, free_port()
        self.url = f"http://127.0.0.1:{self.web_port}"
        web = {"listen": self.web_port, "url": self.url if public is True else public or None}
        usual = {"next_hop": hop.url, "domains": ["example.com"], "thresholds": {"tag": 1, "quarantine": 1}}
        super().__init__(folder, **{**usual, "people": {"postfix": None}, "web": web, **settings})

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
        """Get a page with the admin's session, which a person's page ignores."""
        return self.request("GET", path, Cookie=self.session)

    def press(self, path, base="", **fields):
        """Send a form as the admin, or under a person's `base`. Return its notice, or the page that asks."""
        csrf = self.page(f"{base}/lists").csrf
        done = self.post(base + path, {"csrf": csrf, **fields}, Cookie=self.session)
        return notices.unpack(done.cookie.partition("=")[2], csrf) if done.status == 303 else done

    def personal(self, owner):
        return links.personal_path(self.installation, owner)

    def take(self, raw, to="bob@example.com", **options):
        """Send a message, and return its id once it is in the history."""
        history = self.installation.store.history
        before = history.search(limit=1)
        assert self.send(raw, to, **options) == 250
        return until(lambda: (newest := history.search(limit=1)) != before and newest)[0].id

    def hold(self, subject="An offer", to="bob@example.com", **options):
        [row] = self.installation.store.quarantine.find(self.take(spam(subject, **options), to))
        return row

    def hold_many(self, subjects, to):
        """Return all that recipient's held rows, newest first as the pages list them."""
        for subject in subjects:
            assert self.send(spam(subject), to) == 250
        history = self.installation.store.history
        until(lambda: len(history.search(owner=to, limit=None)) >= len(subjects))
        return self.held(owner=to)

    def states(self, rows):
        return [self.installation.store.quarantine.find(row.id)[0].state for row in rows]

    def state(self):
        """All that a request could change."""
        with self.installation.store.database.read() as connection:
            rows = {n: connection.execute(sa.select(metadata.tables[n])).all() for n in _CHANGED_BY_PEOPLE}
        return rows, self.config.read_bytes(), len(self.hop.messages)


def event(name, to="bob@example.com", **fields):
    """A row for the history, of mail that was delivered just now."""
    people = "ann@example.org", to, to, "ann@example.org"
    usual = Event(name, time.time(), *people, name, "", 0.1, "deliver", Cause(), "delivered", "", "0.0", 1)
    return usual._replace(**fields)
