"""The common interface of apt and dnf.

Ansible's own modules cannot query a repository that the host does not have yet, or finish an interrupted install.
"""

import abc
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._runner import Runner

# Fetching package lists and installing take longer than any Slurm command.
_TIMEOUT = 3600
_SLURM_NAME = re.compile(r"slurm.*|sackd|sview|libslurm.*|libpmi(0|2-0)(t64|-dev)?|lib(pam|nss)-slurm.*")
# Other programs that have Slurm in their name, such as slurm-mail, count their versions from 1.
_SLURM_VERSION = re.compile(r"(\d+:)?[1-9]\d\.(0[258]|11)\b")


class Repository(NamedTuple):
    """The variable slurm_repository."""

    name: str
    baseurl: str  # empty for a repository that the host already has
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
    # Each vendor's package for each command, best vendor first. The vendor's other packages depend on `base`.
    vendors: Mapping[str, Mapping[str, str]]

    def __init__(self, runner: Runner, repository: Optional[Repository]) -> None:
        self.repository = repository
        self._runner = runner.with_env()
        self._runner.timeout = max(runner.timeout, _TIMEOUT)

    def slurm_packages(self) -> Dict[str, str]:
        return {name: version for name, version in self.installed().items() if is_slurms(name, version)}

    @abc.abstractmethod
    def installed(self) -> Dict[str, str]:
        """Return the version of every fully or partly installed package."""

    @abc.abstractmethod
    def owner(self, path: str) -> Optional[str]:
        """Return the package that owns a file."""

    @abc.abstractmethod
    def available(self, names: Sequence[str]) -> Dict[str, List[str]]:
        """Return each package's available versions, best first. The host's sources are not changed."""

    @abc.abstractmethod
    def pinned(self, name: str, version: str) -> str:
        """Return the argument that selects this version of the package."""

    @abc.abstractmethod
    def install(self, packages: Sequence[str]) -> None:
        """Install without removing packages or starting daemons, then hold Slurm's packages."""

    @abc.abstractmethod
    def finish(self, packages: Sequence[str], added: Sequence[str]) -> None:
        """Complete an interrupted `install`. `added` lists the packages that appeared since it began."""

    @abc.abstractmethod
    def is_example(self, path: str) -> bool:
        """Whether a configuration file comes from a package and is unmodified."""

    @abc.abstractmethod
    def unheld(self) -> List[str]:
        """Return the Slurm packages that a system update could replace."""

    @abc.abstractmethod
    def hold(self) -> None:
        """Exclude Slurm's packages from system updates."""

    @abc.abstractmethod
    def download(self, versions: Mapping[str, str], folder: str) -> None:
        """Download and verify the packages and their dependencies. Raise if a non-Slurm package would be removed."""

    @abc.abstractmethod
    def download_installed(self, versions: Mapping[str, str], folder: str) -> None:
        """Download these installed packages, without their dependencies."""

    @abc.abstractmethod
    def unpack(self, files: Sequence[str], root: str) -> None:
        """Extract the packages without running their scripts."""

    @abc.abstractmethod
    def test_replacement(self, files: Sequence[str]) -> None:
        """Raise if `replace` would fail, as with a signature that is not accepted or a file of another package."""

    @abc.abstractmethod
    def replace(self, files: Sequence[str], again: bool) -> None:
        """Replace the held packages with these files, and start no daemon. Set `again` after an interruption."""


def is_slurms(name: str, version: str) -> bool:
    return bool(_SLURM_NAME.fullmatch(name) and _SLURM_VERSION.match(version))
