"""A controller or a database host, as a backup or a restore sees it."""

import contextlib
import os
import shutil
from typing import Dict, Iterator, Mapping, NamedTuple, Optional

from ..._errors import OptionNames, RefusedError
from ..._mutex import mutex
from ..._runner import Runner
from ..client import SlurmClient
from ..conf.lines import read_settings
from ..host import packages
from ..host.database import Database, has_client, login_of, read_login
from ..host.files import make_folder
from ..host.install import install
from ..host.options import HostOptions

_BUSY = "/run/hpcops-backup.lock"
_CLIENT_PACKAGES = {"Debian": "mariadb-client", "RedHat": "mariadb"}


class BackupHost(NamedTuple):
    host: HostOptions
    dump_timeout: int
    work_dir: str
    login_uid: int  # the user that Ansible connects as, who transfers the files

    def slurm(self) -> SlurmClient:
        return SlurmClient(self.host.runner()).using(self.path("slurm.conf"))

    def database(self, settings: Optional[Mapping[str, str]] = None) -> Database:
        """`settings` take the place of the host's slurmdbd.conf."""
        return Database(self._dump_runner(), login_of(settings) if settings else read_login(self.host.config_dir))

    def path(self, name: str) -> str:
        return os.path.join(self.host.config_dir, name)

    def settings(self, name: str = "slurm.conf") -> Dict[str, str]:
        return read_settings(self.path(name))

    def staging(self, purpose: str) -> str:
        return os.path.join(self.work_dir, f"hpcops-{purpose}")

    def new_staging(self, purpose: str) -> str:
        """Replaces the folder that an interrupted run left."""
        self.remove_staging(purpose)
        make_folder(self.work_dir)
        os.mkdir(self.staging(purpose), 0o700)
        return self.staging(purpose)

    def hand_over(self, folder: str) -> None:
        for path in (*(os.path.join(folder, name) for name in os.listdir(folder)), folder):
            os.chown(path, self.login_uid, -1)

    def remove_staging(self, purpose: str) -> None:
        path = self.staging(purpose)
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)

    def install_client(self) -> bool:
        """Return whether the client had to be installed. With a remote database, slurmdbd has only the library."""
        family = packages.this_family()
        if has_client(self.host.runner()) or not self.host.manage_packages or not family:
            return False
        manager = packages.manager_for(self._dump_runner(), family, None)
        install(manager, [], [_CLIENT_PACKAGES[family]], self.host.config_dir)
        return True

    def _dump_runner(self) -> Runner:
        return Runner(self.host.bin_dir, self.dump_timeout, called=OptionNames(timeout="backup_timeout"))


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Wait for the module of a killed run, which keeps running on the host."""
    if os.geteuid():
        raise RefusedError("A backup or a restore needs root. Set ansible_become to true for the host.")
    with mutex(_BUSY):
        yield
