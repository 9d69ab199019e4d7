"""Putting an import into its folder, and losing nothing that somebody has put there."""

import contextlib
import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._errors import RefusedError
from ...module_utils._files import write_atomically
from ...module_utils._slurm.host.files import diff, read_text
from ...module_utils._slurm.host.manifest import Manifest
from .text import is_unedited

_MAX_MIB = 256


class Write(NamedTuple):
    path: str
    old: str | None
    new: str | None  # None for a file that is no longer imported
    is_edited: bool

    def diff(self) -> dict[str, str]:
        is_binary = "\0" in f"{self.old}{self.new}"
        texts = (self.old and "(binary file)\n", self.new and "(a new binary file)\n")
        return diff(self.path, *(texts if is_binary else (self.old, self.new)))


class InventoryFolder:
    """`texts` are by path in the folder. Those of `passing` are removed by an import that no longer has them."""

    def __init__(self, folder: str, texts: Mapping[str, str], passing: Mapping[str, str], overwrite: bool) -> None:
        if hidden := hidden_by_folder(os.path.join(folder, "group_vars/all")):
            raise RefusedError(
                f"Ansible would stop reading {hidden} once the folder group_vars/all exists. "
                "Move the file into that folder, or choose another import_dir."
            )
        self._folder, self._passing, self._manifest = folder, passing, Manifest(folder)
        self._gone = self._manifest.checksums.keys() - passing.keys()
        self.writes: list[Write] = []
        for name, new in {**passing, **texts, **dict.fromkeys(sorted(self._gone))}.items():
            path = os.path.join(folder, name)
            _check_way_to(path)
            old = read_text(path, _MAX_MIB)
            if old != new:
                is_edited = old is not None and not (is_unedited(old) or self._manifest.has(name, old))
                self.writes.append(Write(path, old, new, is_edited))
        edited = [write.path for write in self.writes if write.is_edited]
        if edited and not overwrite:
            raise RefusedError(
                f"{', '.join(edited[:10])} has content that no import wrote, so nothing was written. "
                "Choose another import_dir, or set import_overwrite=true to replace it and keep a copy."
            )

    def write(self) -> None:
        # First, so that a run that is killed leaves no file that looks edited.
        if new := {name: text for name, text in self._passing.items() if not self._manifest.has(name, text)}:
            os.makedirs(self._folder, exist_ok=True)
            self._manifest.add(new)
        umask = os.umask(0o022)
        os.umask(umask)
        for path, old, text, is_edited in self.writes:
            mode = 0o666 & ~umask if old is None else os.stat(path).st_mode & 0o777
            if is_edited:
                # Ansible reads no file whose name ends so.
                write_atomically(f"{path}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S')}~", old or "", mode)
            if text is None:
                os.unlink(path)
                # An empty folder of host_vars would hide a file of the host's name.
                with contextlib.suppress(OSError):
                    os.removedirs(os.path.dirname(path))
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                write_atomically(path, text, mode)
        self._manifest.forget(self._gone)


def hidden_by_folder(path: str) -> str | None:
    """The file of variables that Ansible reads only while there is no folder at `path`."""
    return next(filter(os.path.isfile, (path + ending for ending in ("", ".yml", ".yaml", ".json"))), None)


def _check_way_to(path: str) -> None:
    above = os.path.dirname(path)
    while not os.path.lexists(above):
        above = os.path.dirname(above)
    if os.path.isdir(path) or not os.path.isdir(above):
        raise RefusedError(
            f"{path if os.path.isdir(path) else above} is in the way of the file {path}, so nothing was written. "
            "Move it, or choose another import_dir."
        )
