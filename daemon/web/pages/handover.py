"""Give the held mail and the lists of someone who has left to a colleague."""

from aiohttp import web

from hamgate.daemon.actions import people
from hamgate.daemon.core.text import counted
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    return request.render("handover")


def hand_over(request: PageRequest) -> web.Response:
    leaver, successor = request.text("leaver"), request.text("successor")
    if not request.is_confirmed:
        question = f"Hand the held mail and lists of {leaver} over to {successor}?"
        return request.ask(
            question, f"{successor} will be able to read and release all of that mail.", "Hand over"
        )
    done = people.hand_over(request.installation, leaver, successor)
    entries = f"{done.entries:,} list {'entry' if done.entries == 1 else 'entries'}"
    return request.back(
        Notice(f"Handed {counted(done.messages, 'held message')} and {entries} to {done.successor}.")
    )
