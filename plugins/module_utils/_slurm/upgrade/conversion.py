"""Runs the new slurmdbd from its unpacked packages until it has converted a database.

It runs as a separate systemd unit, so it survives a lost connection and has no time limit. No client knows its port.
"""

import math
import os
import pwd
import socket
import time
from typing import Mapping

from ..._files import write_atomically
from ..._waiting import wait_until
from ..conf.lines import read_plain_conf
from ..daemons.slurmdbd import without_outside_effects
from ..host.files import read_text
from ..host.services import Service, listens
from ..trial.files import settings_text
from .host_upgrade import HostUpgrade
from .unpacked import new_slurm

# After this error, slurmdbd retries forever.
_CANNOT_LOG_IN = "mysql_real_connect failed"


class Conversion:
    def __init__(self, upgrade: HostUpgrade, purpose: str) -> None:
        self._task, self._name, self._runner = upgrade, purpose, upgrade.long_runner
        self._unit = f"hpcops-slurmdbd-{purpose}"
        self._folder = upgrade.workspace.path(purpose)

    def is_running(self) -> bool:
        return Service(self._runner, self._unit).is_active()

    def start(self, site: Mapping[str, str], database: str) -> None:
        """`site` is slurmdbd.conf."""
        self.stop()
        new, folder = new_slurm(self._task), self._task.workspace.new_folder(self._name, private=True)
        user = pwd.getpwnam(site.get("slurmuser", "root"))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        settings = {
            **without_outside_effects(site),
            **new.settings(site),
            "dbdhost": "localhost",
            "dbdport": str(port),
            "storageloc": database,
            "authtype": "auth/munge",
            "logfile": f"{folder}/log",
            "pidfile": f"{folder}/pid",
            "debuglevel": "info",
        }
        owner = user.pw_uid, user.pw_gid
        write_atomically(f"{folder}/slurmdbd.conf", settings_text(settings), 0o600, owner)
        os.chown(folder, *owner)
        options = [f"--unit={self._unit}", f"--uid={user.pw_name}", f"--setenv=SLURM_CONF={folder}/slurm.conf"]
        # Use a shell, because SELinux does not let systemd start a program in /var/lib.
        program = ["/bin/sh", "-c", 'exec "$0" -D -s', new.runner.find("slurmdbd") or "slurmdbd"]
        self._runner.run(["systemd-run", *options, *program])

    def wait(self) -> float:
        """Return the seconds since slurmdbd started. It opens its port once the database is converted."""
        conf, service = f"{self._folder}/slurmdbd.conf", Service(self._runner, self._unit)
        port = int(read_plain_conf(conf)["dbdport"])

        def is_done() -> bool:
            if listens(port):
                return True
            log = read_text(f"{self._folder}/log", 1024) or ""
            if service.has_stopped() or _CANNOT_LOG_IN in log:
                raise service.failure("did not convert the database", log)
            return False

        try:
            wait_until(is_done, math.inf, longest_pause=5)
            return time.time() - os.path.getmtime(conf)
        finally:
            self.stop()

    def stop(self) -> None:
        self._runner.attempt(["systemctl", "stop", self._unit])
        self._runner.attempt(["systemctl", "reset-failed", self._unit])
