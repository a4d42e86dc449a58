"""Slack and Mattermost, played by a local mock."""

import hashlib
import hmac
import itertools
import json
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest

from hamgate.daemon.bot import alerts, service
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store.history import Event
from tests.bot.office import ADMIN, BOB, read
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until

SECRET, TOKEN = "signing-secret", "command-token"
_triggers = itertools.count()


@pytest.fixture
def mock():
    """Takes webhooks. `posts` has the path and text of each; `statuses` are answered before any 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.posts += [(self.path, body["text"])] * (status == 200)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def call(port, name, body, headers=None):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/chat/{name}", body, headers or {})
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        return error.code
    assert answer["response_type"] == "ephemeral"
    return answer["text"]


def signed(text, user="U1", secret=SECRET, age=0, **fields):
    body = urlencode({"text": text, "user_id": user, "trigger_id": next(_triggers), **fields}).encode()
    stamp = str(int(time.time() - age))
    signature = hmac.new(secret.encode(), f"v0:{stamp}:".encode() + body, hashlib.sha256).hexdigest()
    return "slack", body, {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={signature}"}


def mattermost(text, user="m1", token=TOKEN):
    return "mattermost", urlencode({"text": text, "user_id": user, "token": token}).encode()


def test_slash_commands_and_alerts_in_a_daemon(make_office, mock, hop):
    port = free_port()
    office = make_office(web={"listen": f"127.0.0.1:{port}"})
    office.hold("<!channel> @all ``` [x](y)")
    daemon, before = office.daemon.start(), office.state()
    assert (call(port, *signed("list")), call(port, *mattermost("list", token=""))) == (404, 404)
    slack = {"signing_secret": SECRET, "users": ["U1"], "webhook": f"{mock.url}/slack"}
    daemon.configure(bot={"slack": slack, "mattermost": {"token": TOKEN, "users": ["m1"]}})
    listing = until(lambda: (text := call(port, *signed("list"))) != 404 and text)
    assert "[1] “&lt;!channel&gt; @all ''' [x](y)”" in listing
    assert call(port, *mattermost("list")).split("```")[::2] == ["", ""]

    assert call(port, *signed("delete 1", secret="another secret")) == 401
    assert call(port, *signed("delete 1", age=400)) == 401
    assert call(port, "slack", signed("delete 1")[1], signed("list")[2]) == 401
    assert call(port, *mattermost("delete 1", token="wrong é")) == 401
    assert call(port, *mattermost("x" * 70_000)) == 413
    assert "U2 added to bot.slack.users" in call(port, *signed("delete 1", "U2"))
    assert "for admins" in call(port, *mattermost("delete 1", ""))
    assert office.state()[:3] == before[:3]

    request = signed("block &lt;a@example.org&gt; and <http://example.net|example.net>")
    assert ("will be held" in call(port, *request), call(port, *request)) == (True, 409)
    assert office.installation.policy.entries("*") == {"a@example.org": "block", "example.net": "block"}
    assert "Released 1" in call(port, *mattermost("release 1"))
    assert len(hop.to(BOB)) == 1

    with office.store.database.write():  # the answer has to wait for the store
        assert "Working on it" in call(port, *signed("status", response_url=f"{mock.url}/late"))
    assert "Quarantine:" in until(lambda: mock.posts)[0][1]

    hop.stop()
    assert daemon.send(spam("Private matter")) == 451
    path, text = until(lambda: mock.posts[1:], "the alert")[0]
    assert (path, "next hop" in text, "Private" in text, BOB in text) == ("/slack", True, False, False)


def test_an_alert_can_be_sent_without_the_store(make_daemon, mock, hop):
    daemon = make_daemon(bot={"slack": {"webhook": f"{mock.url}/slack"}})
    alerts.send_at_once(ConfigFile(daemon.config).settings, "The store is gone.")
    [(path, text)], [mail] = mock.posts, hop.to(ADMIN)
    assert (path, "The store is gone." in text) == ("/slack", True)
    assert read(mail).get_content().strip() == "The store is gone."
    assert not (daemon.folder / "state").exists()


def test_an_alert_reaches_each_webhook_once_though_one_fails_at_first(
    make_office, mock, database, monkeypatch
):
    hooks = {name: {"webhook": f"{mock.url}/{name}"} for name in ("slack", "mattermost")}
    office = make_office(bot=hooks, database=database)
    office.store.alerts.add("model refused", "Model 2 was refused.")
    mock.statuses = [503]
    for _ in range(2):
        service.step(office.installation)
    assert [path for path, _ in mock.posts] == ["/mattermost"]
    later = time.time() + 60
    monkeypatch.setattr("time.time", lambda: later)
    for _ in range(2):
        service.step(office.installation)
    assert [path for path, text in mock.posts if "Model 2 was refused" in text] == ["/mattermost", "/slack"]


@pytest.mark.parametrize(
    ("good", "bad", "alerted"),
    [(160, 40, False), (160, 400, True), (20, 40, False), (1600, 400, False), (0, 10, False)],
    ids=["as usual", "a wave", "a quiet night", "a busy hour", "too few to tell"],
)
def test_a_jump_in_the_spam_rate(office, good, bad, alerted):
    def traffic(hours_ago, **actions):
        blank = Event(*[""] * 15)._replace(
            cause=Cause(), at=time.time() - hours_ago * 3600, probability=0.5, size=1
        )
        office.store.history.record([blank._replace(action=a) for a, n in actions.items() for _ in range(n)])

    for hours_ago in range(2, 8):
        traffic(hours_ago, deliver=100, quarantine=25)
    traffic(0, deliver=good, tag=bad)
    alerts.watch(office.installation)
    assert [alert.kind for alert in office.store.alerts.since(0)] == ["spam rate"] * alerted


def test_training_that_never_ran_is_stalled(office, monkeypatch):
    office.installation.learn([Lesson(ham(), False)])
    alerts.watch(office.installation)
    assert office.store.alerts.since(0) == []
    later = time.time() + 2 * 86400
    monkeypatch.setattr("time.time", lambda: later)
    alerts.watch(office.installation)
    assert [alert.kind for alert in office.store.alerts.since(0)] == ["training stalled"]
