"""A digest on a phone, in Chromium. `python -m benchmarks.digests --pictures` does this with real spam."""

from tests.bot.office import text_of
from tests.support.browser import PHONE, chromium, tab
from tests.support.messages import spam

MEASURE = """() => ({
  width: document.documentElement.scrollWidth,
  links: [...document.links].map(link => link.protocol),
  smallest: Math.min(...[...document.links].flatMap(link => [link.offsetWidth, link.offsetHeight])),
  first: document.links[0].offsetTop,
})"""


def test_a_long_digest_fits_a_phone_and_every_message_has_its_buttons(make_office):
    office = make_office(web={"url": "https://mail.example.com"}, bot={"language": "de"})
    for number in range(60):
        office.arrive(spam("W" * 300, author=f'"{"N" * 90}" <{"a" * 60}{number}@{"b" * 60}.example>'))
    html = text_of(office.digest(), "html")
    with chromium() as browser, tab(browser, viewport=PHONE) as page:
        page.set_content(html)
        found = page.evaluate(MEASURE)
    assert found["links"] == ["https:"] + ["mailto:"] * 3 * 60
    assert (found["width"], found["smallest"] >= 44, found["first"] < 100) == (PHONE["width"], True, True)
    assert page.requests_made == []
