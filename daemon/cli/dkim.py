"""`hamgate setup dkim`."""

from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, load_settings


def dkim(
    domains: Annotated[
        list[str] | None, typer.Argument(metavar="[DOMAIN]...", help="Default: all of `domains`.")
    ] = None,
    selector: Annotated[str | None, typer.Option(metavar="NAME", help="The key's name in DNS.")] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Copy this PEM key instead of making one.")
    ] = None,
    ed25519: Annotated[
        bool, typer.Option("--ed25519", help="Make an Ed25519 key, to sign beside an RSA key.")
    ] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Make a key for signing outgoing mail, and print the DNS record to publish."""
    from hamgate.daemon.admin.setup.dkim import set_up  # The other setup commands need no cryptography.

    settings = load_settings(config)
    for domain in domains or settings.domains or fail("name a domain, or set `domains` in the config"):
        for record in set_up(settings, domain, selector, use_ed25519=ed25519, source=key):
            if json:
                emit(record._asdict())
            else:
                print(f"; {'Stored a key in' if record.created else 'The key is in'} {record.key_file}.")
                print(f"; Publish this record, then run `hamgate doctor`.\n{record.zone_line}")
