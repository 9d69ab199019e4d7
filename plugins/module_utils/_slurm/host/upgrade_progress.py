"""How far an upgrade has come. The file is on the primary controller from its first change until its end."""

import json
import os
from typing import NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._files import write_atomically
from .files import read_text

FILE_NAME = ".hpcops-upgrade.json"
FORMAT_VERSION = 1


class Progress(NamedTuple):
    version: str  # upgrade_version
    old_release: str
    is_whole: bool  # otherwise the controllers had the new release already, and only other hosts are left
    has_old_packages: bool = True
    backup: str = ""
    done: Sequence[str] = ()  # the keys of stages
    failed_stage: str = ""  # the one that it is going back from
    failure: str = ""  # why, and what the confirmation has found
    has_scheduled: bool = False  # whether the new controller has run, after which there is no going back


def read_progress(folder: str) -> Optional[Progress]:
    path = os.path.join(folder, FILE_NAME)
    text = read_text(path, 1)
    if text is None:
        return None
    try:
        data = json.loads(text.lstrip("\ufeff"))
        if data.pop("format_version") != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hpcops.cluster. Finish the upgrade with that release.")
        progress = Progress(**{name: data[name] for name in Progress._fields})
        if not isinstance(progress.done, list):
            raise TypeError
        return progress
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, and it alone says how far an upgrade has come. Mend it by docs/upgrading.md."
        ) from error


def write_progress(folder: str, progress: Optional[Progress]) -> None:
    """None removes it."""
    path = os.path.join(folder, FILE_NAME)
    if progress:
        write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **progress._asdict()}, indent=1) + "\n")
    elif os.path.exists(path):
        os.unlink(path)
