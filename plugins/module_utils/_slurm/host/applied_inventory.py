"""The record, on the primary controller, of the git commit of the inventory that was applied last."""

import os
from typing import NamedTuple, Optional

from ..._stored_format import StoredFormat

_FILE = ".hpcops-inventory.json"


class Commit(NamedTuple):
    id: str
    time: int  # when it was committed, in seconds since the epoch


_FORMAT = StoredFormat(1, lambda data: Commit(**data), "Check that your inventory is current, then remove the file.")


def read_applied(config_dir: str) -> Optional[Commit]:
    return _FORMAT.read(os.path.join(config_dir, _FILE))


def write_applied(config_dir: str, commit: Commit) -> None:
    _FORMAT.write(os.path.join(config_dir, _FILE), commit._asdict())
