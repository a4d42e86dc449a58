"""The kinds of value that settings take, each read from text as people type it.

Relative paths start at the config file's folder, which arrives as the validation context.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainValidator, ValidationInfo

from hamgate.daemon.config.cron import parse_schedule
from hamgate.daemon.core.addresses import ascii_domain

_OFF = ("off", "none", "no", "false", "never")
_ADDRESS = re.compile(r"(?:[^\s@<>,;*?:]+@)?\w[\w-]*+(?>\.\w[\w-]*+)*+")


class Section(BaseModel):
    """A group of settings. A field's docstring is its help in config.yaml."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True, defer_build=True)


def typed(default: object) -> Any:
    """A default written as it would be typed in config.yaml."""
    return default


@dataclass(frozen=True)
class Endpoint:
    """A TCP host and port, or with no port the path of a Unix socket."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        if self.port is None:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_local(self) -> bool:
        return self.port is None or bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", self.host))


@dataclass(frozen=True)
class Hop:
    """Where filtered mail goes on to."""

    protocol: Literal["smtp", "lmtp", "maildir"]
    endpoint: Endpoint
    """For a Maildir, `host` is its folder."""

    def __str__(self) -> str:
        if self.protocol == "maildir":
            return f"maildir:{self.endpoint.host}"
        return f"{self.protocol}:{'' if self.endpoint.port is None else '//'}{self.endpoint}"


def one_value(value: object) -> str:
    if isinstance(value, list | dict):
        raise ValueError("expected one value, not a list or a group (put it in quotes if it has brackets)")
    if value is None:
        raise ValueError("needs a value")
    return str(value).strip()


def is_off(value: object) -> bool:
    return value is None or one_value(value).lower() in _OFF


def file_path(value: object, info: ValidationInfo) -> Path:
    return Path(info.context or Path.cwd(), Path(one_value(value)).expanduser())


def _endpoint(value: object, info: ValidationInfo, default_port: int | None = None) -> Endpoint:
    text = one_value(value)
    if text.lower().startswith(("unix:", "/", "./")):
        return Endpoint(str(file_path(re.sub(r"(?i)^unix:(//)?", "", text), info)))
    try:
        url = urlsplit(f"//127.0.0.1:{text}" if text.isdecimal() else f"//{text}")
        port = default_port if url.port is None else url.port
        if url.hostname and port is not None and url.path in ("", "/") and url.username is None:
            return Endpoint(url.hostname, port)
    except ValueError:
        pass
    raise ValueError("expected HOST:PORT, [IPv6]:PORT or unix:PATH, with a port up to 65535")


def _hop(value: object, info: ValidationInfo) -> Hop | None:
    if value is None:
        return None
    scheme, _, rest = one_value(value).partition(":")
    match scheme.lower():
        case "maildir" if rest.strip():
            return Hop("maildir", Endpoint(str(file_path(rest.removeprefix("//"), info))))
        case "smtp" | "smtp+unix":
            return Hop("smtp", _endpoint(rest.removeprefix("//"), info, 25))
        case "lmtp" | "lmtp+unix":
            return Hop("lmtp", _endpoint(rest.removeprefix("//"), info, 24))
    if scheme.lower() != "unix" and rest.startswith("//"):
        raise ValueError("expected smtp://HOST:PORT, lmtp://HOST:PORT, lmtp:unix:PATH or maildir:PATH")
    return Hop("smtp", _endpoint(value, info))


def probability(value: object) -> float | None:
    """0.9, 0,9 or 90%; None for `off`."""
    if is_off(value):
        return None
    text = one_value(value).replace(",", ".")
    try:
        number = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise ValueError("a threshold is a probability from 0 to 1, such as 0.9, not a number of points")
    return number


def size_in_bytes(value: object) -> int:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]?)(?:i?b)?", one_value(value).lower())
    if not parts or not float(parts[1]):
        raise ValueError("expected a size, such as 50 MB")
    return int(float(parts[1]) * 1024 ** " kmg".index(parts[2] or " "))


def _schedule(value: object) -> str | None:
    if is_off(value):
        return None
    parse_schedule(one_value(value))
    return one_value(value)


def address_or_domain(value: object) -> str:
    """An address or a domain, in lower case and with the domain in ASCII.

    `Name <address>` and `mailto:address` mean the address; `@example.com` and `*@example.com` the domain.
    """
    text = one_value(value).lower()
    if text.endswith(">") and text.count("<") == 1:
        text = text[text.index("<") + 1 : -1].strip()
    text = text.removeprefix("mailto:").partition("?")[0] if text.startswith("mailto:") else text
    local, at, domain = re.sub(r"^\*?[@.]", "", text).rpartition("@")
    text = local + at + ascii_domain(domain)
    if len(text) > 320 or not _ADDRESS.fullmatch(text) or not text.isprintable():
        raise ValueError("expected an address or a domain, such as pal@example.org or example.org")
    return text


def _as_list(value: object) -> Any:
    if isinstance(value, str):
        return re.findall(r"[^\s,;]+", value)
    return [] if value is None else value


def _as_names(value: object) -> Any:
    return [value] if isinstance(value, str) else value or []


def _header_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("use printable ASCII only, since this goes into mail as it is")
    return text


FilePath = Annotated[Path, PlainValidator(file_path)]
Listen = Annotated[Endpoint | None, PlainValidator(lambda v, info: None if is_off(v) else _endpoint(v, info))]
NextHop = Annotated[Hop | None, PlainValidator(_hop)]
Probability = Annotated[float | None, PlainValidator(probability)]
Size = Annotated[int, PlainValidator(size_in_bytes)]
Schedule = Annotated[str | None, PlainValidator(_schedule)]
Pattern = Annotated[str, PlainValidator(address_or_domain)]
HeaderText = Annotated[str, AfterValidator(_header_text)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Listed = BeforeValidator(_as_list)
Patterns = Annotated[tuple[Pattern, ...], Listed]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
