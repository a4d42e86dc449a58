"""Who may see and do what."""

import pytest

from hamgate.daemon.actions import links, tokens
from hamgate.daemon.web import access, api, pages
from tests.support.messages import ham, spam


def test_every_page_and_call_needs_a_credential(console):
    row = console.hold("Private subject")
    before = console.state()
    for route in [*pages.routes(), *api.routes()]:
        if route.path != "/sign-in":
            path = route.path.format(id=row.id, token="wrong")
            form = {"do": f"release {row.id}"}
            answer = (
                console.post(path, form) if route.method == "POST" else console.request(route.method, path)
            )
            assert answer.status in (401, 403), path
            assert "Private subject" not in answer.text
    assert console.state() == before


def test_no_get_changes_anything(console):
    row = console.hold()
    values = {"id": row.id, "token": console.personal(row.owner).removeprefix("/me/")}
    credentials = {
        "Cookie": console.session,
        "Authorization": f"Bearer {access.credential(console.installation)}",
    }
    query = (
        f"?csrf={console.page('/').csrf}&do=release+{row.id}&shown={row.id}&tag=0.1&kind=block&sender=a.org"
    )
    before = console.state()
    for route in [*pages.routes(), *api.routes()]:
        for method, tail in ("GET", ""), ("GET", query), ("HEAD", query):
            assert console.request(method, route.path.format(**values) + tail, **credentials).status < 500
    assert console.state() == before


def test_a_form_needs_its_token_and_our_own_origin(console):
    row = console.hold(to="forms@example.com")
    form, token = {"do": f"release {row.id}"}, {"csrf": console.page("/").csrf}
    for fields, headers in [
        (form, {}),
        (form | {"csrf": "é"}, {}),
        (form | {"csrf": console.request("GET", console.personal(row.owner)).csrf}, {}),
        (form | token, {"Origin": "http://127.0.0.1:1"}),
        (form | token, {"Origin": "null"}),
        (form | token, {"Sec_Fetch_Site": "same-site"}),
    ]:
        assert console.post("/act", fields, Cookie=console.session, **headers).status == 403
    assert not console.hop.to(row.owner)
    assert console.post("/act", form | token, Cookie=console.session, Origin=console.url).status == 303
    assert len(console.hop.to(row.owner)) == 1


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("LOCALHOST:1", 200),
        ("[::1]:1", 200),
        ("other.example", 421),
        ("127.0.0.1.example.net", 421),
        ("[", 421),
    ],
)
def test_only_our_own_host_names_are_answered(console, host, status):
    assert console.request("GET", "/sign-in", Host=host).status == status


def test_every_answer_has_the_strict_policy(console):
    for path in "/", "/nowhere", "/api/v1/nowhere", "/healthz", "/static/console.js":
        policy = console.page(path).headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )


@pytest.mark.parametrize(
    "back", ["//example.net", "/\\example.net", "https://example.net", "/\t/example.net"]
)
def test_signing_in_leads_only_to_our_own_pages(console, back):
    answer = console.post("/sign-in", {"credential": access.credential(console.installation), "back": back})
    assert answer.headers["Location"] == "/"
    assert "HttpOnly" in answer.headers["Set-Cookie"]


def test_a_token_is_good_for_one_purpose_and_for_a_time(console):
    installation, name = console.installation, console.session.partition("=")[0]
    for token in (
        tokens.issue(installation, "admin", links.PERSONAL, 60),
        access.issue(installation, "session", -1),
    ):
        assert console.request("GET", "/", Cookie=f"{name}={token}").status == 401
        assert console.request("GET", f"/sign-in/{token}").status == 401
    assert console.request("GET", access.sign_in_path(installation, -1)).status == 401
    for purpose, seconds in (links.PERSONAL, -1), ("reply", 60):
        assert (
            console.request(
                "GET", f"/me/{tokens.issue(installation, 'a@example.com', purpose, seconds)}"
            ).status
            == 403
        )
    assert console.page("/api/v1/status").status == 401
    assert console.post("/sign-in", {"credential": "wrong"}).status == 401


def test_one_person_cannot_see_or_act_on_anothers_mail(console):
    theirs = console.hold("Only for Vera", "vera@example.com")
    both = console.take(spam("For both"), ["vera@example.com", "max@example.com"])
    delivered = console.take(ham("Delivered to Max"), "max@example.com")
    [label] = console.api("POST", f"/messages/{theirs.id}/label?label=spam").json["labels"]
    shared_row = console.held(owner="vera@example.com")[0]
    mine = console.personal("max@example.com")
    for path in (
        "",
        "?q=vera",
        "?q=to:vera",
        f"?q={theirs.id}",
        f"/messages/{both}",
        "/lists?for=vera@example.com",
    ):
        answer = console.request("GET", mine + path)
        assert answer.status == 200 and "Only for Vera" not in answer.text and ">vera@" not in answer.text
    for name in theirs.id, theirs.message, shared_row.id, delivered:
        assert console.request("GET", f"{mine}/messages/{name}").status == 404

    before, csrf = console.state(), console.request("GET", mine).csrf
    names = [theirs.id, theirs.message, shared_row.id]
    for verb in "release", "delete", "undelete", "spam", "ham", "allow", "block":
        notice = console.press("/act", mine, do=verb, id=names, shown=names, confirmed=1)
        assert notice.problems and "Vera" not in str(notice)
    console.press("/act", mine, do=f"unlearn {label}")
    assert console.state() == before

    entry = {"csrf": csrf, "kind": "block", "sender": "Pest.Example", "for": "vera@example.com"}
    console.post(f"{mine}/lists", entry)
    assert console.installation.store.rules.snapshot()["lists"] == {
        "max@example.com": {"pest.example": "block"}
    }
    console.post(f"{mine}/act", {"csrf": csrf, "do": f"release {both}", "to": "elsewhere@example.net"})
    assert console.hop.messages[-1].to == ["max@example.com"]
    assert len(console.held(owner="vera@example.com")) == 2 and not console.held(owner="max@example.com")


def test_renewing_the_credential_ends_all_that_came_from_it(make_console):
    console = make_console()
    [old] = console.json("console")
    assert console.page("/").status == 200
    assert old["credential"] not in console.run("console", "--renew").stdout
    assert console.page("/").status == 401
    assert console.request("GET", old["link"].removeprefix(console.url)).status == 401
    assert console.request("GET", "/api/v1/status", Authorization=f"Bearer {old['credential']}").status == 401
    assert console.api("GET", "/status").status == 200
    assert old["credential"] not in console.log


def test_digests_link_only_to_an_address_that_people_can_reach(make_daemon):
    assert links.personal_link(make_daemon(web={"listen": 10028}).installation, "a@example.com") is None
    installation = make_daemon(web={"listen": 10028, "url": "HTTPS://Spam.example.com/"}).installation
    assert links.personal_link(installation, "a@example.com").startswith("https://spam.example.com/me/")
    wrong = make_daemon(web={"url": "https://example.com/spam"}).run("console", check=False)
    assert "with no path" in wrong.stderr
    assert "the console is off" in make_daemon().run("console", check=False).stderr
