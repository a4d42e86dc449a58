"""Domain names as DNS and the settings spell them."""

from functools import lru_cache

from hamgate.daemon.config.settings import Settings


def ascii_domain(domain: str) -> str:
    """In lower case and without a final dot, with labels outside ASCII in punycode."""
    domain = domain.lower().removesuffix(".")
    return domain if domain.isascii() else _encoded(domain)


def is_own(domain: str, settings: Settings) -> bool:
    """Whether a domain in ASCII is one of the site's, or is under one."""
    return f".{domain}".endswith(_endings(settings.domains))


def server_names(settings: Settings) -> frozenset[str]:
    """The names under which the site's own servers write header fields."""
    return frozenset([settings.name.lower(), *settings.trusted_authserv])


@lru_cache(maxsize=4)
def _endings(domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f".{ascii_domain(domain)}" for domain in domains)


def _encoded(domain: str) -> str:
    import idna

    try:
        return idna.encode(domain[-255:], uts46=True).decode()
    except UnicodeError:
        return domain
