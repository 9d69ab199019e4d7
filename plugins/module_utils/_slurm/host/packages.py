"""Finds the commands that a host lacks, and packages for them. New packages must match an installed Slurm."""

import glob
import os
import re
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._runner import Runner
from ..daemons.registry import DAEMONS, daemons_of
from ..settings import parse_release
from . import keys
from .apt import Apt
from .dnf import Dnf
from .files import read_text
from .observed import Offer
from .package_manager import PackageManager, Repository

SLURM_COMMANDS = ("scontrol", *DAEMONS)
# This plugin is listed with a host's missing commands. Only Debian has a separate package for it.
JWT_PLUGIN = "auth_jwt"
_JWT_PACKAGE, _DEBIAN_PLUGIN_DIR = "slurm-wlm-jwt-plugin", "/usr/lib/*/slurm-wlm"
# The packages of the commands that are not Slurm's. Both OS families use the same names.
_OTHER_PACKAGES = {
    keys.PROGRAM: keys.PACKAGE,
    "logrotate": "logrotate",
    "mysqld_safe": "mariadb-server",
    "dbus": "dbus",
}
_BUS_UNITS = ("/lib/systemd/system/dbus.service", "/lib/systemd/system/dbus-broker.service")


def family(os_release: str) -> Optional[str]:
    ids = set(" ".join(re.findall(r"^ID(?:_LIKE)?=[\"']?([^\"'\n]*)", os_release, re.MULTILINE)).split())
    return "Debian" if ids & {"debian", "ubuntu"} else "RedHat" if ids & {"rhel", "fedora", "centos"} else None


def this_family() -> Optional[str]:
    return family(read_text("/etc/os-release") or "")


def manager_for(runner: Runner, os_family: str, repository: Optional[Repository]) -> PackageManager:
    return Apt(runner, repository) if os_family == "Debian" else Dnf(runner, repository)


def missing_commands(runner: Runner, os_family: Optional[str], roles: Sequence[str], mariadb: bool) -> List[str]:
    commands = [keys.PROGRAM, "logrotate", "scontrol", *(daemon.name for daemon in daemons_of(roles))]
    if mariadb and not runner.find("mariadbd") and not runner.find("mysqld"):
        commands.append("mysqld_safe")
    # Slurm's cgroup/v2 plugin talks to systemd over the system bus. dbus-daemon alone may serve only sessions.
    lacks_bus = os_family and "compute" in roles and not any(map(os.path.exists, _BUS_UNITS))
    return [command for command in commands if not runner.find(command)] + (["dbus"] if lacks_bus else [])


def lacks_jwt_plugin(runner: Runner, os_family: Optional[str]) -> bool:
    """Whether the host has, or may get, Debian's Slurm without the JWT plugin."""
    scontrol = runner.find("scontrol")
    is_debian_slurm = scontrol in ("/usr/bin/scontrol", "/bin/scontrol") and glob.glob(
        f"{_DEBIAN_PLUGIN_DIR}/auth_munge.so"
    )
    may_be_debian_slurm = os_family == "Debian" and (is_debian_slurm or not scontrol)
    return bool(may_be_debian_slurm) and not glob.glob(f"{_DEBIAN_PLUGIN_DIR}/{JWT_PLUGIN}.so")


def other_packages(commands: Sequence[str], names: Mapping[str, str]) -> List[str]:
    """`names` is slurm_package_names, which overrides the package for some commands."""
    return [names.get(command, _OTHER_PACKAGES[command]) for command in commands if command in _OTHER_PACKAGES]


def slurm_offers(
    manager: PackageManager, commands: Sequence[str], present: Optional[str], names: Mapping[str, str]
) -> List[Offer]:
    """Return each vendor's best offer per release, best first. `present` is an installed Slurm command's path."""
    if isinstance(manager, Dnf) and not manager.repository:
        raise InputError("the EL family has no Slurm of its own. Name a repository in slurm_repository.")
    vendors, version = _installed_slurm(manager, commands, present)
    sets = dict(pair for vendor in vendors for pair in _package_sets(manager, vendor, commands, names))
    available = manager.available(sorted({name for packages in sets for name in packages}))
    offers: Dict[Tuple[str, str], Offer] = {}
    for packages, vendor in sets.items():
        for offered in available.get(packages[0], []):
            if version in (None, offered) and all(offered in available.get(name, []) for name in packages):
                offer = Offer(vendor, release_in(offered), [manager.pinned(name, offered) for name in packages])
                offers.setdefault((vendor, offer.release), offer)
    if offers:
        return list(offers.values())
    last = list(sets)[-1]
    if not version and any(not available.get(names[command]) for command in commands if command in names):
        # The site's name may be a virtual package or include a version. Let the package manager decide.
        return [Offer("", "", list(last))]
    wanted = " or ".join(", ".join(packages) for packages in sets)
    wanted += f" in the installed version, {version}" if version else " in one version"
    raise InputError(
        f"{manager.name} does not offer {wanted}. "
        "Name a repository that has these packages in slurm_repository, or other packages in slurm_package_names."
    )


def _installed_slurm(
    manager: PackageManager, commands: Sequence[str], present: Optional[str]
) -> Tuple[List[str], Optional[str]]:
    """The vendors whose packages may be added, and the version that they must have."""
    installed = manager.installed()
    owner = present and manager.owner(present)
    if present and not owner:
        raise InputError(f"its Slurm ({present}) is not from a package. Install {', '.join(commands)} beside it.")
    for vendor, packages in manager.vendors.items():
        present_packages = [name for name in packages.values() if name in installed]
        if present_packages:
            return [vendor], installed[owner or present_packages[0]]
    return list(manager.vendors), installed[owner] if owner else None


def _package_sets(
    manager: PackageManager, vendor: str, commands: Sequence[str], names: Mapping[str, str]
) -> List[Tuple[Tuple[str, ...], str]]:
    """Return the best set first. If Debian has no separate JWT package, the other packages may include it."""
    programs = [command for command in commands if command != JWT_PLUGIN]
    packages, set_vendor = _package_set(manager, vendor, programs, names)
    if JWT_PLUGIN not in commands or not (vendor == "Debian" or JWT_PLUGIN in names):
        return [(packages, set_vendor)]
    with_plugin = ((*packages, names.get(JWT_PLUGIN, _JWT_PACKAGE)), set_vendor)
    return [with_plugin, (packages, set_vendor)] if programs else [with_plugin]


def _package_set(
    manager: PackageManager, vendor: str, commands: Sequence[str], names: Mapping[str, str]
) -> Tuple[Tuple[str, ...], str]:
    """Return the packages with the site's overrides, and the vendor if they all still belong to that vendor."""
    usual = manager.vendors[vendor]
    packages = [names.get(command, usual[command]) for command in commands]
    if not set(packages) <= set(usual.values()):
        return tuple(packages), ""
    # apt installs only the best version of a dependency, unless the dependency is also named explicitly.
    return tuple(dict.fromkeys([*packages, usual["base"]])), "" if set(commands) <= set(names) else vendor


def release_in(text: str) -> str:
    """Return an empty string if the version is not a Slurm release."""
    try:
        return str(parse_release(text))
    except InputError:
        return ""
