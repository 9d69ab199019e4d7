"""A Slurm of the user's own, which HPCOPS_SLURM_PREFIX or HPCOPS_SLURM_DEBS names."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

# A preinstalled host has these, and is offered the rest too.
INSTALLED = [f"slurm-smd{part}" for part in ("", "-client", "-slurmctld", "-slurmd", "-slurmdbd")]
PACKAGES = [*INSTALLED, *(f"slurm-smd-{part}" for part in ("sackd", "slurmrestd", "libpam-slurm-adopt"))]
DEBS_INSIDE = "/srv/own"
# A prefix may also hold a live cluster's files and keys, and those stay out of the tests.
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib64", "libexec")
_VERSION_HEADER = "include/slurm/slurm_version.h"


class OwnSlurm(NamedTuple):
    release: str
    prefix: Path | None
    files: list[Path]  # the packages, or the prefix's program folders

    @property
    def suite(self):
        """The Debian that it is taken to be built for."""
        return platform.freedesktop_os_release()["VERSION_CODENAME"]

    def fingerprint(self):
        paths = sorted(path for top in self.files for path in (top, *top.rglob("*")) if path.is_file())
        return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]

    def copy_into(self, root):
        """Packages go to DEBS_INSIDE. A prefix keeps its path, and reads /etc/slurm if it was built for PREFIX/etc."""
        target = root / str(self.prefix or DEBS_INSIDE).lstrip("/")
        target.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "-a", "--no-preserve=ownership", *self.files, target], check=True)
        if self.prefix:
            shutil.rmtree(target / "etc", ignore_errors=True)
            (target / "etc").symlink_to("/etc/slurm")


def named_in(environment):
    """Each Slurm that these variables name, by release."""
    readers = {"HPCOPS_SLURM_PREFIX": _under_prefix, "HPCOPS_SLURM_DEBS": _in_packages}
    found = [read(Path(environment[name]).absolute()) for name, read in readers.items() if environment.get(name)]
    by_release = {slurm.release: slurm for slurm in found}
    if len(by_release) < len(found):
        raise ValueError(f"{' and '.join(readers)} both name Slurm {found[0].release}. Set one at a time.")
    return by_release


def _under_prefix(prefix):
    needed = ("sbin/slurmctld", "sbin/slurmd", "sbin/slurmdbd", _VERSION_HEADER)
    missing = [name for name in needed if not (prefix / name).exists()]
    if missing:
        raise ValueError(f"HPCOPS_SLURM_PREFIX is {prefix}, which has no {missing[0]}.")
    if prefix.is_relative_to("/tmp") or prefix in (Path("/"), Path("/usr")):
        raise ValueError(f"HPCOPS_SLURM_PREFIX is {prefix}. It must be a folder of Slurm's own, outside /tmp.")
    folders = [prefix / name for name in _PROGRAM_FOLDERS if (prefix / name).exists()]
    # Nothing of it is run on this machine itself.
    year, month = bytes.fromhex(re.search(r"VERSION_NUMBER +0x(\w{4})", (prefix / _VERSION_HEADER).read_text())[1])
    return OwnSlurm(f"{year}.{month:02}", prefix, folders)


def _in_packages(folder):
    debs = []
    for name in PACKAGES:
        found = sorted(folder.glob(f"{name}_*.deb"))
        if len(found) != 1:
            raise ValueError(f"HPCOPS_SLURM_DEBS is {folder}, which has {len(found)} packages {name}_*.deb, not one.")
        debs.append(found[0].resolve())
    version = subprocess.check_output(["dpkg-deb", "--field", debs[0], "Version"], text=True)
    return OwnSlurm(re.search(r"\d\d\.\d\d", version)[0], None, debs)


OWN = named_in(os.environ)
