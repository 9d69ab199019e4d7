"""What installing asks of apt and of dnf.

Ansible's modules for them cannot list a repository that the host does not have yet, or finish an interrupted install.
"""

import abc
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._runner import Runner

# Fetching package lists and installing take longer than any command of Slurm's.
_TIMEOUT = 3600
_SLURM_NAME = re.compile(r"slurm.*|sackd|sview|libslurm.*|libpmi(0|2-0)(t64|-dev)?|lib(pam|nss)-slurm.*")
# Other programs that have Slurm in their name, such as slurm-mail, count their versions from 1.
_SLURM_VERSION = re.compile(r"(\d+:)?[1-9]\d\.(0[258]|11)\b")
REPOSITORY_OPTION = {
    "type": "dict",
    "options": {
        "name": {"type": "str", "required": True},
        "baseurl": {"type": "str", "default": ""},
        "gpgkey": {"type": "str", "default": "", "no_log": False},
        "gpgcheck": {"type": "bool", "default": True},
        "suite": {"type": "str", "default": ""},
        "components": {"type": "list", "elements": "str", "default": []},
    },
}


class Repository(NamedTuple):
    """The variable slurm_repository."""

    name: str
    baseurl: str  # empty for one that the host has
    gpgkey: str
    gpgcheck: bool
    suite: str
    components: List[str]


class WantedSoftware(NamedTuple):
    mariadb: bool  # whether slurmdbd's database is to be on this host
    package_names: Mapping[str, str]
    repository: Optional[Repository]


class PackageManager(abc.ABC):
    name: str
    # Each vendor's package for each command, best vendor first. `base` is what the vendor's others depend on.
    vendors: Mapping[str, Mapping[str, str]]

    def __init__(self, runner: Runner, repository: Optional[Repository]) -> None:
        self.repository = repository
        self._runner = runner.with_env()
        self._runner.timeout = max(runner.timeout, _TIMEOUT)

    def slurm_packages(self) -> Dict[str, str]:
        return {name: version for name, version in self.installed().items() if is_slurms(name, version)}

    @abc.abstractmethod
    def installed(self) -> Dict[str, str]:
        """The version of every package that is here, whole or in part."""

    @abc.abstractmethod
    def owner(self, path: str) -> Optional[str]:
        """The package that a file came with."""

    @abc.abstractmethod
    def available(self, names: Sequence[str]) -> Dict[str, List[str]]:
        """The versions on offer of each package, best first. The host's own sources stay as they are."""

    @abc.abstractmethod
    def pinned(self, name: str, version: str) -> str:
        """How to ask for that version."""

    @abc.abstractmethod
    def install(self, packages: Sequence[str]) -> None:
        """Remove no package, start no daemon, and hold Slurm's."""

    @abc.abstractmethod
    def finish(self, packages: Sequence[str], added: Sequence[str]) -> None:
        """Like `install`, after one that was interrupted. `added` are the packages that came since that one began."""

    @abc.abstractmethod
    def is_example(self, path: str) -> bool:
        """Whether a configuration file is as a package brought it."""

    @abc.abstractmethod
    def unheld(self) -> List[str]:
        """Those of Slurm's packages that an update of the system could replace."""

    @abc.abstractmethod
    def hold(self) -> None:
        """Keep every update of the system from Slurm's packages."""

    @abc.abstractmethod
    def download(self, versions: Mapping[str, str], folder: str) -> None:
        """These packages and what they need, verified. Raises if installing them would remove any but Slurm's."""

    @abc.abstractmethod
    def download_installed(self, versions: Mapping[str, str], folder: str) -> None:
        """These packages alone, which the host has."""

    @abc.abstractmethod
    def unpack(self, files: Sequence[str], root: str) -> None:
        """Run none of their scripts."""

    @abc.abstractmethod
    def replace(self, files: Sequence[str], again: bool) -> None:
        """Install downloaded packages in place of the held ones, and start no daemon. `again` after an interruption."""


def is_slurms(name: str, version: str) -> bool:
    return bool(_SLURM_NAME.fullmatch(name) and _SLURM_VERSION.match(version))
