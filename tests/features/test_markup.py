from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features.markup import read_html

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("V<b>ia</b>g<!-- x -->ra", "Viagra"),
        ("<p>One</p><P>Two<br>three</p><td>a<td>b", "One\nTwo\nthree\na b"),
        ("<title>T</title><STYLE>p {}</style><script>if (a<b) c()</script>Text", "Text"),
        ('<img alt="a > b">Text', "Text"),
        ("1 < 2 &amp;&#x20;&lt;b&gt; &amp;lt; &#0000000065;", "1 < 2 & <b> &lt; A"),
        ("<!-->Text<!-- never closed", "Text"),
        ('<div style="DISPLAY: none">Pad<div>ding</div>more</div>Text', "Text"),
        ("<p hidden>Pad</p><span style='opacity:0'>ding</span>Text", "Text"),
        ('<td style="font-size:0">Pad<b style="font-size:14px">Text</b></td>', "Text"),
        ('<p style="overflow:hidden;opacity:0.9;font-size:10px;text-decoration:none">Text', "Text"),
        ('<img style="display:none">Text', "Text"),
    ],
)
def test_the_text_is_what_a_browser_shows(html, text):
    assert read_html(html).text == text


def test_links_keep_their_text():
    page = read_html("<a name=top>x</a><A HREF='http://a.example/'><b>bank</b>.example</a> after")
    assert page.links == [("http://a.example/", "bank.example")]


def test_text_at_any_depth_is_read():
    assert read_html("<div><b><table>" * 20_000 + "Deep").text == "Deep"


words = st.text("abé<>&\"'=-!", min_size=1, max_size=6).map(lambda word: (f" {escape(word)} ", [word]))
attributes = st.sampled_from(["", ' title="a>b"', " class='x' id=y", ' style="color:red"'])


def _element(name, attribute, hidden, children):
    inside = "".join(html for html, _ in children)
    shown = [] if hidden else [word for _, found in children for word in found]
    return f"<{name}{attribute}{' style=display:none' * hidden}>{inside}</{name}>", shown


pages = st.recursive(
    words | st.sampled_from(["<!-- <p>no -->", "<br>", "<style>b>i{}</style>"]).map(lambda html: (html, [])),
    lambda nodes: st.builds(
        _element,
        st.sampled_from(["div", "SPAN", "a"]),
        attributes,
        st.booleans(),
        st.lists(nodes, max_size=4),
    ),
)


@seeded
@given(st.lists(pages, max_size=4))
def test_every_shown_word_is_read_and_no_other(nodes):
    page = read_html("".join(html for html, _ in nodes))
    assert page.text.split() == [word for _, shown in nodes for word in shown]


SOUP = (
    "<|>|</|<a|<div| href=|\"|'|=|<!--|-->|<style|</style|<![|&#|&#x|9999999999|;| hidden|display:none|\0|x| "
)


@settings(seeded, max_examples=1500)
@given(st.lists(st.sampled_from(SOUP.split("|")), max_size=30).map("".join))
def test_tag_soup_keeps_the_text_before_it(soup):
    page = read_html("Start " + soup)
    assert page.text.startswith("Start")
    assert len(page.text) + page.hidden <= len(soup) + 6
