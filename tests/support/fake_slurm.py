"""An in-memory slurmctld. tests/cluster/test_fake_slurm.py compares its behaviour with the real daemon."""

import copy
import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import expand
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.job_requests import JobRequest
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import Node
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.partitions import Partition
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release, Settings
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.situation import JobState, Situation
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.rehearsal import Rehearsal, Seen

# This setting passes every check, but slurmctld cannot load it because job_submit.lua is missing.
FATAL = "JobSubmitPlugins=lua"
# From this release on, a reconfigure restarts the process, and a start keeps the same state as a reconfigure.
_RELAUNCHES = Release(23, 11)
_DEFAULTS = {"AuthType": "auth/munge", "SlurmdSpoolDir": "/var/spool/slurmd", "SlurmctldPort": "6817"}


class FakeSlurm:
    def __init__(self, slurm_conf, release):
        self.slurm_conf, self.release = Path(slurm_conf), release
        self.running = False
        self.settings, self.nodes, self.states = {}, {}, {}
        self.jobs, self.lost_jobs, self.drains = [], [], {}
        self.database = {"qos": [["normal"]], "assoc": [["", "root"], ["root", "root"]], "cluster": [["6817"]]}
        self.down = set()  # the nodes of `drains` that were set down instead
        self.requests = {}  # by job number, the fields of its request that a test sets
        self.events = []  # each start, stop and reconfigure
        self.rehearsals = 0
        self.opened = set()  # each partition that was up after any of these events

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
        number, state = str(len(self.jobs) + len(self.lost_jobs) + 1), "RUNNING" if node else "PENDING"
        self.jobs.append(JobState(number, number, user, "", partition, state, "None", node or "", "", "", "0"))

    def situation(self):
        busy = {job.nodes for job in self.jobs}
        blank = Node(*[None] * len(Node._fields))._replace(gres="", gres_used="", features=(), slurmd_start_time=1)
        nodes = {
            name: blank._replace(
                name=name,
                state="down" if name in self.down else "mixed" if name in busy else "idle",
                flags=frozenset(["DRAIN"] if name in self.drains.keys() - self.down else []),
                reason=self.drains.get(name),
            )
            for name in self.nodes
        }
        printed = {name: {} for name in self.states}
        return Situation({job.number: job for job in self.jobs}, nodes, {}, dict(self.states), printed)

    def rehearse(self, olds, new, reconfigures):
        def seen(side, keep_states):
            other = copy.deepcopy(self)
            other.jobs = other.jobs if Path(side.state_dir, "job_state").exists() else []
            other._load(keep_states, side.files["slurm.conf"])
            return Seen(other.situation(), [])

        self.rehearsals += 1
        return Rehearsal([seen(old, True) for old in olds], seen(new, False))

    def client(self):
        return FakeClient(self, self.slurm_conf)

    def _load(self, keep_states, text=None):
        lines = _lines(text or self.slurm_conf.read_text())
        self.settings, before = _settings(lines), self.nodes
        self.nodes = {name: line for line in lines if "NodeName" in line for name in expand(line["NodeName"])}
        declared = {line["PartitionName"]: line.get("State", "UP") for line in lines if "PartitionName" in line}
        self.states = {name: self.states.get(name, state) if keep_states else state for name, state in declared.items()}
        self.opened |= {name for name, state in self.states.items() if state == "UP"}
        self.drains = {name: reason for name, reason in self.drains.items() if name in self.nodes}
        for line in (line for line in lines if "DownNodes" in line):
            self.drains.update(dict.fromkeys(expand(line["DownNodes"]), line["Reason"]))
        kept = [
            job
            for job in self.jobs
            if job.partition in self.states and (not job.nodes or _cores(before, job) == _cores(self.nodes, job))
        ]
        if self.release >= _RELAUNCHES:
            kept = kept[: int(self.settings.get("MaxJobCount", 10000)) - 1]
        self.jobs, self.lost_jobs = kept, self.lost_jobs + [job for job in self.jobs if job not in kept]


class FakeClient:
    def __init__(self, slurm, slurm_conf):
        self._slurm, self._slurm_conf = slurm, Path(slurm_conf)
        self.runner = SimpleNamespace(run=lambda _: "")  # only sacct is run directly

    def using(self, slurm_conf):
        return FakeClient(self._slurm, slurm_conf)

    def controllers_up(self):
        port = _settings(_lines(self._slurm_conf.read_text()))["SlurmctldPort"]
        return [self._slurm.running and port == self._slurm.settings["SlurmctldPort"]]

    primary_is_up = SlurmClient.primary_is_up

    def settings(self):
        values = {**self._reached().settings, "SLURM_VERSION": self._slurm.release}
        return Settings("".join(f"{key} = {value}\n" for key, value in values.items()))

    def situation(self):
        return self._reached().situation()

    def job_requests(self):
        blank = JobRequest(*[""] * len(JobRequest._fields))._replace(het_job="N/A", priority="1")
        return [
            blank._replace(
                number=job.number, id=job.id, submission=job.number, state=job.state, user=job.user
            )._replace(partition=job.partition, **self._slurm.requests.get(job.number, {}))
            for job in self._reached().jobs
        ]

    def nodes(self):
        return list(self.situation().nodes.values())

    def ask_to_save(self, name):
        path = Path(self._reached().settings["StateSaveLocation"], name)
        path.touch()
        os.utime(path, ns=(time.time_ns(),) * 2)

    def drain(self, names, reason):
        self._reached().drains.update(dict.fromkeys(names, reason))

    def partitions(self):
        blank = Partition(*[None] * len(Partition._fields))
        return [blank._replace(name=name, state=state) for name, state in self._reached().states.items()]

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


def _cores(nodes, job):
    return job.nodes in nodes and nodes[job.nodes].get("CoresPerSocket")


def _lines(text):
    return [dict(re.findall(r'(\w+)="?((?<=")[^"]*|\S*)', line.partition("#")[0])) for line in text.splitlines()]


def _settings(lines):
    return {**_DEFAULTS, **{key: value for line in lines if len(line) == 1 for key, value in line.items()}}
