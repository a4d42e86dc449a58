"""Slash commands from Slack and Mattermost."""

from aiohttp import web

from hamgate.daemon.site import Site


def routes(site: Site) -> list[web.RouteDef]:
    return []
