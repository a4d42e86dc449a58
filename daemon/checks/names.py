"""Which domains and host names are the site's own."""

from functools import lru_cache

from hamgate.daemon.config.settings import Settings


def is_own(domain: str, settings: Settings) -> bool:
    """Whether a domain in ASCII is one of the site's, or is under one."""
    return f".{domain}".endswith(_endings(settings.domains))


def server_names(settings: Settings) -> frozenset[str]:
    """The names under which the site's own servers write header fields."""
    return frozenset([settings.name.lower(), *settings.trusted_authserv])


@lru_cache(maxsize=4)
def _endings(domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f".{domain}" for domain in domains)
