"""The settings that say who owns an address: `aliases`, and the `people` group."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo

from hamgate.daemon.config.values import Listed, Pattern, Section, file_path, is_off, typed


def checked_scope(name: str) -> str:
    """Refuse a bare name, which would be taken for a domain and never match."""
    if "@" not in name and "." not in name and name != "localhost":
        raise ValueError(f"name a person by their whole address, such as {name}@example.com, or a domain")
    return name


def _owned_by_addresses(aliases: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    for alias, owners in aliases.items():
        domains = [owner for owner in owners if "@" not in owner]
        if domains and ("@" in alias or len(owners) > 1):
            raise ValueError(f"{alias} must belong to an address, not to {domains[0]}")
    return {alias: tuple(dict.fromkeys(owners)) for alias, owners in aliases.items()}


def _postfix(value: object, info: ValidationInfo) -> Path | Literal["auto"] | None:
    if is_off(value):
        return None
    return "auto" if str(value).lower() == "auto" else file_path(value, info)


Scope = Annotated[Pattern, AfterValidator(checked_scope)]
Owners = Annotated[tuple[Pattern, ...], Field(min_length=1), Listed]
Aliases = Annotated[dict[Pattern, Owners], AfterValidator(_owned_by_addresses)]


class PeopleSettings(Section):
    """Where to learn who reads the mail for each address."""

    postfix: Annotated[Path | Literal["auto"] | None, PlainValidator(_postfix)] = typed("auto")
    """The folder of Postfix's main.cf, whose alias maps are read with postmap. auto is this machine's
    Postfix, if it has one. With null, every address that is not in `aliases` counts as one person's."""
