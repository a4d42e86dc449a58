"""The files of the two corpora that have a test split."""

from pathlib import Path

CORPORA = ("spamassassin", "lists")


def labelled(folder: Path) -> list[tuple[Path, bool]]:
    """The files under `ham` and `spam`, in order of name."""
    files = [(path, label == "spam") for label in ("ham", "spam") for path in (folder / label).iterdir()]
    return sorted(files, key=lambda file: file[0].name)
