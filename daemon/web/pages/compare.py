"""Where hamgate and the site's earlier filter disagree, and who was right so far."""

from aiohttp import web

from hamgate.daemon.actions import comparing, messages
from hamgate.daemon.web import paging, wording
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    unmarked_is_ham = bool(request.text("unmarked_is_ham"))
    comparison = comparing.compare(request.installation, unmarked_is_ham=unmarked_is_ham)
    page = paging.of(request, comparison.disagreements)
    return request.render("compare", comparison=comparison, page=page, unmarked_is_ham=unmarked_is_ham)


def judge(request: PageRequest) -> web.Response:
    """The button's name says what the message really is, and its value is the message's id."""
    spam = "spam" in request.fields
    message = messages.find(request.installation, request.text("spam" if spam else "ham"))
    learned = comparing.judge(request.installation, message.id, spam)
    title = wording.title(message.summary, request.language)
    lesson = "The filter has learned from it." if learned else "Its text is gone, so it teaches nothing."
    return request.back(Notice(f"Counted {title} as {'spam' if spam else 'good mail'}. {lesson}"))
