"""A host's records for removing or restoring managed files, other than slurm.conf, gres.conf and cgroup.conf.

Hosts may share the configuration folder and get different files, so each host has its own records.
"""

import os
from typing import Dict, Iterable, List, NamedTuple, Optional

from ..._files import remove_file
from ..._stored_format import Document, StoredFormat
from .files import make_folder
from .managed_file import ManagedFile, checksum
from .manifest import with_checksum

_TRAITS = ("mode", "on_change", "secret", "owner", "group", "run_by")


class Original(NamedTuple):
    """The site's file that existed before the collection replaced it."""

    copy: str  # the path of the backup copy
    mode: int
    uid: int
    gid: int


class Record(NamedTuple):
    file: ManagedFile  # without its text
    is_written: bool  # False as long as the file still has its original text
    original: Optional[Original]
    checksums: List[str]


def _parse(data: Document) -> Dict[str, Record]:
    return {
        name: Record(
            ManagedFile(name, "", **{key: item[key] for key in _TRAITS}),
            item["is_written"],
            item["original"] and Original(**item["original"]),
            item["checksums"],
        )
        for name, item in data["files"].items()
    }


_FORMAT = StoredFormat(1, _parse, "Remove it. Files that the inventory has dropped must then be removed by hand.")


class FileRecords:
    def __init__(self, folder: str, host: str) -> None:
        self._path = os.path.join(folder, f".hpcops-files-{host}.json")
        self.by_name = _FORMAT.read(self._path) or {}

    def has(self, name: str, text: str) -> bool:
        return name in self.by_name and checksum(text) in self.by_name[name].checksums

    def is_current(self, file: ManagedFile) -> bool:
        return self.has(file.name, file.text) and traits_of(self.by_name[file.name].file) == traits_of(file)

    def enter(self, file: ManagedFile, current: Optional[str], original: Optional[Original] = None) -> None:
        """`current` is the text on disk. Nothing is stored until `save` is called."""
        known = self.by_name.get(file.name, Record(file, False, None, []))
        self.by_name[file.name] = Record(
            file._replace(text=""),
            known.is_written or current != file.text,
            known.original or original,
            with_checksum(known.checksums, file.text),
        )

    def forget(self, names: Iterable[str]) -> None:
        self.by_name = {name: self.by_name[name] for name in self.by_name.keys() - set(names)}
        self.save()

    def save(self) -> None:
        if not self.by_name:
            remove_file(self._path)
            return
        files = {
            name: {
                **traits_of(record.file),
                "is_written": record.is_written,
                "original": record.original and record.original._asdict(),
                "checksums": record.checksums,
            }
            for name, record in self.by_name.items()
        }
        make_folder(os.path.dirname(self._path))
        _FORMAT.write(self._path, {"files": files}, 0o600 if any(item["secret"] for item in files.values()) else None)


def traits_of(file: ManagedFile) -> Dict[str, object]:
    return {key: value for key, value in file.as_dict().items() if key in _TRAITS}
