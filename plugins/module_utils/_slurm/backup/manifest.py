"""manifest.json, which describes a backup and holds the checksums of its files."""

import hashlib
import json
import os
import re
from typing import Any, Dict, List, Mapping, NamedTuple, Optional

from ..._files import read_bytes
from ..._stored_format import Document, StoredFormat
from .pieces import Piece

FILE_NAME = "manifest.json"
FORMAT_VERSION = 1
STATE, CONTROLLER, STORED, KEY = "state.tar.gz", "controller.tar.gz", "stored.tar.gz", "munge.key.gz"
DATABASE, SLURMDBD = "database.sql.gz", "slurmdbd.tar.gz"
SNAPSHOTS = "snapshots.tar.gz"
_MAX_MIB = 64


class Part(NamedTuple):
    pieces: List[Piece]
    size: int  # on disk, after the restore
    paths: List[str]  # for an archive of absolute paths, the roots of its members

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "pieces": [piece._asdict() for piece in self.pieces]}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Part":
        return cls([Piece(**piece) for piece in data["pieces"]], int(data["size"]), list(data["paths"]))


class Manifest(NamedTuple):
    cluster: str
    time: int  # when the state was copied
    release: str  # slurmctld's
    uid: Optional[int]  # of the user slurm
    config_dir: str
    state_dir: str
    next_job_id: Optional[int]
    # Job ids, separated by spaces. Ansible handles one string much faster than a list.
    running_jobs: str
    waiting_jobs: str
    is_proven: bool  # whether an isolated slurmctld has loaded the state
    spent: Dict[str, str]  # by budget, with the currency
    parts: Dict[str, Part]
    database_release: str = ""  # slurmdbd's
    clusters: List[str] = []  # noqa: RUF012  # all clusters in the database
    busiest_day: int = 0  # in jobs

    @property
    def pieces(self) -> List[Piece]:
        return [piece for part in self.parts.values() for piece in part.pieces]

    @property
    def size(self) -> int:
        return sum(piece.size for piece in self.pieces)

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "parts": {name: part.as_dict() for name, part in self.parts.items()}}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Manifest":
        return cls(**data)._replace(parts={name: Part.from_dict(part) for name, part in data["parts"].items()})


def _parse(document: Document) -> Manifest:
    if document.pop("sha256") != _checksum(document):
        raise ValueError("its checksum does not match")
    manifest = Manifest.from_dict(document)
    for name, part in manifest.parts.items():
        numbered = [f"{name}.{number:04}" for number in range(max(len(part.pieces), 1))]
        if not re.fullmatch(r"[a-z][a-z.]*", name) or [piece.name for piece in part.pieces] != numbered:
            raise ValueError(f"it lists the wrong files for {name!r}")
    if not {STATE, CONTROLLER} <= manifest.parts.keys():
        raise ValueError("it lacks the controller's parts")
    return manifest


_FORMAT = StoredFormat(FORMAT_VERSION, _parse, "Choose another backup with restore_from.")


def manifest_text(manifest: Manifest) -> str:
    return _FORMAT.dumps({**manifest.as_dict(), "sha256": _checksum(manifest.as_dict())})


def read_manifest(folder: str) -> Manifest:
    path = os.path.join(folder, FILE_NAME)
    return _FORMAT.loads(read_bytes(path, _MAX_MIB), path)


def _checksum(document: Mapping[str, object]) -> str:
    """The checksum covers the format's version too."""
    text = json.dumps({"format_version": FORMAT_VERSION, **document}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
