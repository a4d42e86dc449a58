import pytest

from hamgate.daemon.actions import comparing, labels
from hamgate.daemon.policy.old_filter import old_verdict
from hamgate.features import parse
from tests.policy.office import ANN, arrive
from tests.support.messages import ham, spam
from tests.support.waiting import until

YES, NO = "X-Spam-Flag: YES\n", "X-Spam-Status: No, score=0.1 required=5.0 tests=BAYES_00\n"


@pytest.mark.parametrize(
    ("headers", "verdict"),
    [
        (YES, "spam"),
        (NO, "ham"),
        ("x-spam-status: yes,\n\tscore=9\n", "spam"),
        ("X-Spam: Yes\n", "spam"),
        ("X-Spamd-Result: default: False [1.20 / 15.00];\n\tTRUE_NAME(0.1)\n", "ham"),
        ("X-Spamd-Result: default: False [8.00 / 15.00]\nX-Rspamd-Action: add header\n", "spam"),
        ("X-Bogosity: Unsure, tests=bogofilter, spamicity=0.5\n", "ham"),
        ("X-Forefront-Antispam-Report: CIP:192.0.2.1;SCL:5;SFV:SPM\n", "spam"),
        (NO + "X-Spam: Yes\n", "spam"),
        (NO + "X-Spam-Status: Yes, score=9\n", "ham"),
        ("X-Spam-Status: not scanned\n", ""),
        ("", ""),
    ],
)
def test_the_old_filters_verdict_is_read(headers, verdict):
    assert old_verdict(parse(ham(headers=headers))) == verdict


def test_the_score_counts_each_message_once_and_follows_judgements(make_site, database):
    site = make_site(database=database)
    arrive(site, spam(headers=NO))  # It came before shadow mode.
    messages = [spam(headers=YES), ham(headers=NO), spam(headers=NO), ham(headers=YES), ham(), spam()]
    events = [arrive(site, raw, shadow=True) for raw in messages]
    site.store.history.record([events[2]._replace(recipient=ANN, action="deliver")])
    result = comparing.compare(site)
    assert (*result[:3], result.only_ours, result.only_old, result.undecided) == (1, 1, 2, 1, 1, 2)
    assert [one.event for one in result.disagreements] == [events[3], events[2]]
    assert comparing.compare(site, unmarked_is_ham=True)[:3] == (1, 2, 0)

    for event, is_spam in (events[2], False), (events[2], True), (events[3], False):
        assert comparing.judge(site, event.id, is_spam)
    result = comparing.compare(site)
    assert (result.ours, result.old, result.undecided) == ((0, 0), (1, 1), 0)
    assert labels.of_messages(site, [events[2].id])[events[2].id].spam


def test_shadow_mode_records_what_the_command_shows(make_daemon):
    daemon = make_daemon(shadow=True).start()
    assert [daemon.send(raw) for raw in (ham(headers=YES), ham(headers=NO))] == [250, 250]
    until(lambda: comparing.compare(daemon.installation).both_ham, "the history")
    [[event, _]] = comparing.compare(daemon.installation).disagreements
    [shown] = daemon.json("compare", "--ham", event.id)
    assert shown["mistakes"]["old"] == {"false_positives": 1, "misses": 0}
    assert event.id in daemon.run("compare").stdout
