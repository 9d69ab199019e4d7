"""The progress of an upgrade. The file exists on the primary controller from the first change until the end."""

import os
from typing import NamedTuple, Optional, Sequence

from ..._files import remove_file
from ..._stored_format import Document, StoredFormat

FILE_NAME = ".hpcops-upgrade.json"


class Progress(NamedTuple):
    version: str  # upgrade_version
    old_release: str
    includes_controllers: bool  # False if the controllers had the new release already
    has_old_packages: bool = True
    backup: str = ""
    done: Sequence[str] = ()  # the keys of the completed stages
    failed_stage: str = ""  # the stage that is being rolled back
    failure: str = ""  # why the stage failed, and what the confirmation found
    has_scheduled: bool = False  # whether the new controller has run, after which a rollback is impossible


def _parse(data: Document) -> Progress:
    if not isinstance(data["done"], list):
        raise TypeError("done is not a list")
    # The stored name of this field differs.
    data["includes_controllers"] = data["is_whole"]
    return Progress(*(data[name] for name in Progress._fields))


_FORMAT = StoredFormat(1, _parse, "Only this file says how far the upgrade has come. Fix it as docs/upgrading.md says.")


def read_progress(folder: str) -> Optional[Progress]:
    return _FORMAT.read(os.path.join(folder, FILE_NAME))


def write_progress(folder: str, progress: Optional[Progress]) -> None:
    """Without a `progress`, remove the file."""
    path = os.path.join(folder, FILE_NAME)
    if progress:
        document = progress._asdict()
        document["is_whole"] = document.pop("includes_controllers")
        _FORMAT.write(path, document)
    else:
        remove_file(path)
