"""What a host lacks, and the packages on offer for it. An installed Slurm is never upgraded, so additions match it."""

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
# It stands among the commands that a host lacks. Only Debian packages it apart from the rest.
JWT_PLUGIN = "auth_jwt"
_JWT_PACKAGE, _DEBIANS_PLUGINS = "slurm-wlm-jwt-plugin", "/usr/lib/*/slurm-wlm"
# The package of each other command, which is the same in both families.
_OTHERS = {keys.PROGRAM: keys.PACKAGE, "logrotate": "logrotate", "mysqld_safe": "mariadb-server", "dbus": "dbus"}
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
    commands += ["mysqld_safe"] * (mariadb and not runner.find("mariadbd") and not runner.find("mysqld"))
    # Slurm's cgroup/v2 plugin talks to systemd over the system bus. dbus-daemon alone may serve only sessions.
    lacks_bus = os_family and "compute" in roles and not any(map(os.path.exists, _BUS_UNITS))
    return [command for command in commands if not runner.find(command)] + (["dbus"] if lacks_bus else [])


def lacks_jwt_plugin(runner: Runner, os_family: Optional[str]) -> bool:
    """Whether the host has, or may get, Debian's Slurm without it."""
    scontrol = runner.find("scontrol")
    is_debians = scontrol in ("/usr/bin/scontrol", "/bin/scontrol") and glob.glob(f"{_DEBIANS_PLUGINS}/auth_munge.so")
    may_be_debians = os_family == "Debian" and (is_debians or not scontrol)
    return bool(may_be_debians) and not glob.glob(f"{_DEBIANS_PLUGINS}/{JWT_PLUGIN}.so")


def other_packages(commands: Sequence[str], names: Mapping[str, str]) -> List[str]:
    """`names` has the site's own package for some commands."""
    return [names.get(command, _OTHERS[command]) for command in commands if command in _OTHERS]


def slurm_offers(
    manager: PackageManager, commands: Sequence[str], present: Optional[str], names: Mapping[str, str]
) -> List[Offer]:
    """The best offer of each vendor and release, best first. `present` is the path of a Slurm command that is here."""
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
        # It may be a virtual package, or a name with a version. The package manager judges it.
        return [Offer("", "", list(last))]
    wanted = " or ".join(", ".join(packages) for packages in sets)
    wanted += f" in the installed version, {version}" if version else " in one version"
    raise InputError(
        f"{manager.name} does not offer {wanted}. "
        "Name a repository that does in slurm_repository, or other packages in slurm_package_names."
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
        here = [name for name in packages.values() if name in installed]
        if here:
            return [vendor], installed[owner or here[0]]
    return list(manager.vendors), installed[owner] if owner else None


def _package_sets(
    manager: PackageManager, vendor: str, commands: Sequence[str], names: Mapping[str, str]
) -> List[Tuple[Tuple[str, ...], str]]:
    """The best first. A Debian that offers no package of the JWT plugin may have it among the others."""
    programs = [command for command in commands if command != JWT_PLUGIN]
    packages, whose = _package_set(manager, vendor, programs, names)
    if JWT_PLUGIN not in commands or not (vendor == "Debian" or JWT_PLUGIN in names):
        return [(packages, whose)]
    return [((*packages, names.get(JWT_PLUGIN, _JWT_PACKAGE)), whose)] + [(packages, whose)] * bool(programs)


def _package_set(
    manager: PackageManager, vendor: str, commands: Sequence[str], names: Mapping[str, str]
) -> Tuple[Tuple[str, ...], str]:
    """The vendor's packages under the site's names, and the vendor if they are all still its own."""
    usual = manager.vendors[vendor]
    packages = [names.get(command, usual[command]) for command in commands]
    if not set(packages) <= set(usual.values()):
        return tuple(packages), ""
    # apt takes a dependency only in its best version, unless it is named too.
    return tuple(dict.fromkeys([*packages, usual["base"]])), "" if set(commands) <= set(names) else vendor


def release_in(text: str) -> str:
    """Empty for a version that is no release of Slurm."""
    try:
        return str(parse_release(text))
    except InputError:
        return ""
