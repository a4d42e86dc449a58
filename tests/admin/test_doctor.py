"""`hamgate doctor`: each fault is made, and must be named with advice."""

import sqlite3
import time

import pytest

from hamgate.daemon.admin.doctor import examine
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.store import schema_learning
from tests.support.hop import Hop
from tests.support.messages import ham, spam
from tests.support.postfix import Postfix
from tests.support.waiting import free_port


def troubles(daemon, front=None):
    daemon.installation.config.reload()
    found = [
        finding
        for finding in examine(daemon.installation.config, front, send_probe=False)
        if finding.level != "ok"
    ]
    assert all(finding.advice for finding in found)
    return {
        finding.check: f"{finding.level}: {finding.text}" for finding in found if finding.check != "sqlite"
    }


def test_a_healthy_site_passes_and_an_ageing_one_is_told(make_daemon):
    daemon = make_daemon(spamd={"listen": free_port()}, thresholds={"tag": 1, "quarantine": 1}).start()
    installation = daemon.installation
    assert troubles(daemon).keys() == {"model", "labels"}
    installation.learn([Lesson(ham(f"Number {number}"), bool(number % 2)) for number in range(20)])
    fields = {"reason": "", "features": "full", "last_label": 20, "ham": 10, "spam": 10, "figures": {}}
    installation.store.models.add(installation.screener.model.to_bytes(), {}, **fields)
    assert troubles(daemon) == {}

    with installation.store.database.write() as connection:
        for table in schema_learning.models, schema_learning.labels:
            connection.execute(table.update().values(at=time.time() - 45.5 * 86400))
    assert daemon.send(spam()) == 250
    found = troubles(daemon)
    assert "45 days" in found["model"] and "45 days" in found["labels"] and "nobody" in found["quarantine"]
    daemon.run("quarantine", "list")
    assert "quarantine" not in troubles(daemon)


def test_a_dead_next_hop_fails_the_command_and_no_state_is_made(make_daemon, hop):
    hop.stop()
    done = (daemon := make_daemon()).run("doctor", check=False)
    assert done.returncode == 1 and "Connection refused" in done.stdout and "hamgate serve" in done.stdout
    assert not (daemon.folder / "state").exists()


def test_a_next_hop_that_is_ourselves_under_another_name(make_daemon):
    port = free_port()
    daemon = make_daemon(listen=f"127.0.0.1:{port}", next_hop=f"smtp://localhost:{port}").start()
    assert troubles(daemon)["loop"] == "problem: The next hop is this hamgate."


@pytest.mark.parametrize(
    ("in_front", "behind", "expected"),
    [
        (("SIZE 1000", "SMTPUTF8"), ("SIZE 9000", "SMTPUTF8"), {}),
        (("SIZE 1000",), (), {}),
        (("SIZE 1000", "SMTPUTF8"), ("SIZE 1000",), {"size": "problem", "smtputf8": "problem"}),
        (("SIZE 999000000",), (), {"size": "problem"}),
        (None, ("SIZE 1000",), {"size": "warning", "smtputf8": "warning"}),
    ],
)
def test_size_and_smtputf8_mismatches(make_daemon, hop, in_front, behind, expected):
    hop.extensions, front = behind, Hop(extensions=in_front or ())
    found = troubles(make_daemon(), in_front and Endpoint("127.0.0.1", front.port))
    front.stop()
    assert {name: found[name].partition(":")[0] for name in ("size", "smtputf8") if name in found} == expected


def test_mistakes_in_postfix_are_found_from_its_files(make_daemon, hop, monkeypatch):
    hop.extensions = ("SIZE 1000",)
    daemon = make_daemon(thresholds={"tag": 0.9, "quarantine": None, "reject": 1})
    with Postfix(hop.port) as postfix:
        postfix.shell(f"postconf -M '127.0.0.1:{hop.port}/inet=127.0.0.1:{hop.port} inet n - n - - smtpd'")
        postfix.shell(f"postconf -e content_filter=smtp:[127.0.0.1]:{daemon.port}")
        postfix.shell("true")
        monkeypatch.setenv("MAIL_CONFIG", postfix.env["MAIL_CONFIG"])
        found = troubles(daemon)
    assert all(found[name].startswith("problem") for name in ("loop", "size", "smtputf8"))
    assert {"bounces", "outgoing"} <= found.keys()


def test_permissions_and_a_damaged_store(make_daemon):
    daemon = make_daemon()
    state = daemon.installation.settings.state_dir
    daemon.config.chmod(0o644)
    assert "permissions" not in troubles(daemon)
    state.chmod(0o755)
    assert "Other users can enter" in troubles(daemon)["permissions"]
    daemon.configure(bot={"mattermost": {"token": "0123456789"}})
    assert "read the secrets" in troubles(daemon)["permissions"]
    (spoilt := make_daemon()).installation.settings.sqlite_file.write_bytes(b"ruined" * 1000)
    assert troubles(spoilt)["store"].startswith("problem")


@pytest.mark.parametrize(
    ("version", "warns"), [((3, 40, 1), True), ((3, 44, 6), False), ((3, 50, 6), True), ((3, 51, 3), False)]
)
def test_sqlite_versions_with_the_log_bug(make_daemon, monkeypatch, version, warns):
    config = make_daemon().installation.config
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert any(finding.check == "sqlite" for finding in examine(config, send_probe=False)) == warns


def test_a_probe_that_is_held_is_followed_out_and_leaves_nothing_behind(make_daemon, hop):
    daemon = make_daemon(thresholds={"tag": 0, "quarantine": 0}).start()
    findings = daemon.json("doctor", "--front", f"127.0.0.1:{daemon.port}")
    assert [finding["level"] for finding in findings if finding["check"] == "probe"] == ["ok"]
    assert [message.to for message in hop.messages] == [["hamgate-probe@example.com"]]
    assert not daemon.held() and daemon.installation.store.labels.counts() == (0, 0)
