"""Keeps the tests away from any Slurm, munge or database that this machine has."""

import ctypes
import os
import shlex
import subprocess

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import SLURM_PROGRAMS

PROGRAMS = (
    *SLURM_PROGRAMS,
    *("munge", "munged", "unmunge", "mungekey", "systemctl", "journalctl"),
    *("mariadb", "mariadbd", "mariadb-admin", "mariadb-dump", "mysql", "mysqld", "mysqladmin", "mysqldump"),
)
FOLDERS = (
    *("/etc/slurm", "/etc/munge", "/etc/mysql", "/run/slurm", "/run/munge", "/run/mysqld"),
    *("/var/lib/slurm", "/var/lib/mysql", "/var/lib/hpcops", "/var/log/slurm"),
)
_CLONE_NEWNS = 0x20000


class Decoys:
    """Programs that come first on PATH, in place of the machine's. Each records its call and fails.

    Every machine therefore looks like one with Slurm installed, and a test that would use that Slurm fails everywhere.
    """

    def __init__(self, folder):
        self.folder, self._log = folder, folder / "calls"
        self._log.touch()
        script = folder / "decoy"
        script.write_text(f'#!/bin/sh\necho "${{0##*/}} $*" >> {shlex.quote(str(self._log))}\nexit 1\n')
        script.chmod(0o755)
        for name in PROGRAMS:
            (folder / name).symlink_to(script.name)

    def take_calls(self):
        """The command lines that were run since the last call of this method."""
        calls = self._log.read_text().splitlines()
        if calls:
            self._log.write_text("")
        return calls


def drop_slurm_variables():
    """A login shell on a cluster often sets SLURM_CONF, which would lead the tests' own Slurm to that cluster."""
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "SALLOC_", "SRUN_"))]:
        del os.environ[name]


def cover_folders(folders=FOLDERS):
    """Make these folders empty and read-only for this process and its children. Only root could write to them."""
    present = [folder for folder in folders if os.path.isdir(folder)]
    # Root in a container may have no right to a mount namespace. No real Slurm is tested there either.
    if not present or os.geteuid() != 0 or ctypes.CDLL(None).unshare(_CLONE_NEWNS) != 0:
        return
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    for folder in present:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "ro,mode=755", "hidden", folder], check=True)
