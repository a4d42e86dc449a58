"""Read an IMAP account without changing it: folders are opened with EXAMINE and read with BODY.PEEK.

The password or token leaves this machine only over TLS, to a server whose certificate and name check out.
Every failure is a `SourceError`, and none of them shows the password.
"""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.sources.found import Found, SourceError, reading

FORM = "imaps://USER@HOST[:PORT][/FOLDER]"
_PORTS = {"imap": 143, "imaps": 993}
_TIMEOUT = 120
_BATCH_BYTES, _BATCH_MESSAGES = 8 << 20, 200
_SEARCH_MESSAGES = 20_000  # The answer is one line, and imaplib refuses a line of over 1 MB.
_MESSAGE_BYTES = 64 << 20  # The rest of a larger message is left on the server.


@dataclass(frozen=True)
class Account:
    """An IMAP location, as it is given to `hamgate import`."""

    scheme: str
    user: str
    server: Endpoint
    folder: str
    """With its sub-folders; empty for all."""

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url, allow_fragments=False)
            usual = _PORTS[parts.scheme]
            port = parts.port or usual
        except (ValueError, KeyError):
            raise SourceError(f"an IMAP location has the form {FORM}") from None
        if parts.password is not None:
            raise SourceError(
                "other users can see a password in the URL; leave it out, or use --password-file"
            )
        if not parts.username or not parts.hostname or parts.query:
            raise SourceError(f"an IMAP location has the form {FORM}")
        folder = unquote(parts.path).strip("/")
        return cls(parts.scheme, unquote(parts.username), Endpoint(parts.hostname, port), folder)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.user}@{self.server}"


class RemoteFolder(NamedTuple):
    """A folder that the server lists."""

    place: str
    name: str
    """With "/" between its parts."""
    flags: tuple[str, ...]
    on_server: str


class Position(NamedTuple):
    """A message in a folder. A UID means nothing once the validity changes (RFC 3501, 2.3.1.1)."""

    validity: int = 0
    uid: int = 0


class Connection:
    """A session with an IMAP server, after the login."""

    def __init__(self, account: Account, client: IMAPClient) -> None:
        self._account, self._client = account, client

    def folders(self) -> list[RemoteFolder]:
        found = []
        with _talking(self._account):
            for raw_flags, separator, on_server in self._client.list_folders():
                flags = tuple(flag.decode("latin-1").lower() for flag in raw_flags)
                name = on_server.replace(separator.decode("latin-1"), "/") if separator else on_server
                if not {"\\noselect", "\\nonexistent"} & set(flags) and self._wanted(name, on_server):
                    found.append(RemoteFolder(f"{self._account}/{name}", name, flags, on_server))
        if not found:
            raise SourceError(f"{self._account} has no folder {self._account.folder}".rstrip())
        return sorted(found)

    def waiting(self, folder: RemoteFolder, after: Position) -> list[Position]:
        """The messages past a position, oldest first, without those marked as deleted."""
        with _talking(folder.place):
            status = self._client.select_folder(folder.on_server, readonly=True)
            validity, count = status[b"UIDVALIDITY"], status[b"EXISTS"]
            last = after.uid if after.validity == validity else 0
            if not count:
                return []
            numbers = ",".join(map(str, [*range(_SEARCH_MESSAGES, count, _SEARCH_MESSAGES), "*"]))
            ends = sorted(uid for uid in self._client.search(numbers) if uid > last)
            windows = (f"UID {start + 1}:{end} UNDELETED" for start, end in pairwise([last, *ends]))
            return [
                Position(validity, uid) for window in windows for uid in sorted(self._client.search(window))
            ]

    def read(self, folder: RemoteFolder, messages: Sequence[Position]) -> Iterator[Found]:
        """Those of the messages that are still there. Finish one folder before starting on another."""
        with _talking(folder.place):
            validity = self._client.select_folder(folder.on_server, readonly=True)[b"UIDVALIDITY"]
            if any(message.validity != validity for message in messages):
                raise SourceError(f"{folder.place} was replaced while it was being read; run this again")
            for uids in self._batches([message.uid for message in messages]):
                fetched = self._client.fetch(uids, ["INTERNALDATE", f"BODY.PEEK[]<0.{_MESSAGE_BYTES}>"])
                for uid, data in sorted(fetched.items()):
                    if raw := data.get(b"BODY[]<0>") or data.get(b"BODY[]"):
                        arrived = data.get(b"INTERNALDATE")
                        yield Found(f"{folder.place};UID={uid}", raw, arrived and arrived.timestamp())

    def _batches(self, uids: list[int]) -> Iterator[list[int]]:
        """As many messages as are worth holding in memory at once."""
        for start in range(0, len(uids), _BATCH_MESSAGES):
            batch: list[int] = []
            room = _BATCH_BYTES
            for uid, data in self._client.fetch(
                uids[start : start + _BATCH_MESSAGES], ["RFC822.SIZE"]
            ).items():
                size = data.get(b"RFC822.SIZE", 0)
                if batch and size > room:
                    yield batch
                    batch, room = [], _BATCH_BYTES
                batch.append(uid)
                room -= size
            yield batch

    def _wanted(self, *spellings: str) -> bool:
        top = self._account.folder.casefold()
        return not top or any(f"{name.casefold()}/".startswith(f"{top}/") for name in spellings)


@contextmanager
def connect(
    account: Account, secret: str, ca_file: Path | None = None, *, oauth: bool = False
) -> Iterator[Connection]:
    """Log in with a password or, with `oauth`, an OAuth 2.0 access token.

    imaps:// is TLS throughout. imap:// needs STARTTLS, except to this machine without a `ca_file`.
    """
    with reading(str(ca_file)):
        context = ssl.create_default_context(cafile=ca_file)
    server, implicit = account.server, account.scheme == "imaps"
    with _talking(account):
        client = IMAPClient(server.host, server.port, ssl=implicit, ssl_context=context, timeout=_TIMEOUT)
    client.normalise_times = False
    with client:
        with _talking(account):
            if not implicit and (ca_file or not server.is_local):
                if not client.has_capability("STARTTLS"):
                    raise SourceError(f"{account} offers no TLS, so the password was not sent; try imaps://")
                client.starttls(context)
            if oauth:
                client.oauth2_login(account.user, secret)
            elif client.has_capability("AUTH=PLAIN"):  # LOGIN takes only ASCII.
                client.plain_login(account.user, secret)
            else:
                client.login(account.user, secret)
        yield Connection(account, client)


@contextmanager
def _talking(place: object) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        advice = "if it is your own, give it with --ca-file"
        raise SourceError(
            f"{place}: the certificate is refused ({error.verify_message}); {advice}"
        ) from error
    except LoginError as error:
        raise SourceError(f"{place}: the login was refused: {error}") from error
    except UnicodeError:
        raise SourceError(f"{place}: a name or the password has characters that cannot be sent") from None
    except (OSError, IMAPClientError) as error:
        raise SourceError(f"{place}: {getattr(error, 'strerror', None) or error}") from error
