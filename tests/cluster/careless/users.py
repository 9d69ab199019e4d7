"""The cluster's users, whose jobs of every kind come and go."""

import contextlib

from tests.cluster.careless.inventories import CONTROLLER
from tests.cluster.harness.waiting import wait_until

SHORT = "short"
_MOST_JOBS = 12
# Each start leaves a file on the node, by which the observer sees a job that runs twice.
_SCRIPT = "mktemp /tmp/start.$SLURM_JOB_ID.XXXXXX; exec sleep 30000"
_COMMON = ("--parsable", "--output=/dev/null", "--time=600")
_KINDS = [
    [],
    ["--no-requeue"],
    ["--nodes=2"],
    ["--qos=long"],
    ["--partition=side"],
    ["--partition=closed"],
    ["--partition=closed", "--qos=long", "--nodes=2"],
    ["--nodelist=n3"],
    ["--array=1-3%1"],
    ["--hold"],
    ["--begin=now+20days"],
    ["--dependency=singleton", "--job-name=chain"],
    ["--ntasks=1", ":", "--ntasks=1", "--time=600"],
]
_STREAM = f"""
until [ -e /tmp/enough ]; do
    sbatch {" ".join(_COMMON)} --job-name={SHORT} --time=1 --wrap='sleep 1' 2> /dev/null
    sleep 1.5
done > /tmp/short
"""


class Users:
    def __init__(self, hosts):
        self.hosts = hosts

    def begin(self):
        self._slurm("scontrol", "update", "PartitionName=closed", "State=DOWN")
        self._slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad fan")
        for options in (["--nodelist=n1", "--no-requeue"], ["--partition=closed", "--qos=long"], ["--partition=side"]):
            self.submit(*options)

    def submit(self, *options, user="admin"):
        """Slurm refuses some jobs, such as one for a node that is retired."""
        self.hosts.attempt(CONTROLLER, "sbatch", *_COMMON, *options, f"--wrap={_SCRIPT}", user=user)

    def come_and_go(self, chance):
        jobs = sorted(set(self._slurm("squeue", "-h", "-a", "-o", "%F").split()), key=int)
        ending = [job for job in jobs if chance.random() < (0.5 if len(jobs) > _MOST_JOBS else 0.15)]
        self.end(ending)
        for _ in range(chance.randint(0, 3)):
            options = chance.choice(_KINDS)
            self.submit(*options, user="admin" if "--qos=long" in options else chance.choice(["admin", "daemon"]))
        running = self._slurm("squeue", "-h", "-a", "-t", "running", "-o", "%i").split()
        if running and chance.random() < 0.1:
            self.hosts.attempt(CONTROLLER, "scontrol", "suspend", chance.choice(running))

    def end(self, jobs):
        if jobs:
            self.hosts.attempt(CONTROLLER, "scancel", *jobs)

    def reconfigure(self):
        self.hosts.attempt(CONTROLLER, "scontrol", "reconfigure")
        wait_until(lambda: not self.hosts.attempt(CONTROLLER, "sinfo").returncode, "slurmctld")

    @contextlib.contextmanager
    def short_jobs(self):
        """Give a list that has, on exit, the ids of the short jobs that were submitted meanwhile."""
        ids = []
        self._slurm("rm", "-f", "/tmp/enough")
        (self.hosts.root(CONTROLLER) / "tmp/stream").write_text(_STREAM)
        self._slurm("systemd-run", "--collect", "--unit=short-jobs", "bash", "--login", "/tmp/stream")
        yield ids
        self._slurm("touch", "/tmp/enough")
        wait_until(lambda: self.hosts.attempt(CONTROLLER, "systemctl", "is-active", "short-jobs").returncode, "sbatch")
        ids += self._slurm("cat", "/tmp/short").split()

    def _slurm(self, *argv):
        return self.hosts.run(CONTROLLER, *argv)
