"""Keeps what a restore replaces, in the folder that its journal names."""

import contextlib
import os
import shutil
import time
from typing import Callable, List

from ..host.files import make_folder
from .pieces import Piece, sync
from .unfinished import KEPT, current_journal, read_journal

# The kept files hold keys and passwords that may have been replaced on purpose.
KEPT_DAYS = 30


def keep(name: str, write: Callable[[str], object]) -> None:
    """If an interrupted restore has already kept the original, that stays."""
    kept = current_journal().kept
    folder, partial = os.path.join(kept, name), os.path.join(kept, f".{name}.partial")
    if os.path.isdir(folder):
        return
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(partial)
    make_folder(KEPT)
    os.makedirs(kept, 0o700, exist_ok=True)
    os.mkdir(partial, 0o700)
    write(partial)
    for path in (*(os.path.join(partial, piece) for piece in os.listdir(partial)), partial):
        sync(path)
    os.rename(partial, folder)
    sync(kept)


def kept_folder(name: str) -> str:
    """Return an empty text if the unfinished restore has not kept this part."""
    journal = read_journal()
    folder = os.path.join(journal.kept, name) if journal else ""
    return folder if os.path.isdir(folder) else ""


def pieces_in(folder: str) -> List[Piece]:
    """The pieces have no recorded checksum. gzip's own is verified as they are read."""
    return [Piece(name, 0, "") for name in sorted(os.listdir(folder))]


def remove_expired() -> List[str]:
    """Return the removed folders."""
    folders = [os.path.join(KEPT, name) for name in os.listdir(KEPT)] if os.path.isdir(KEPT) else []
    expired = [path for path in folders if os.path.getmtime(path) < time.time() - KEPT_DAYS * 86400]
    for path in expired:
        shutil.rmtree(path)
    return expired
