"""`hamgate console`: print the ways into the console and the API."""

from typing import Annotated

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation


def console(
    renew: Annotated[
        bool, typer.Option("--renew", help="Make a new credential, and end all sessions.")
    ] = False,
    person: Annotated[
        str, typer.Option("--for", metavar="ADDRESS", help="Link to a person's own page.")
    ] = "",
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Print a link that signs you in to the console, and the credential for the API."""
    from hamgate.daemon.actions import links, people
    from hamgate.daemon.web import access

    installation = open_installation(config, existing=True)
    if not (listen := installation.settings.web.listen):
        fail("the console is off: set web.listen, such as 127.0.0.1:10028")
    if not (address := links.address(installation.settings)):
        fail(f"the console is on {listen}: set web.url to the address of the proxy in front of it")
    if renew:
        access.renew(installation)
    if person:
        mailbox = installation.policy.owner(people.checked_address(person))
        if not (
            owner := people.person_of(installation, mailbox) if installation.settings.domains else mailbox
        ):
            fail(f"{person} is not one person's own mailbox at one of `domains`, so it has no page")
        link = address + links.personal_path(installation, owner)
        return emit({"owner": owner, "link": link}) if json else print(link)
    link, credential = address + access.sign_in_path(installation), access.credential(installation)
    metrics = access.metrics_token(installation)
    if json:
        return emit({"url": address, "link": link, "credential": credential, "metrics_token": metrics})
    print(f"Open this link within {access.LINK_SECONDS // 60} minutes to sign in:\n\n  {link}\n")
    print(f"Console        {address}\nCredential     {credential}\nMetrics token  {metrics}")
    if listen.is_local and not installation.settings.web.url:
        print(
            f"\nFrom another machine, first run: ssh -L {listen.port}:{listen} {installation.settings.name}"
        )
    return None
