"""Whole hosts that are installed once, and that each test gets in the same state."""

import contextlib
import copy
import fcntl
import pickle
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.cluster.harness.hosts import Hosts, SavedDisks
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site


class SavedSite(NamedTuple):
    site: Site  # without its hosts
    release: str
    names: list
    disks: SavedDisks


def saved_once(folder, installed):
    """The disks of the `Site` that `with installed()` gives. The first worker to ask installs it, and others wait."""
    folder.mkdir(exist_ok=True)
    record = folder / "site.pickle"
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not record.exists():
            with installed() as site:
                hosts = site.hosts
                disks = hosts.save(Path(tempfile.mkdtemp(dir=folder)))
            record.write_bytes(pickle.dumps(SavedSite(_copy(site, None), hosts.release, hosts.names, disks)))
    return pickle.loads(record.read_bytes())


class SharedSite:
    """Lends out hosts that were booted from the disks of a `SavedSite`.

    `settle(site)` adds what no disk holds, such as a running job, after each boot.
    """

    def __init__(self, saved, settle=lambda site: None):
        self._saved, self._settle = saved, settle
        self._booted = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._discard()

    @contextlib.contextmanager
    def lent_to(self, test):
        """The next test gets the same hosts only if this one passes and has the mark `keeps_state`."""
        try:
            if not self._booted:
                self.boot()
            yield _copy(self._booted, self._booted.hosts)
        except BaseException:
            self._discard()
            raise
        if not (test.get_closest_marker("keeps_state") and getattr(test, "passed", False)):
            self._discard()

    def boot(self):
        site, release, names, disks = self._saved
        self._booted = _copy(site, Hosts(release, names, saved=disks))
        _wait_until_idle(self._booted)
        self._settle(self._booted)
        return self._booted

    def _discard(self):
        if self._booted:
            self._booted.hosts.close()
        self._booted = None


def _copy(site, hosts):
    other = copy.deepcopy(site, {id(site.hosts): None})
    other.hosts = hosts
    return other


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
