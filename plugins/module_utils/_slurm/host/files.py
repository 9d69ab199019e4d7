"""A host's configuration files, handled as one set."""

import json
import os
import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional

from ..._errors import InputError
from ..._files import read_bytes, write_atomically
from ..conf.keys import is_secret
from ..conf.lines import MAX_MIB

_SIGNATURE = "# Written by hpcops.cluster."
HEADER = f"{_SIGNATURE} Change the inventory, not this file: the next run replaces it."
NAMES = ("slurm.conf", "gres.conf", "cgroup.conf")
COPY_SUFFIX = ".before-hpcops"

FileSet = Mapping[str, Optional[str]]  # None for a file that does not exist


def read_text(path: str, limit_mib: int = MAX_MIB) -> Optional[str]:
    return read_bytes(path, limit_mib).decode("utf-8", "surrogateescape") if os.path.exists(path) else None


def read_set(folder: str, names: Iterable[str]) -> Dict[str, Optional[str]]:
    return {name: read_text(os.path.join(folder, name)) for name in names}


def is_foreign(text: Optional[str]) -> bool:
    return bool(text and text.strip()) and not str(text).startswith(_SIGNATURE)


def adoption_problem(folder: str, current: FileSet) -> List[str]:
    foreign = [os.path.join(folder, name) for name, text in current.items() if is_foreign(text)]
    if not foreign:
        return []
    return [
        f"hpcops.cluster did not write {', '.join(foreign)}. Turn the files into inventory with playbooks/import.yml, "
        f"then set slurm_adopt to true; each is then kept as *{COPY_SUFFIX}."
    ]


def keep_copy(path: str, text: str, mode: int = 0o644) -> None:
    """An earlier copy with other content is never overwritten."""
    copy, number = path + COPY_SUFFIX, 1
    while read_text(copy) not in (None, text):
        number += 1
        copy = f"{path}{COPY_SUFFIX}.{number}"
    write_atomically(copy, text, mode)


def make_folder(path: str) -> None:
    """Every user reads Slurm's files, whatever the umask of this run."""
    mask = os.umask(0o022)
    try:
        os.makedirs(path, exist_ok=True)
    finally:
        os.umask(mask)


def write_set(folder: str, wanted: FileSet) -> None:
    """slurm.conf goes last, since a daemon that starts meanwhile takes it as the sign that the rest is there."""
    for name in sorted(wanted, key=lambda name: name == "slurm.conf"):
        path = os.path.join(folder, name)
        current, text = read_text(path), wanted[name]
        if current == text:
            continue
        if current and is_foreign(current):
            keep_copy(path, current)
        if text is None:
            os.unlink(path)
        else:
            make_folder(folder)
            write_atomically(path, text)


def diff(folder: str, current: FileSet, wanted: FileSet) -> List[Dict[str, str]]:
    return [
        {
            "before_header": os.path.join(folder, name),
            "after_header": os.path.join(folder, name),
            "before": _masked(current[name]),
            "after": _masked(text),
        }
        for name, text in wanted.items()
        if current[name] != text
    ]


def _masked(text: Optional[str]) -> str:
    def mask(match: "re.Match[str]") -> str:
        return match.group(1) + "********" if is_secret(match.group(2), match.group(3)) else match.group()

    readable = (text or "").encode("utf-8", "replace").decode()
    return re.sub(r"^([#\s]*(\w+)\s*=\s*)(.*)$", mask, readable, flags=re.MULTILINE)


class Journal(NamedTuple):
    """Exists from the moment a change passed its checks until the controller is healthy on it, or on the old files."""

    previous: Dict[str, Optional[str]]  # the last set that was known to be good
    approved: Dict[str, str]  # the set that passed the checks
    partition_states: Dict[str, str]  # those that an administrator set by hand, which a restart forgets


def _journal_path(folder: str) -> str:
    return os.path.join(folder, ".hpcops-change.json")


def staged_path(folder: str) -> str:
    """The new slurm.conf, for commands that must reach slurmdbd before it is live."""
    return os.path.join(folder, ".hpcops-next.conf")


def read_journal(folder: str) -> Optional[Journal]:
    text = read_text(_journal_path(folder), 8 * MAX_MIB)
    if text is None:
        return None
    try:
        data = json.loads(text)
        return Journal(data["previous"], data["approved"], data["partition_states"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{_journal_path(folder)} is damaged. Check that Slurm is healthy, then remove it.") from error


def open_journal(folder: str, journal: Journal) -> None:
    make_folder(folder)
    write_atomically(_journal_path(folder), json.dumps(journal._asdict()))
    write_atomically(staged_path(folder), journal.approved["slurm.conf"])


def close_journal(folder: str) -> None:
    for path in (staged_path(folder), _journal_path(folder)):
        if os.path.exists(path):
            os.unlink(path)
