"""The steps that an interrupted operation has completed. Operations with a journal of their own do not use this."""

import glob
import os
from typing import Dict, List, Mapping

from ..._files import remove_file
from ..._stored_format import StoredFormat

# By step, the result of each host that has completed the step, as JSON.
Completed = Mapping[str, Mapping[str, str]]

PREFIX, _SUFFIX = ".hpcops-progress-", ".json"
_FORMAT: StoredFormat[Dict[str, Mapping[str, str]]] = StoredFormat(
    1, lambda data: dict(data["completed"]), "Remove the file. The operation then repeats all its steps."
)


def read_completed(folder: str, operation: str) -> Completed:
    return _FORMAT.read(progress_path(folder, operation)) or {}


def write_completed(folder: str, operation: str, completed: Completed) -> None:
    _FORMAT.write(progress_path(folder, operation), {"completed": completed}, 0o600, indent=None)


def remove_completed(folder: str, operation: str) -> None:
    remove_file(progress_path(folder, operation))


def operations_in_progress(folder: str) -> List[str]:
    paths = glob.glob(progress_path(glob.escape(folder), "*"))
    return sorted(os.path.basename(path)[len(PREFIX) : -len(_SUFFIX)] for path in paths)


def progress_path(folder: str, operation: str) -> str:
    return os.path.join(folder, f"{PREFIX}{operation}{_SUFFIX}")
