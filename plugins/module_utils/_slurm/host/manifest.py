"""The checksums of what the collection has written on a host. They say whose a file is that can carry no header."""

import json
import os
from typing import Collection, Dict, List, Mapping, Optional

from ..._errors import InputError
from ..._files import write_atomically
from .files import make_folder, read_text
from .managed_file import checksum

FILE_NAME = ".hpcops-files.json"
FORMAT_VERSION = 1
# A text is entered before it is written, and a rollback brings back an earlier one, so the latest is not enough.
_KEPT = 5


class Manifest:
    def __init__(self, folder: str, private_name: str = "") -> None:
        """The checksum of a file with a password is kept apart, in a manifest that only its owner reads."""
        self._path, self._mode = os.path.join(folder, private_name or FILE_NAME), 0o600 if private_name else None
        self.checksums = _parse(read_text(self._path), self._path)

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
        document = {"format_version": FORMAT_VERSION, "files": self.checksums}
        write_atomically(self._path, json.dumps(document, indent=1, sort_keys=True) + "\n", self._mode)


def with_checksum(checksums: List[str], text: str) -> List[str]:
    return [*(other for other in checksums if other != checksum(text)), checksum(text)][-_KEPT:]


def _parse(text: Optional[str], path: str) -> Dict[str, List[str]]:
    if text is None:
        return {}
    try:
        data = json.loads(text)
        if data["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hpcops.cluster. Use that release.")
        return {name: list(checksums) for name, checksums in data["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Remove it; a file without our header must then be adopted.") from error
