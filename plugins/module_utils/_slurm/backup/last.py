"""The record of the last backup, on the primary controller. The report reads it without root."""

import os
from typing import NamedTuple, Optional

from ..._stored_format import StoredFormat

FILE_NAME = ".hpcops-backup.json"


class LastBackup(NamedTuple):
    name: str
    time: int
    size: int
    place: str  # for display only


_FORMAT = StoredFormat(
    1,
    lambda data: LastBackup(str(data["name"]), int(data["time"]), int(data["size"]), str(data["place"])),
    "The next backup writes the file again.",
)


def write_last(config_dir: str, backup: LastBackup) -> None:
    _FORMAT.write(os.path.join(config_dir, FILE_NAME), backup._asdict(), 0o644)


def read_last(config_dir: str) -> Optional[LastBackup]:
    return _FORMAT.read(os.path.join(config_dir, FILE_NAME))
