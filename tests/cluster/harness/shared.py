"""Whole hosts that are installed once, and that each test gets in the same state."""

import contextlib
import copy
import shutil

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.sandbox import wait_until


class SharedSite:
    """Saves the disks of an installed `Site`, and lends out hosts that were booted from them.

    `settle(site)` adds what no disk holds, such as a running job, after each boot.
    """

    def __init__(self, site, folder, settle=lambda site: None):
        self._original, self._settle = site, settle
        self._disks = site.hosts.save(folder)
        self._booted = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._discard()
        shutil.rmtree(self._disks.folder)

    @contextlib.contextmanager
    def lent_to(self, test):
        """The next test gets the same hosts only if this one passes and has the mark `keeps_state`."""
        try:
            if not self._booted:
                self._boot()
            yield _copy(self._booted, self._booted.hosts)
        except BaseException:
            self._discard()
            raise
        if not (test.get_closest_marker("keeps_state") and getattr(test, "passed", False)):
            self._discard()

    def _boot(self):
        before = self._original.hosts
        self._booted = _copy(self._original, Hosts(before.release, before.names, saved=self._disks))
        _wait_until_idle(self._booted)
        self._settle(self._booted)

    def _discard(self):
        if self._booted:
            self._booted.hosts.close()
        self._booted = None


def _copy(site, hosts):
    return copy.deepcopy(site, {id(site.hosts): hosts})


def _wait_until_idle(site):
    def ask(*argv):
        # Only a login shell finds a Slurm that is under a prefix.
        return site.hosts.attempt(site.primary, "bash", "--login", "-c", '"$@"', "bash", *argv).stdout

    def idle():
        nodes = ask("scontrol", "--oneliner", "show", "nodes")
        if not nodes or "SlurmdStartTime=None" in nodes:
            return False
        if down := ask("sinfo", "-h", "-t", "down", "-o", "%N").split():
            ask("scontrol", "update", f"NodeName={','.join(down)}", "State=RESUME")
        return set(ask("sinfo", "-h", "-o", "%T").split()) == {"idle"}

    if site.variables.get("slurm_configless"):
        # On 22.05, a configless slurmd that boots before its controller can hang.
        wait_until(lambda: " is UP" in ask("scontrol", "ping").partition("\n")[0], "slurmctld")
        for name in site.groups["slurm_compute"]:
            site.hosts.attempt(name, "systemctl", "kill", "--signal=KILL", "slurmd")
            site.hosts.run(name, "systemctl", "restart", "slurmd")
    wait_until(idle, lambda: f"the saved cluster to come up\n{ask('sh', '-c', 'sinfo; sinfo -R; journalctl -n 30')}")
    if "slurm_database" in site.groups:
        wait_until(lambda: ask("sacctmgr", "-n", "show", "cluster"), "slurmdbd")
