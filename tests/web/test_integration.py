"""The console with real neighbours: Postfix, Dovecot, nginx, PostgreSQL, unbound and a service user."""

import os
import pwd
import re
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from hamgate.daemon.web import access
from tests.checks import keys
from tests.support import needs
from tests.support.browser import click, tab
from tests.support.daemon import HAMGATE
from tests.support.dovecot import dovecot
from tests.support.messages import ham, spam
from tests.support.nginx import certificate, nginx
from tests.support.postfix import Postfix
from tests.support.unbound import Unbound, txt
from tests.support.waiting import free_port, until
from tests.web.client import Console

AWKWARD = ".profile\n.\nGrüße"


def release(console, page, subject):
    page.goto(console.url + access.sign_in_path(console.installation))
    click(page, "Quarantine", "link")
    click(page.get_by_role("listitem").filter(has_text=subject), "Release")
    expect(page.locator(".notice")).to_contain_text(subject)


def test_a_release_goes_through_postfix_with_starttls(make_console, hop, page, tmp_path):
    with Postfix(hop.port) as postfix:
        public, key = certificate(tmp_path)
        console = make_console(
            next_hop=f"smtp://localhost:{(port := free_port())}",
            relay={"starttls": "required", "ca_file": public},
        )
        postfix.install(console, "--after-queue")
        [service] = re.findall(rf"(?m)^\S+:{port}", postfix.shell("postconf -M").stdout)
        options = ["security_level=encrypt", f"cert_file={public}", f"key_file={key}", "loglevel=1"]
        postfix.shell("postconf -P " + " ".join(f"{service}/inet/smtpd_tls_{option}" for option in options))
        postfix.shell("postconf -MX tlsmgr/unix; postconf -M 'tlsmgr/unix=tlsmgr unix - - n 1000? 1 tlsmgr'")
        postfix.start()
        assert postfix.send(raw := spam("Through Postfix", AWKWARD)) == 250
        until(console.held, "the message to be held")
        assert not hop.messages
        release(console, page, "Through Postfix")
        assert hop.wait_for("bob@example.com").data.endswith(raw)
        until(lambda: "TLS connection established" in postfix.log, "Postfix to log STARTTLS")
        assert not console.held()


def test_a_release_reaches_the_mailbox_by_lmtp(make_console, page):
    port = free_port()
    lmtp = f"protocols = imap lmtp\nservice lmtp {{\n inet_listener {{\n port = {port}\n }}\n}}\n"
    with dovecot(extra=lmtp) as server:
        console = make_console(next_hop=f"lmtp://127.0.0.1:{port}")
        console.take(raw := spam("By LMTP", AWKWARD))
        release(console, page, "By LMTP")
        with server.client("bob@example.com") as imap:
            imap.select_folder("INBOX")
            [message] = imap.fetch(imap.search(), ["RFC822"]).values()
        assert message[b"RFC822"].endswith(raw)


def test_the_pages_work_on_postgresql_behind_nginx_with_https(make_console, postgres, browser, tmp_path):
    url = f"https://localhost:{(port := free_port())}"
    console = make_console(public=url, database=postgres.new_database())
    [locations] = re.findall(
        r"(?s)location / \{.*?\}", (Path(__file__).parents[2] / "docs/console.md").read_text()
    )
    rows = console.hold_many([f"Für Müller {number}" for number in range(100)], "bob@example.com")
    with (
        nginx(tmp_path / "nginx", port, locations.replace("10028", str(console.web_port))),
        tab(browser, ignore_https_errors=True) as page,
    ):
        page.goto(console.json("console")[0]["link"])
        assert page.url == f"{url}/" and [cookie["secure"] for cookie in page.context.cookies()] == [True]
        for path in [
            "/?period=month", "/history?q=subject:MÜLLER", f"/messages/{rows[0].id}", "/campaigns", "/lists",
            "/rules?text={name: a, if: {subject: für*}, then: deliver}", "/thresholds?quarantine=off",
            "/models", "/compare", "/hand-over", "/quarantine?state=deleted", "/quarantine?page=2",
        ]:  # fmt: skip
            assert page.goto(url + path).status == 200, path
        page.get_by_label("Select all").check()
        page.goto(f"{url}/quarantine")
        page.get_by_label("Select all").check()
        click(page, "Delete selected")
        click(page, "Delete")
        click(page, "Undo")  # The cookie with these hundred ids has passed the proxy.
        expect(page.locator(".rows li")).to_have_count(50)
        page.goto(console.json("console", "--for", "bob@example.com")[0]["link"])
        click(page.locator(".rows li").first, "Release")
        expect(page.get_by_role("status")).to_contain_text(rows[0].subject)
        assert console.states(rows) == ["released"] + ["held"] * 99
        assert page.request.get(f"{url}/metrics").status == 401


@pytest.fixture
def open_folder():
    """Unlike tmp_path, this can be reached by any user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.mark.parametrize("owns_config", [True, False])
def test_the_service_user_applies_a_threshold_or_is_told_why_not(open_folder, hop, owns_config):
    """The user may read every file, so that it can run this Python, but may write only its own."""
    needs.root()
    user, reading = pwd.getpwnam("nobody"), "+dac_read_search"
    as_user = [needs.program("setpriv"), f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    (state := open_folder / "state").mkdir(0o700)
    with closing(Console(open_folder / "etc", hop, state_dir=str(state))) as console:
        for path in [state, console.folder, console.config] if owns_config else [state]:
            os.chown(path, user.pw_uid, user.pw_gid)
        console.start([*as_user, f"--inh-caps={reading}", f"--ambient-caps={reading}", *HAMGATE])
        assert psutil.Process(console.process.pid).uids().effective == user.pw_uid
        before, was = console.config.read_bytes(), repr(dict(console.installation.settings.thresholds))
        notice = console.press("/thresholds", was=was, tag=0, quarantine=0)
        if owns_config:
            assert not notice.problems and console.config.stat().st_uid == user.pw_uid
            until(lambda: console.send(ham()) == 250 and console.held(), "the workers to take it up")
        else:
            assert not notice.text and str(console.config) in notice.problems[0]
            assert console.config.read_bytes() == before


def test_allow_beside_a_message_lets_in_only_mail_that_dkim_and_dns_prove(make_console, hop, page, tmp_path):
    records = {name: txt(record) for name, record in keys.records("shop.example", "other.example").items()}
    with Unbound(tmp_path / "dns", records) as unbound:
        console = make_console(resolver=unbound.address, checks={"timeout": 30})

        def fate(signer, alter=b"offer"):
            raw = spam(author="news@shop.example")
            raw = keys.sign(raw, signer).replace(b"offer", alter) if signer else raw
            name = console.take(raw, sender="news@shop.example")
            return console.installation.store.history.get(name)[0].fate

        assert fate("shop.example") == "held"
        page.goto(console.url + console.personal("bob@example.com"))
        click(page, "Allow")
        expect(page.get_by_role("status")).to_contain_text("news@shop.example")
        until(lambda: fate("shop.example") == "delivered", "the workers to take up the entry")
        assert [fate(None), fate("other.example"), fate("shop.example", b"forgery")] == ["held"] * 3
        assert "rsa._domainkey.shop.example" in unbound.queries
