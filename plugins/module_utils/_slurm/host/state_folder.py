"""Finds StateSaveLocation, and reads it as its owner."""

import os
from typing import BinaryIO, List, Mapping

from .effective_user import as_owner_of


def state_dir_in(settings: Mapping[str, str]) -> str:
    return settings.get("statesavelocation", "/var/spool")


def list_state_folder(state_dir: str, subfolder: str = "") -> List[str]:
    """A missing folder counts as empty."""
    path = os.path.join(state_dir, subfolder)
    with as_owner_of(state_dir):
        return sorted(os.listdir(path)) if os.path.isdir(path) else []


def open_state_file(state_dir: str, name: str) -> BinaryIO:
    with as_owner_of(state_dir):
        return open(os.path.join(state_dir, name), "rb")
