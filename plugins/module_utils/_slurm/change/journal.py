"""The record of a change under way, from which the next run finishes or undoes one that was killed."""

import json
import os
from typing import Dict, NamedTuple, Optional

from ..._errors import InputError
from ..._files import write_atomically
from ..conf.lines import MAX_MIB
from ..host.files import make_folder, read_text

FILE_NAME = ".hpcops-change.json"
FORMAT_VERSION = 1  # a journal without a version has the same keys


class Journal(NamedTuple):
    """Exists from the moment a change passed its checks until the controller is healthy on it, or on the old files."""

    previous: Dict[str, Optional[str]]  # the last files that were known to be good
    approved: Dict[str, str]  # the files that passed the checks
    partition_states: Dict[str, str]  # those that an administrator set by hand, which a restart forgets


def staged_path(folder: str) -> str:
    """The new slurm.conf, for commands that must reach slurmdbd before it is live."""
    return os.path.join(folder, ".hpcops-next.conf")


def read_journal(folder: str) -> Optional[Journal]:
    path = os.path.join(folder, FILE_NAME)
    text = read_text(path, 8 * MAX_MIB)
    if text is None:
        return None
    try:
        data = json.loads(text)
        if data.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"{path} is from a later hpcops.cluster. Finish the change with that release.")
        return Journal(dict(data["previous"]), dict(data["approved"]), dict(data["partition_states"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Check that Slurm is healthy, then remove it.") from error


def write_journal(folder: str, journal: Journal) -> None:
    make_folder(folder)
    document = {"format_version": FORMAT_VERSION, **journal._asdict()}
    write_atomically(os.path.join(folder, FILE_NAME), json.dumps(document), 0o600)
    write_atomically(staged_path(folder), journal.approved["slurm.conf"])


def remove_journal(folder: str) -> None:
    for path in (staged_path(folder), os.path.join(folder, FILE_NAME)):
        if os.path.exists(path):
            os.unlink(path)
