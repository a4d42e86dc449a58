"""`hamgate demo`: run the tour on a scratch daemon, then leave its console open."""

import random
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

LINK_SECONDS = 86400


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's. Default: any free one.")] = 0,
    stay: Annotated[bool, typer.Option("--stay/--exit", help="Keep running after the tour.")] = True,
) -> None:
    """See tagging, the quarantine, the bot and the console, on made-up mail in a scratch folder."""
    from hamgate.daemon.actions import links
    from hamgate.daemon.cli.chat import chat
    from hamgate.daemon.demo import past, scratch, tour
    from hamgate.daemon.web import access

    for number in signal.SIGTERM, signal.SIGHUP:  # so that the daemon and the folder go too
        signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    chance = random.Random(1)
    with suppress(KeyboardInterrupt), scratch.scratch_site(port) as installation:
        print(f"This demo lives in {installation.config.path.parent}, which is removed when it ends.\n")
        print(f"1. It learns from {past.LESSONS} made-up messages, and judges a made-up week of mail.")
        past.teach(installation, chance)
        past.live_a_week(installation, chance)
        with scratch.daemon(installation) as daemon:
            tour.filter_mail(installation, chance)
            tour.talk_to_bot(installation)
            if not stay:
                return
            link = f"{links.address(installation.settings)}{access.sign_in_path(installation, LINK_SECONDS)}"
            print(
                f"\n5. Open the console:\n\n   {link}\n\n"
                f"   Delivered mail is in {installation.settings.hop}.\n"
            )
            if sys.stdin.isatty() and sys.stdout.isatty():
                print("Here you can talk to the bot as Ann: try `list`, then `why 1`. Leaving ends the demo.")
                chat(person=scratch.ANN, config=installation.config.path)
            else:
                print("Ctrl-C ends the demo.")
                daemon.wait()
