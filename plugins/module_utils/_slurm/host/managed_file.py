"""A file in the plan, and the action that a change to the file requires."""

import functools
import hashlib
import hmac
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence

# From least to most disruptive.
NOTHING, RECONFIGURE, RESTART_CONTROLLER, RESTART_ALL = ACTIONS = (
    "nothing",
    "reconfigure",
    "restart slurmctld",
    "restart all daemons",
)
# These files are parsed, and each changed setting determines its own action.
PARSED_FILES = ("slurm.conf", "gres.conf", "cgroup.conf")

Texts = Mapping[str, Optional[str]]  # by name; None for a file that does not exist


class ManagedFile(NamedTuple):
    name: str  # relative to slurm_config_dir, or an absolute path
    text: str
    mode: Optional[int] = None  # None keeps an existing file's mode, and gives a new file 0644
    roles: Sequence[str] = ()  # the host roles, or `group:NAME` inventory groups, that get it; empty for all hosts
    on_change: str = RECONFIGURE  # one of ACTIONS; for PARSED_FILES, the changed settings decide
    secret: bool = False  # neither its text nor its checksum is ever shown
    owner: str = ""  # an empty owner or group is left unchanged
    group: str = ""
    run_by: Sequence[str] = ()  # for a program, the roles of the hosts on which Slurm runs it
    is_sent: bool = False  # whether slurmctld sends it to a configless slurmd

    def is_for(self, roles: Iterable[str]) -> bool:
        return not self.roles or not set(self.roles).isdisjoint(roles)

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "roles": list(self.roles), "run_by": list(self.run_by)}


def files_for(files: Iterable[ManagedFile], roles: Sequence[str]) -> List[ManagedFile]:
    return [file for file in files if file.is_for(roles)]


def texts_of(files: Iterable[ManagedFile]) -> Dict[str, str]:
    return {file.name: file.text for file in files}


@functools.lru_cache(maxsize=256)
def checksum(text: str, key: str = "") -> str:
    """A checksum with a `key` is an HMAC. It is safe to show, because nobody can test passwords against it."""
    data = text.encode("utf-8", "surrogateescape")
    return (hmac.new(key.encode(), data, hashlib.sha256) if key else hashlib.sha256(data)).hexdigest()
