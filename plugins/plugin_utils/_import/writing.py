"""Writes the imported inventory to its folder, without losing anyone's edits."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._errors import RefusedError
from ...module_utils._files import write_atomically
from ...module_utils._slurm.host.file_records import shared_records
from ...module_utils._slurm.host.files import diff, read_text
from ...module_utils._slurm.host.managed_file import ManagedFile
from .text import is_unedited

_MAX_MIB = 256


class FileWrite(NamedTuple):
    path: str
    old: str | None
    new: str | None  # None for a file that is no longer imported
    is_edited: bool

    def diff(self) -> dict[str, str]:
        is_binary = "\0" in f"{self.old}{self.new}"
        texts = (self.old and "(binary file)\n", self.new and "(a new binary file)\n")
        return diff(self.path, *(texts if is_binary else (self.old, self.new)))


class InventoryFolder:
    """`texts` and `removable` are by relative path. A later import deletes `removable` files that it no longer has."""

    def __init__(self, folder: str, texts: Mapping[str, str], removable: Mapping[str, str], overwrite: bool) -> None:
        if hidden := hidden_by_folder(os.path.join(folder, "group_vars/all")):
            raise RefusedError(
                f"Ansible would stop reading {hidden} once the folder group_vars/all exists. "
                "Move the file into that folder, or choose another import_dir."
            )
        self._folder, self._removable, self._manifest = folder, removable, shared_records(folder)
        self._obsolete = self._manifest.by_name.keys() - removable.keys()
        self.writes: list[FileWrite] = []
        for name, new in {**removable, **texts, **dict.fromkeys(sorted(self._obsolete))}.items():
            path = os.path.join(folder, name)
            _check_no_obstacle(path)
            old = read_text(path, _MAX_MIB)
            if old != new:
                is_edited = old is not None and not (is_unedited(old) or self._manifest.has(name, old))
                self.writes.append(FileWrite(path, old, new, is_edited))
        edited = [write.path for write in self.writes if write.is_edited]
        if edited and not overwrite:
            raise RefusedError(
                f"{', '.join(edited[:10])} has content that no import wrote, so nothing was written. "
                "Choose another import_dir, or set import_overwrite=true to replace it and keep a copy."
            )

    def write(self) -> None:
        # Update the manifest first, so that a killed run leaves no file that looks edited.
        if new := [
            ManagedFile(name, text) for name, text in self._removable.items() if not self._manifest.has(name, text)
        ]:
            os.makedirs(self._folder, exist_ok=True)
            self._manifest.add(new)
        umask = os.umask(0o022)
        os.umask(umask)
        for path, old, text, is_edited in self.writes:
            mode = 0o666 & ~umask if old is None else os.stat(path).st_mode & 0o777
            if is_edited:
                # Ansible ignores files whose names end in a tilde.
                write_atomically(f"{path}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~", old or "", mode)
            if text is None:
                os.unlink(path)
                # An empty host_vars/HOST folder would hide a host_vars/HOST.yml file.
                with contextlib.suppress(OSError):
                    os.removedirs(os.path.dirname(path))
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                write_atomically(path, text, mode)
        self._manifest.forget(self._obsolete)


def hidden_by_folder(path: str) -> str | None:
    """Return the variables file that Ansible would stop reading if `path` were a folder."""
    return next(filter(os.path.isfile, (path + ending for ending in ("", ".yml", ".yaml", ".json"))), None)


def _check_no_obstacle(path: str) -> None:
    parent = os.path.dirname(path)
    while not os.path.lexists(parent):
        parent = os.path.dirname(parent)
    if os.path.isdir(path) or not os.path.isdir(parent):
        raise RefusedError(
            f"{path if os.path.isdir(path) else parent} is in the way of the file {path}, so nothing was written. "
            "Move it, or choose another import_dir."
        )
