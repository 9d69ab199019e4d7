"""The record of which files the collection wrote. It identifies managed files without a header.

Hosts may share the configuration folder and get different files, so the record is stored in two parts:

- The shared part has only checksums. It tells every host that a text is ours.
- Each host's own part also has what is needed to remove or restore a file. It leaves out PARSED_FILES.
"""

import os
from typing import Callable, Collection, Dict, List, NamedTuple, Optional

from ..._files import remove_file
from ..._stored_format import Document, StoredFormat
from .files import make_folder
from .managed_file import ManagedFile, checksum

_TRAITS = ("mode", "on_change", "secret", "owner", "group", "run_by")
# Keep several checksums, because a text is recorded before it is written and a rollback restores an older one.
_MAX_CHECKSUMS = 5


class Original(NamedTuple):
    """The site's file that existed before the collection replaced it."""

    copy: str  # the path of the backup copy
    mode: int
    uid: int
    gid: int


class Record(NamedTuple):
    file: ManagedFile  # without its text
    checksums: List[str]
    is_written: bool = False  # False as long as the file still has its original text
    original: Optional[Original] = None


class FileRecords:
    def __init__(self, path: str, stored: StoredFormat[Dict[str, Record]], to_json: Callable[[Record], object]) -> None:
        self._path, self._stored, self._to_json = path, stored, to_json
        self.by_name = stored.read(path) or {}

    def has(self, name: str, text: str) -> bool:
        return name in self.by_name and checksum(text) in self.by_name[name].checksums

    def is_current(self, file: ManagedFile) -> bool:
        return self.has(file.name, file.text) and traits_of(self.by_name[file.name].file) == traits_of(file)

    def enter(self, file: ManagedFile, current: Optional[str] = None, original: Optional[Original] = None) -> None:
        """`current` is the text on disk. Nothing is stored until `save` is called."""
        known = self.by_name.get(file.name, Record(file, []))
        earlier = [other for other in known.checksums if other != checksum(file.text)]
        self.by_name[file.name] = Record(
            file._replace(text=""),
            [*earlier, checksum(file.text)][-_MAX_CHECKSUMS:],
            known.is_written or current != file.text,
            known.original or original,
        )

    def add(self, files: Collection[ManagedFile]) -> None:
        for file in files:
            self.enter(file)
        if files:
            self.save()

    def forget(self, names: Collection[str]) -> None:
        if not self.by_name.keys().isdisjoint(names):
            self.by_name = {name: record for name, record in self.by_name.items() if name not in names}
            self.save()

    def save(self) -> None:
        if not self.by_name:
            remove_file(self._path)
            return
        files = {name: self._to_json(record) for name, record in self.by_name.items()}
        has_secret = any(record.file.secret for record in self.by_name.values())
        make_folder(os.path.dirname(self._path))
        self._stored.write(self._path, {"files": files}, 0o600 if has_secret else None)


def shared_records(folder: str, name: str = ".hpcops-files.json") -> FileRecords:
    stored = StoredFormat(1, _parse_shared, "Remove it. Any file without the collection's header must then be adopted.")
    return FileRecords(os.path.join(folder, name), stored, lambda record: record.checksums)


def host_records(folder: str, host: str) -> FileRecords:
    advice = "Remove it. Files that the inventory has dropped must then be removed by hand."
    path = os.path.join(folder, f".hpcops-files-{host}.json")
    return FileRecords(path, StoredFormat(1, _parse_host, advice), _host_entry)


def traits_of(file: ManagedFile) -> Dict[str, object]:
    return {key: value for key, value in file.as_dict().items() if key in _TRAITS}


def _parse_shared(data: Document) -> Dict[str, Record]:
    return {name: Record(ManagedFile(name, ""), list(checksums)) for name, checksums in data["files"].items()}


def _parse_host(data: Document) -> Dict[str, Record]:
    return {
        name: Record(
            ManagedFile(name, "", **{key: item[key] for key in _TRAITS}),
            item["checksums"],
            item["is_written"],
            item["original"] and Original(**item["original"]),
        )
        for name, item in data["files"].items()
    }


def _host_entry(record: Record) -> Document:
    return {
        **traits_of(record.file),
        "is_written": record.is_written,
        "original": record.original and record.original._asdict(),
        "checksums": record.checksums,
    }
