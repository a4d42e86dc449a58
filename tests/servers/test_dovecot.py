"""hamgate -> Dovecot by LMTP, set up by exactly what `hamgate setup dovecot` prints.

As root, Dovecot handles mail as `nobody`, who cannot reach hamgate's state.
"""

from contextlib import contextmanager

import pytest

from tests.support import dkim, needs
from tests.support.dovecot import dovecot
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until

BOB = "bob@example.com"
LMTP = """
protocols = imap lmtp
postmaster_address = postmaster@example.com
hostname = imap.example.com
protocol imap {
  mail_plugins = quota imap_quota
}
"""
OWN_SIEVE = {
    "2.3": """
plugin {
  sieve_before = {folder}/own/first.sieve
  sieve_plugins = sieve_extprograms
  sieve_pipe_bin_dir = {folder}/own
  imapsieve_mailbox1_name = Elsewhere
  imapsieve_mailbox1_before = file:{folder}/own/first.sieve
}""",
    "2.4": """
sieve_pipe_bin_dir = {folder}/own
sieve_script first {
  type = before
  path = {folder}/own/first.sieve
}""",
}
FIRST = 'require ["fileinto", "mailbox"];\nif header :is "Subject" "Minutes" { fileinto :create "Board"; }\n'


@pytest.fixture(params=["2.3", "2.4"])
def start(make_daemon, request):
    @contextmanager
    def started(own_sieve=False, **settings):
        needs.program("sievec")
        extra = LMTP + OWN_SIEVE[request.param] * own_sieve
        with dovecot(extra, {"own/first.sieve": FIRST}, request.param) as server:
            spamd = settings.pop("spamd", f"127.0.0.1:{free_port()}").format(folder=server.folder)
            hop = f"lmtp:unix:{server.folder}/run/lmtp"
            daemon = make_daemon(next_hop=hop, spamd={"listen": spamd}, **settings).start()
            [setup] = daemon.json("setup", "dovecot", "--dir", server.folder)
            for _ in range(2):
                server.shell(setup["text"])
            until(lambda: _has_junk(server, settings), "the reload")
            with server.client(BOB) as imap:
                yield daemon, imap, server, setup["back_out"]

    return started


def _has_junk(server, settings):
    with server.client("probe") as imap:
        return imap.folder_exists(settings.get("folders", {"junk": "Junk"})["junk"])


def contents(imap, folder):
    imap.select_folder(folder)
    return [item[b"BODY[]"] for item in imap.fetch(imap.search(), ["BODY.PEEK[]"]).values()]


def move_newest(imap, source, target):
    if not imap.folder_exists(target):
        imap.create_folder(target)
    imap.select_folder(source)
    imap.move(imap.search()[-1:], target)


def labels(daemon):
    return [(label.spam, label.reporter) for label in reversed(daemon.installation.store.labels.recent())]


def test_spam_goes_to_junk_and_moving_it_out_changes_the_next_verdict(start):
    def offer(number):
        body = (
            "Our winter sale is on: save 40% on lamps and rugs. Order at http://shop.example.net/sale today."
        )
        return ham(f"Winter sale, week {number}", body, "news@shop.example.net")

    with start(thresholds={"tag": 1, "quarantine": None}) as (daemon, imap, server, back_out):
        assert imap.has_capability("QUOTA"), "the site's own plugins must stay"
        signed = dkim.sign(ham(body=".profile\n..x"))
        forged = ham(headers="X-Spam-Flag: YES\n")
        assert [daemon.send(raw) for raw in (signed, forged, spam())] == [250] * 3
        assert dkim.verifies(contents(imap, "INBOX")[0])
        assert (len(contents(imap, "INBOX")), len(contents(imap, "Junk"))) == (2, 1)

        first, second = (daemon.json("score", "-", stdin=offer(n))[0]["probability"] for n in (1, 2))
        daemon.configure(thresholds={"tag": f"{min(first, second) * 0.99:.12f}", "quarantine": None})
        until(lambda: daemon.send(offer(2)) and b"week 2" in contents(imap, "Junk")[-1], "the new threshold")
        assert daemon.send(offer(1)) == 250
        move_newest(imap, "Junk", "INBOX")
        assert labels(daemon) == [(False, BOB)], server.log
        assert daemon.send(offer(2)) == 250
        assert b"week 2" in contents(imap, "INBOX")[-1]

        daemon.kill()
        move_newest(imap, "INBOX", "Junk")
        assert b"week 2" in contents(imap, "Junk")[-1], "a move must work without hamgate"
        until(lambda: "hamgate did not learn from a move" in server.log, "the complaint")

        assert not (server.folder / "hamgate/secret").stat().st_mode & 0o007
        server.shell(back_out)
        assert "hamgate" not in server.config.read_text() and not (server.folder / "hamgate").exists()


def test_the_sites_own_sieve_stays_and_deleting_junk_teaches_nothing(start):
    folders = {"junk": "Müll", "trash": ["Altpapier"]}
    options = {"thresholds": {"tag": 1, "quarantine": None}, "folders": folders}
    with start(**options, spamd="unix:{folder}/spamd", own_sieve=True) as (daemon, imap, server, _):
        assert daemon.send(ham("Minutes")) == 250 and len(contents(imap, "Board")) == 1
        for target in "Trash", "Deleted Items", "Altpapier", "Archive":
            assert labels(daemon) == []
            assert daemon.send(spam()) == 250
            move_newest(imap, "Müll", target)
            assert len(contents(imap, target)) == 1
        assert labels(daemon) == [(False, BOB)], server.log

        assert daemon.send(ham()) == 250
        move_newest(imap, "INBOX", "Projects")
        imap.append("Projects", ham())
        assert len(labels(daemon)) == 1
        move_newest(imap, "Projects", "Müll")
        imap.append("Müll", ham())
        assert labels(daemon)[1:] == [(True, BOB)] * 2
        assert "Error" not in server.log
