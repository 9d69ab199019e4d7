"""Backs up a managed file that was edited by hand, before the file is replaced."""

import os
import time
from typing import Optional

from .files import copy_path, keep_copy, masked

_MAX_LINES = 10


def keep_edited(path: str, text: str, private: bool = False) -> None:
    keep_copy(path, text, private, _suffix(path))


def warning_of_edit(host: str, path: str, text: str, new_text: Optional[str]) -> str:
    """If `new_text` is None, the warning shows no lines."""
    copy = os.path.basename(copy_path(path, _suffix(path)))
    kept = f"{host}: {path} was edited by hand. It is replaced, and kept as {copy}."
    if new_text is None:
        return f"{kept} Put the edit into the inventory."
    old_lines, new_lines = text.splitlines(), new_text.splitlines()
    parts = [kept]
    for what, lines, others in (("go", old_lines, set(new_lines)), ("come", new_lines, set(old_lines))):
        differing = [masked(line).strip() for line in lines if line.strip() and line not in others]
        more = [f"and {len(differing) - _MAX_LINES:,} more"] if len(differing) > _MAX_LINES else []
        if differing:
            parts.append(f"These lines {what}: {' | '.join(differing[:_MAX_LINES] + more)}.")
    return " ".join([*parts, "Put the edit into the inventory."])


def _suffix(path: str) -> str:
    return time.strftime(".edited-%Y%m%dT%H%M%S", time.localtime(os.path.getmtime(path)))
