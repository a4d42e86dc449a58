"""Find the public corpora and unpack them outside the checkout, once.

The archives are looked for in `$HAMGATE_DATA`, or else in `../shared/data`.
"""

import fcntl
import os
import tarfile
import tempfile
from pathlib import Path

DATA = Path(os.environ.get("HAMGATE_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")


def cache_folder() -> Path:
    """Where unpacked corpora, and what is costly to make from them, are kept."""
    folder = Path(tempfile.gettempdir()) / f"hamgate-corpora-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    return folder


def corpus(name: str) -> Path:
    """The folder of `spambase`, `spamassassin`, `lists`, `recent`, `more` or `mime`."""
    if (DATA / name).is_dir():
        return DATA / name
    archive = DATA / f"{name}.tar.xz"
    if not archive.is_file():
        raise FileNotFoundError(f"{archive} is missing; set HAMGATE_DATA to the folder of the corpora")
    cache = cache_folder()
    done = cache / f"{name}.{archive.stat().st_size}.done"
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            with tarfile.open(archive) as tar:
                tar.extractall(cache, filter="data")
            done.touch()
    return cache / name
