"""A slurmctld in memory, behind SlurmClient and Service. tests/cluster/test_fake_slurm.py holds it to the real one."""

import re
from pathlib import Path

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.jobs import Job
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import Node
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.partitions import Partition
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release, Settings

# A setting that every check passes, and that slurmctld cannot load, for want of job_submit.lua.
FATAL = "JobSubmitPlugins=lua"
# From here a reconfigure is a new start, and a start keeps what a reconfigure keeps.
_RELAUNCHES = Release(23, 11)
_DEFAULTS = {"AuthType": "auth/munge", "SlurmdSpoolDir": "/var/spool/slurmd", "SlurmctldPort": "6817"}


class FakeSlurm:
    def __init__(self, slurm_conf, release):
        self.slurm_conf, self.release = Path(slurm_conf), release
        self.running = False
        self.settings, self.nodes, self.states = {}, {}, {}
        self.jobs, self.lost_jobs = [], []
        self.database = {"qos": [["normal"]], "assoc": [["", "root"], ["root", "root"]]}
        self.events = []  # each start, stop and reconfigure
        self.opened = set()  # each partition that was up after one of them

    def start(self):
        self.events.append("start")
        text = self.slurm_conf.read_text()
        self.running = FATAL not in text
        if self.running:
            self._load(keep_states="KeepPartState" in text and self.release >= _RELAUNCHES)

    def stop(self):
        self.events.append("stop")
        self.running = False

    def reconfigure(self):
        self.events.append("reconfigure")
        text = self.slurm_conf.read_text()
        # scontrol succeeds either way.
        self.running = FATAL not in text or self.release < _RELAUNCHES
        if self.running:
            self._load(keep_states="KeepPartState" in text)

    def submit(self, partition, node=None, user="root"):
        """A job that runs on `node`, or is held."""
        job = Job(*[""] * len(Job._fields))
        self.jobs.append(
            job._replace(user=user, partition=partition, nodes=node or "", state="RUNNING" if node else "PENDING")
        )

    def client(self):
        return FakeClient(self, self.slurm_conf)

    def _load(self, keep_states):
        lines = _lines(self.slurm_conf)
        self.settings = _settings(lines)
        self.nodes = {name: line for line in lines if "NodeName" in line for name in expand(line["NodeName"])}
        declared = {line["PartitionName"]: line.get("State", "UP") for line in lines if "PartitionName" in line}
        self.states = {name: self.states.get(name, state) if keep_states else state for name, state in declared.items()}
        self.opened |= {name for name, state in self.states.items() if state == "UP"}
        kept = [job for job in self.jobs if job.partition in self.states and job.nodes in ("", *self.nodes)]
        self.jobs, self.lost_jobs = kept, self.lost_jobs + [job for job in self.jobs if job not in kept]


class FakeClient:
    def __init__(self, slurm, slurm_conf):
        self._slurm, self._slurm_conf = slurm, Path(slurm_conf)

    def using(self, slurm_conf):
        return FakeClient(self._slurm, slurm_conf)

    def controllers_up(self):
        port = _settings(_lines(self._slurm_conf))["SlurmctldPort"]
        return [self._slurm.running and port == self._slurm.settings["SlurmctldPort"]]

    def settings(self):
        values = {**self._reached().settings, "SLURM_VERSION": self._slurm.release}
        return Settings("".join(f"{key} = {value}\n" for key, value in values.items()))

    def nodes(self):
        busy = {job.nodes for job in self._reached().jobs}
        blank = Node(*[None] * len(Node._fields))._replace(flags=frozenset(), gres="", slurmd_start_time=1)
        return [blank._replace(name=name, state="mixed" if name in busy else "idle") for name in self._slurm.nodes]

    def partitions(self):
        blank = Partition(*[None] * len(Partition._fields))
        return [blank._replace(name=name, state=state) for name, state in self._reached().states.items()]

    def jobs(self):
        return list(self._reached().jobs)

    def reconfigure(self):
        self._reached().reconfigure()

    def set_partition_state(self, name, state):
        self._reached().states[name] = state

    def show(self, what, columns):
        return self._slurm.database[what[0]]

    def _reached(self):
        if self.controllers_up() != [True]:
            raise CommandError("Unable to contact slurm controller")
        return self._slurm


class FakeService:
    """slurmctld's unit."""

    def __init__(self, slurm):
        self._slurm = slurm

    def is_active(self):
        return self._slurm.running

    def do(self, verb):
        if verb in ("stop", "restart"):
            self._slurm.stop()
        if verb in ("start", "restart"):
            self._slurm.start()

    def wait_until_healthy(self, answers):
        if not (self._slurm.running and answers()):
            raise self.failure("has stopped")

    def failure(self, what, stderr=""):
        return CommandError(f"slurmctld {what}.")


def _lines(path):
    return [dict(re.findall(r"(\w+)=(\S*)", line.partition("#")[0])) for line in path.read_text().splitlines()]


def _settings(lines):
    return {**_DEFAULTS, **{key: value for line in lines if len(line) == 1 for key, value in line.items()}}
