"""The record of a change under way, from which it is confirmed or undone, also by the run after one that was killed."""

import json
import os
from typing import Dict, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._files import write_atomically
from ..conf.includes import inlined
from ..host.files import make_folder, read_text
from .losses import NONE_AT_RISK, AtRisk

FILE_NAME = ".hpcops-change.json"
FORMAT_VERSION = 2  # version 1, and a journal without a version, have only the first three keys
_MAX_MIB = 1024


class Journal(NamedTuple):
    """Exists from the moment a change passed its checks until it is confirmed, or the old files are back."""

    previous: Dict[str, Optional[str]]  # the last files that were known to be good
    approved: Dict[str, str]  # the files that passed the checks
    partition_states: Dict[str, str]  # those that an administrator set by hand, which a restart forgets
    previous_written: str = ""  # when `previous` was, which tells this change from a later one like it
    stopped_controller: bool = False
    must_remain: AtRisk = NONE_AT_RISK
    seen_at: float = 0  # when the controller had that
    unregistered: Sequence[str] = ()  # the nodes that were not in order before either


NO_JOURNAL = Journal({}, {}, {})


def staged_path(folder: str) -> str:
    """The new slurm.conf, for commands that must reach slurmdbd before it is live."""
    return os.path.join(folder, ".hpcops-next.conf")


def read_journal(folder: str) -> Optional[Journal]:
    path = os.path.join(folder, FILE_NAME)
    text = read_text(path, _MAX_MIB)
    if text is None:
        return None
    try:
        data = json.loads(text)
        version = data.pop("format_version", 1)
        if version not in (1, FORMAT_VERSION):
            raise InputError(f"{path} is from a later hpcops.cluster. Finish the change with that release.")
        if version == 1:
            return Journal(dict(data["previous"]), dict(data["approved"]), dict(data["partition_states"]))
        return Journal(**data)._replace(must_remain=AtRisk.from_dict(data["must_remain"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Check that Slurm is healthy, then remove it.") from error


def write_journal(folder: str, journal: Journal) -> None:
    make_folder(folder)
    document = {"format_version": FORMAT_VERSION, **journal._asdict(), "must_remain": journal.must_remain.as_dict()}
    write_atomically(os.path.join(folder, FILE_NAME), json.dumps(document), 0o600)
    write_atomically(staged_path(folder), inlined(folder, journal.approved), 0o600)


def remove_journal(folder: str) -> None:
    for path in (staged_path(folder), os.path.join(folder, FILE_NAME)):
        if os.path.exists(path):
            os.unlink(path)
