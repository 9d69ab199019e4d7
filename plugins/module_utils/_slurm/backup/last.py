"""The note of the last backup, on the primary controller. The report reads it without being root."""

import json
import os
from typing import NamedTuple, Optional

from ..._errors import InputError
from ..._files import read_bytes, write_atomically

FILE_NAME = ".hpcops-backup.json"
FORMAT_VERSION = 1


class LastBackup(NamedTuple):
    name: str
    time: int
    size: int
    place: str  # for people


def write_last(config_dir: str, backup: LastBackup) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **backup._asdict()}, indent=1)
    write_atomically(os.path.join(config_dir, FILE_NAME), f"{text}\n", 0o644)


def read_last(config_dir: str) -> Optional[LastBackup]:
    path = os.path.join(config_dir, FILE_NAME)
    if not os.path.exists(path):
        return None
    try:
        data = json.loads(read_bytes(path, 1))
        if data["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hpcops.cluster. Use that release.")
        return LastBackup(str(data["name"]), int(data["time"]), int(data["size"]), str(data["place"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. The next backup writes it anew.") from error
