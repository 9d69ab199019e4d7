"""The checksums of the files that the collection wrote on a host. They identify managed files without a header."""

import os
from typing import Collection, Dict, List, Mapping

from ..._stored_format import StoredFormat
from .files import make_folder
from .managed_file import checksum

FILE_NAME = ".hpcops-files.json"
_FORMAT: StoredFormat[Dict[str, List[str]]] = StoredFormat(
    1,
    lambda data: {name: list(checksums) for name, checksums in data["files"].items()},
    "Remove it. Any file without the collection's header must then be adopted.",
)
# Keep several checksums, because a text is recorded before it is written and a rollback restores an older one.
_MAX_CHECKSUMS = 5


class Manifest:
    def __init__(self, folder: str, private_name: str = "") -> None:
        """`private_name` selects a manifest that only its owner can read, for files that contain a password."""
        self._path, self._mode = os.path.join(folder, private_name or FILE_NAME), 0o600 if private_name else None
        self.checksums = _FORMAT.read(self._path) or {}

    def has(self, name: str, text: str) -> bool:
        return checksum(text) in self.checksums.get(name, ())

    def add(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            self.checksums[name] = with_checksum(self.checksums.get(name, []), text)
        self._save()

    def forget(self, names: Collection[str]) -> None:
        if not self.checksums.keys().isdisjoint(names):
            self.checksums = {name: found for name, found in self.checksums.items() if name not in names}
            self._save()

    def _save(self) -> None:
        make_folder(os.path.dirname(self._path))
        _FORMAT.write(self._path, {"files": self.checksums}, self._mode)


def with_checksum(checksums: List[str], text: str) -> List[str]:
    return [*(other for other in checksums if other != checksum(text)), checksum(text)][-_MAX_CHECKSUMS:]
