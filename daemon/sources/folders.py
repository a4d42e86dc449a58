"""What a mail folder's name says about the mail in it, and what a move between folders says.

Names match in any letter case, with "/" or "." between their parts, and with or without a leading
"INBOX" or "[Gmail]". A wrong label costs more than a missing one, so a name that could mean either,
such as "Lists/Spam" or "Junk/Not spam", gives none.
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import Protocol, Self

Parts = tuple[str, ...]


class Kind(StrEnum):
    """What a folder is for."""

    JUNK = "junk"
    HAM = "ham"
    SENT = "sent"
    TRASH = "trash"
    INBOX = "inbox"
    DRAFTS = "drafts"
    DOUBTFUL = "doubtful"
    OTHER = "other"


# As mail programs and large providers name them.
_USUAL = {
    Kind.JUNK: """junk, spam, junk e-mail, junk mail, bulk, bulk mail, spamverdacht, unerwünscht,
        courrier indésirable, indésirables, pourriel, pourriels, correo no deseado, no deseado,
        posta indesiderata, indesiderata, lixo eletrônico, lixo eletrónico, e-mail de lixo,
        ongewenste e-mail, ongewenst, reclame, skräppost, uønsket e-mail, uønsket post, søppelpost,
        roskaposti, wiadomości-śmieci, niechciane, nevyžádaná pošta, levélszemét, gereksiz e-posta,
        önemsiz, спам, нежелательная почта, 垃圾邮件, 垃圾郵件, 迷惑メール, 스팸, 스팸함, 정크 메일""",
    Kind.SENT: """sent, sent items, sent messages, sent mail, gesendet, gesendete elemente,
        gesendete objekte, envoyés, éléments envoyés, messages envoyés, enviados, elementos enviados,
        posta inviata, inviata, inviati, itens enviados, enviadas, verzonden, verzonden items, skickat,
        sendt, sendte elementer, lähetetyt, wysłane, elementy wysłane, odeslaná pošta, odeslané,
        elküldött elemek, gönderilmiş öğeler, отправленные, надіслані, 已发送, 已发送邮件, 寄件備份,
        送信済み, 送信済みアイテム, 送信済みメール, 보낸 편지함""",
    Kind.HAM: """archive, archives, archived, ham, not spam, not junk, archiv, archiviert, archivés,
        archivo, archivados, archivio, archiviati, arquivo, arquivo morto, arquivados, archief, arkiv,
        arkisto, archiwum, archívum, arşiv, архив, архів, 存档, 归档, 封存, アーカイブ, 보관""",
    Kind.TRASH: """trash, bin, deleted, deleted items, deleted messages, recycle bin, wastebasket,
        expunged, papierkorb, gelöscht, gelöschte elemente, gelöschte objekte, corbeille,
        éléments supprimés, papelera, elementos eliminados, cestino, posta eliminata, lixeira, lixo,
        itens excluídos, itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg,
        papperskorgen, borttaget, papirkurv, slettet post, slettede elementer, roskakori, poistetut,
        kosz, elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu,
        silinmiş öğeler, корзина, удаленные, удалённые, кошик, видалені, 已删除, 已删除邮件, 废纸篓,
        垃圾桶, 刪除的郵件, ゴミ箱, ごみ箱, 削除済みアイテム, 휴지통, 지운 편지함""",
    Kind.DRAFTS: """drafts, draft, templates, outbox, unsent messages, entwürfe, brouillons, borradores,
        bozze, rascunhos, concepten, utkast, kladder, luonnokset, robocze, koncepty, черновики, 草稿,
        草稿箱, 下書き, 임시 보관함""",
    Kind.INBOX: """inbox, posteingang, boîte de réception, bandeja de entrada, posta in arrivo,
        caixa de entrada, postvak in, входящие, 收件箱, 受信トレイ""",
}
# RFC 6154. \All and \Flagged are views of other folders.
_SPECIAL_USE = {
    "\\trash": Kind.TRASH,
    "\\junk": Kind.JUNK,
    "\\drafts": Kind.DRAFTS,
    "\\all": Kind.DOUBTFUL,
    "\\flagged": Kind.DOUBTFUL,
    "\\sent": Kind.SENT,
    "\\archive": Kind.HAM,
}
_ROOTS = ("inbox", "[gmail]", "[googlemail]")
_DATED = re.compile(r"(sentmail|sent|archives?)(?:[a-z]{3})?\d{4,6}")  # "sent-mail-jan-2024", "Archive 2023"
_COPY_NUMBER = re.compile(r"[!(]?\d{1,2}\)?$")  # "Sent-1", "Sent!1", "Sent (2)"


class Configured(Protocol):
    """The `folders` section of the settings."""

    @property
    def junk(self) -> Iterable[str]: ...
    @property
    def ham(self) -> Iterable[str]: ...
    @property
    def trash(self) -> Iterable[str]: ...


class FolderNames:
    """A site's own names come first, then the server's special-use flags, then the usual names."""

    def __init__(self, junk: Iterable[str] = (), ham: Iterable[str] = (), trash: Iterable[str] = ()) -> None:
        given = {Kind.HAM: ham, Kind.JUNK: junk, Kind.TRASH: trash}
        self._own = {_parts(name): kind for kind, names in given.items() for name in names}
        usual = {_parts(name): kind for kind, names in _USUAL.items() for name in names.split(",")}
        self._known = usual | self._own

    @classmethod
    def of(cls, folders: Configured) -> Self:
        return cls(folders.junk, folders.ham, folders.trash)

    def kind(self, name: str, flags: Iterable[str] = ()) -> Kind:
        parts, uses = _parts(name), {flag.lower() for flag in flags}
        special = next((kind for flag, kind in _SPECIAL_USE.items() if flag in uses), None)
        return self._own.get(parts) or special or self._look_up(parts) or self._inherited(parts)

    def _look_up(self, parts: Parts) -> Kind | None:
        if len(parts) != 1 or parts in self._known:
            return self._known.get(parts)
        dated = _DATED.fullmatch(parts[0])
        return self._known.get((dated[1] if dated else _COPY_NUMBER.sub("", parts[0]),))

    def _inherited(self, parts: Parts) -> Kind:
        """Going by the nearest known folder above: "Archive/2023" is ham, but "Archive/Spam" is not."""
        depth = next((n for n in range(len(parts) - 1, 0, -1) if self._look_up(parts[:n])), 0)
        above, below = self._look_up(parts[:depth]) if depth else None, parts[depth:]
        if above is Kind.JUNK:
            return Kind.JUNK if all(part.isdigit() for part in below) else Kind.DOUBTFUL
        if above in (Kind.TRASH, Kind.DRAFTS):
            return above
        if any(self._unwanted(part) for part in below):
            return Kind.DOUBTFUL
        return above if above in (Kind.HAM, Kind.SENT) else Kind.OTHER

    def _unwanted(self, part: str) -> bool:
        kind = self._look_up((part,))
        if kind is None:
            return any(word in part for word in ("spam", "junk", "phish", "trash", "quarantin"))
        return kind in (Kind.JUNK, Kind.TRASH, Kind.DRAFTS)


def move_label(source: str | None, target: str, names: FolderNames) -> bool | None:
    """True if moving a message says that it is spam, False if ham, None if it says nothing.

    Into Junk is spam. Out of Junk is ham, unless that is only throwing it away. `source` is None for
    a message that was appended.
    """
    was_junk, kind = source is not None and names.kind(source) is Kind.JUNK, names.kind(target)
    if not was_junk:
        return True if kind is Kind.JUNK else None
    return False if kind in (Kind.INBOX, Kind.HAM, Kind.SENT, Kind.OTHER) else None


def _parts(name: str) -> Parts:
    plain = re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())
    parts = tuple(filter(None, re.split(r"[/.]", plain)))
    while len(parts) > 1 and parts[0] in _ROOTS:
        parts = parts[1:]
    return parts
