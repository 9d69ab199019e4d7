"""A file of the plan, and what a change of it takes."""

import functools
import hashlib
import hmac
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence

# From least to most.
NOTHING, RECONFIGURE, RESTART_CONTROLLER, RESTART_ALL = ACTIONS = (
    "nothing",
    "reconfigure",
    "restart slurmctld",
    "restart all daemons",
)
# These are parsed, and each setting that differs has its own action.
PARSED_FILES = ("slurm.conf", "gres.conf", "cgroup.conf")

Texts = Mapping[str, Optional[str]]  # by name; None for a file that does not exist


class ManagedFile(NamedTuple):
    name: str  # relative to slurm_config_dir, or a whole path
    text: str
    mode: Optional[int] = None  # None leaves that of a file that is there, and gives a new one 0644
    roles: Sequence[str] = ()  # of the hosts that get it, or `group:NAME` for an inventory group; none for every host
    on_change: str = RECONFIGURE  # one of ACTIONS; of PARSED_FILES, the settings decide
    secret: bool = False  # neither its text nor its checksum is ever shown
    owner: str = ""  # an empty one, like an empty group, is left as it is
    group: str = ""
    run_by: Sequence[str] = ()  # for a program that Slurm runs, the roles of the hosts on which it does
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
    """One that is made with a `key` may be shown, since nobody can try passwords against it."""
    data = text.encode("utf-8", "surrogateescape")
    return (hmac.new(key.encode(), data, hashlib.sha256) if key else hashlib.sha256(data)).hexdigest()
