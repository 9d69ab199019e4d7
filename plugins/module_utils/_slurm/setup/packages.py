"""Which packages a host lacks. An installed Slurm is never upgraded, so additions are pinned to its version."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._runner import Runner

# Each command that a role needs, and its package in Debian and in the EL family.
_PACKAGES = {
    "munged": {"Debian": "munge", "RedHat": "munge"},
    "logrotate": {"Debian": "logrotate", "RedHat": "logrotate"},
    "scontrol": {"Debian": "slurm-client", "RedHat": "slurm"},
    "slurmctld": {"Debian": "slurmctld", "RedHat": "slurm-slurmctld"},
    "slurmd": {"Debian": "slurmd", "RedHat": "slurm-slurmd"},
    "slurmdbd": {"Debian": "slurmdbd", "RedHat": "slurm-slurmdbd"},
    "mysqld_safe": {"Debian": "mariadb-server", "RedHat": "mariadb-server"},
}
_SLURM = ("scontrol", "slurmctld", "slurmd", "slurmdbd")
DAEMONS = {"primary": "slurmctld", "backup": "slurmctld", "compute": "slurmd", "database": "slurmdbd"}


class Missing(NamedTuple):
    packages: List[str]
    problems: List[str]


def family(os_release: str) -> Optional[str]:
    ids = set(" ".join(re.findall(r"^ID(?:_LIKE)?=[\"']?([^\"'\n]*)", os_release, re.MULTILINE)).split())
    return "Debian" if ids & {"debian", "ubuntu"} else "RedHat" if ids & {"rhel", "fedora", "centos"} else None


def missing(
    runner: Runner, os_family: Optional[str], roles: Sequence[str], names: Mapping[str, str], has_repository: bool
) -> Missing:
    """`names` has the site's own package for some commands."""
    commands = ["munged", "logrotate", "scontrol", *(DAEMONS[role] for role in roles if role in DAEMONS)]
    commands += ["mysqld_safe"] * ("mariadb" in roles and not runner.find("mariadbd") and not runner.find("mysqld"))
    absent = [command for command in commands if not runner.find(command)]
    if not absent:
        return Missing([], [])
    if not os_family:
        return Missing([], [f"{', '.join(absent)} cannot be installed on this system. Install them by other means."])
    packages: Dict[str, str] = {command: names.get(command, _PACKAGES[command][os_family]) for command in absent}
    slurm = [command for command in absent if command in _SLURM]
    if slurm and os_family == "RedHat" and not has_repository:
        return Missing([], ["the EL family has no Slurm of its own. Name a repository in slurm_repository."])
    present = next(filter(None, map(runner.find, _SLURM)), None)
    if slurm and present:
        version = _package_version(runner, os_family, present)
        if not version:
            return Missing([], [f"its Slurm ({present}) is not from a package. Install {', '.join(slurm)} beside it."])
        packages.update({name: f"{packages[name]}{'=' if os_family == 'Debian' else '-'}{version}" for name in slurm})
    return Missing(list(packages.values()), [])


def _package_version(runner: Runner, os_family: str, path: str) -> Optional[str]:
    if os_family == "RedHat":
        found = runner.attempt(["rpm", "--query", "--queryformat", "%{VERSION}-%{RELEASE}", "--file", path])
        return None if found.rc else found.stdout
    owner = runner.attempt(["dpkg-query", "--search", path])
    return (
        None
        if owner.rc
        else runner.run(["dpkg-query", "--show", "--showformat=${Version}", owner.stdout.split(":")[0]])
    )
