"""The JSON API, the metrics and the health check."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hamgate.daemon.cli.score import REASONS
from hamgate.daemon.web import access, api
from tests.support.daemon import split_stamp
from tests.support.messages import ham, spam
from tests.support.waiting import until


def test_scoring_agrees_with_the_command_and_stores_nothing(console):
    raw, before = ham(), console.state()
    [expected] = console.json("score", "-", "--explain", stdin=raw)
    found = console.api("POST", f"/score?reasons={REASONS}", raw).json
    assert (found["probability"], found["reasons"]) == (expected["probability"], expected["reasons"])
    assert console.api("POST", "/score", spam(body="A long line. " * 200_000) + spam()).status == 200
    assert console.api("POST", "/score", spam()).json["action"] == "quarantine"
    assert console.state() == before


def test_label_and_undo(console):
    labels = console.installation.store.labels
    good, bad = labels.counts()
    [first] = console.api("POST", "/labels?label=spam", ham("New to us")).json["labels"]
    name = console.take(ham("Seen before"))
    assert console.api("POST", f"/messages/{name}/label?label=ham").json == {"labels": [first + 1]}
    assert labels.counts() == (good + 1, bad + 1)
    assert console.api("DELETE", f"/labels/{first}").json == {"undone": 1}
    assert console.api("GET", "/status").json["spam_labels"] == bad


def test_the_quarantine(console):
    raw = spam("By the API")
    name, other = console.take(raw, "api@example.com"), console.hold(to="api@example.com")
    [row] = console.api("GET", "/quarantine?recipient=api@&limit=1&offset=1").json["messages"]
    assert (row["message"], row["shown_at"]) == (name, None)
    assert console.api("GET", "/messages?q=by+the+api").json["messages"][0]["outcome"] == "held"
    assert console.api("GET", f"/messages/{name}").json["reasons"][0]["name"] == "GTUBE"
    assert console.api("GET", f"/quarantine/{row['id']}/raw").body == raw
    assert console.api("POST", f"/quarantine/{row['id']}/shown").json["shown_at"]
    released = console.api("POST", f"/quarantine/{row['id']}/release?learn=false").json
    assert (released["state"], released["labels"]) == ("released", [])
    assert console.api("POST", f"/quarantine/{row['id']}/release").status == 409
    assert [split_stamp(got.data)[1] for got in console.hop.to("api@example.com")] == [raw]
    assert console.api("DELETE", f"/quarantine/{other.id}").json["state"] == "deleted"
    assert not console.held(owner="api@example.com")
    assert [row["id"] for row in console.api("GET", "/quarantine?state=deleted").json["messages"]] == [
        other.id
    ]
    assert console.api("POST", f"/quarantine/{other.id}/undelete").json["state"] == "held"
    assert console.api("POST", f"/quarantine/{other.id}/undelete").status == 400
    assert console.api("POST", f"/quarantine/{other.id}/release?to=heir@example.com").status == 200
    assert len(console.hop.to("heir@example.com")) == 1


def test_every_documented_field_is_there(console):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    found = console.api("GET", f"/messages/{console.hold().id}").json
    for name, value in (
        ("Event", found["events"][0]),
        ("Held row", found["held"][0]),
        ("Reason", found["reasons"][0]),
    ):
        [line] = re.findall(rf"(?m)^\| {name}.*", manual)
        assert set(re.findall(r"`(\w+)`", line)) <= set(value)


@pytest.mark.parametrize(
    ("call", "headers", "status", "words"),
    [
        ("POST /score", {}, 400, "body is empty"),
        ("POST /score", {"Content_Length": str(1 << 30)}, 413, "size"),
        ("POST /labels?label=junk", {}, 400, "label: Input should be 'spam' or 'ham'"),
        ("GET /quarantine?limit=0", {}, 400, "limit"),
        ("GET /quarantine?recipent=a", {}, 400, "recipent"),
        ("DELETE /labels/" + "9" * 30, {}, 400, "id"),
        ("DELETE /quarantine/nothing", {}, 404, "no held message"),
        ("GET /score", {}, 405, "Not Allowed"),
    ],
)
def test_errors_are_json_and_name_the_cause(console, call, headers, status, words):
    answer = console.api(*call.split(), **headers)
    assert (answer.status, words in answer.json["error"]) == (status, True)


def test_a_message_wrapped_in_json_is_not_scored_as_mail(console):
    assert console.api("POST", "/score", b'{"raw": "x"}', Content_Type="application/json").status == 400


def test_the_manual_lists_every_call():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    listed = set(re.findall(r"^\| `([A-Z]+) (/\S+)`", manual, re.M))
    assert listed == {(r.method, r.path.removeprefix(api.PREFIX).replace("{id}", "ID")) for r in api.routes()}


def scrape(console, **headers):
    families = text_string_to_metric_families(console.request("GET", "/metrics", **headers).text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_are_summed_over_workers(make_console):
    console = make_console(workers=2)
    for number in range(30):
        assert console.send((ham if number % 3 else spam)()) == 250
    found = until(lambda: (now := scrape(console))["hamgate_outcomes_total", "delivered"] == 20 and now)
    assert found["hamgate_verdicts_total", "quarantine"] == found["hamgate_held_messages",] == 10
    assert (found["hamgate_scoring_seconds_count",], found["hamgate_workers",]) == (30, 2)
    assert (
        console.request("GET", "/healthz").json.items() >= {"ok": True, "workers": 2, "store": True}.items()
    )
    assert console.request("GET", "/metrics", X_Forwarded_For="192.0.2.1").status == 401


def test_a_public_console_wants_the_metrics_token_even_while_the_store_fails(make_console):
    console = make_console(public=True)
    bearer = {"Authorization": f"Bearer {access.metrics_token(console.installation)}"}
    assert console.request("GET", "/metrics").status == 401
    assert console.request("GET", "/api/v1/status", **bearer).status == 401
    assert scrape(console, **bearer)["hamgate_store_up",] == 1
    assert console.page("/").status == 200
    with closing(sqlite3.connect(console.installation.settings.sqlite_file)) as connection:
        connection.executescript("DROP TABLE marks; DROP TABLE held")
    assert scrape(console, **bearer)["hamgate_store_up",] == 0
    assert console.request("GET", "/healthz").status == console.page("/").status == 503


def test_chat_commands_are_mounted_without_a_login(make_console):
    console = make_console(bot={"mattermost": {"token": "a long token", "users": ["u1"]}})
    form = {"token": "a long token", "user_id": "u1", "text": "help"}
    assert "release" in console.post("/chat/mattermost", form).json["text"]
