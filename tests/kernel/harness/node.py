"""The virtual machine as a cluster of one host."""

import contextlib

from tests.cluster.harness.hosts_image import LOGIN
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.kernel.harness.machine import CPUS, GPUS, NAME

CGROUP_CONF = "/etc/slurm/cgroup.conf"
LOG = "/var/log/slurm/slurmd.log"
MEM_MB = 60
PATIENCE = 600


class Node(Site):
    def __init__(self, machine):
        super().__init__(machine, {"slurm_controller": [NAME], "slurm_compute": [NAME]})
        layout = {"sockets": 1, "cores_per_socket": CPUS, "threads_per_core": 1, "memory_mb": 900}
        self.host_variables[NAME] = {"slurm_hardware": {**layout, "gres": [{"name": "gpu", "count": len(GPUS)}]}}

    def sh(self, script):
        return self.slurm("sh", "-ec", script)

    def start_job(self, script, *options):
        return self.submit(f"--mem={MEM_MB}", "--output=/tmp/%j.out", *options, script=script, user=LOGIN)

    def end_of(self, job):
        waiting = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "")
        wait_until(
            lambda: self.job_state(job) not in waiting, lambda: self.sh(f"squeue; sinfo -R; tail {LOG}"), PATIENCE
        )
        return self.job_state(job)

    def output(self, script, *options):
        job = self.start_job(script, *options)
        state, said = self.end_of(job), self.sh(f"cat /tmp/{job}.out")
        assert state == "COMPLETED", said
        return said

    def fate_of_using(self, times):
        """The end of a job that fills this many times its --mem."""
        return self.end_of(self.start_job(f"dd if=/dev/zero of=/dev/null count=1 bs={int(times * MEM_MB)}M"))

    def restart_slurmd(self):
        self.sh("systemctl stop slurmd; systemctl reset-failed; systemctl start slurmd")
        wait_until(lambda: self.hosts.attempt(NAME, "scontrol", "show", "slurmd").returncode == 0, "slurmd", PATIENCE)

    def last_words_of_slurmd(self):
        """What a slurmd that is started now says as it dies."""
        self.sh(f"systemctl stop slurmd; : > {LOG}")
        done = self.hosts.attempt(NAME, "timeout", "120", "slurmd", "-D")
        assert done.returncode == 1, done.stderr
        return done.stderr + self.sh(f"cat {LOG}")

    @contextlib.contextmanager
    def without(self, *keys):
        """slurmd runs on a cgroup.conf that lacks these keys."""
        self.sh(f"cp {CGROUP_CONF} /root/cgroup.conf; sed -i -E '/^({'|'.join(keys)})=/d' {CGROUP_CONF}")
        try:
            self.restart_slurmd()
            yield
        finally:
            self.sh(f"cp /root/cgroup.conf {CGROUP_CONF}")
            self.restart_slurmd()
