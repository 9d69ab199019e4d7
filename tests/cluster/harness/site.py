"""An inventory of whole test hosts, and site.yml run on it."""

import subprocess

from tests.cluster.harness.sandbox import wait_until
from tests.support.interrupting import kill_run
from tests.support.paths import ROOT
from tests.support.run import ansible_env, play, playbook_argv, write_inventory


class Site:
    """`groups` and `variables` are the inventory, which a test changes as an administrator would."""

    def __init__(self, hosts, groups, **variables):
        self.hosts = hosts
        self.groups = groups
        self.host_variables = {}
        self.variables = _merged({"slurm_cluster_name": "lab", **hosts.variables}, variables)
        self.primary = groups["slurm_controller"][0]

    def change(self, **variables):
        self.variables = _merged(self.variables, variables)

    def inventory(self, groups=None, **variables):
        members = {
            group: {name: {**self.hosts.host_vars(name), **self.host_variables.get(name, {})} for name in names}
            for group, names in {**self.groups, **(groups or {})}.items()
        }
        return write_inventory(self.hosts.base, members, **_merged(self.variables, variables))

    def run(self, *options, succeeds=True, groups=None, **variables):
        """`groups` and `variables` hold for this run only."""
        return play("site.yml", self.inventory(groups, **variables), *options, succeeds=succeeds)

    def run_and_kill(self, task, playbook="site.yml", **extra_vars):
        """Kill the run as this task begins."""
        argv = playbook_argv(playbook, self.inventory(), variables=extra_vars)
        env = ansible_env(ANSIBLE_DISPLAY_SKIPPED_HOSTS="1", PYTHONUNBUFFERED="1")
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(argv, cwd=ROOT, env=env, text=True, start_new_session=True, **pipes) as process:
            assert any(task in line for line in process.stdout), f"the run ended before {task}"
            kill_run(process)

    def logs_in(self, user, host):
        argv = [self.hosts.base / "ssh", "-o", "BatchMode=yes", f"{user}@{host}", "true"]
        return subprocess.run(argv, capture_output=True, check=False).returncode == 0

    def slurm(self, *argv, host=None, **options):
        return self.hosts.run(host or self.primary, *argv, **options).strip()

    def submit(self, *options, script="sleep 7200", user="root", host=None):
        return self.slurm("sbatch", "--parsable", *options, f"--wrap={script}", user=user, host=host)

    def job_state(self, job, host=None):
        return self.hosts.attempt(
            host or self.primary, "squeue", "-h", "-t", "all", "-j", job, "-o", "%T"
        ).stdout.strip()

    def wait_for_job(self, job, state, host=None):
        def situation():
            shown = self.hosts.attempt(host or self.primary, "sh", "-c", "squeue -t all; sinfo -R")
            return f"job {job} to be {state}\n{shown.stdout}{shown.stderr}"

        wait_until(lambda: self.job_state(job, host) == state, situation)

    def pid(self, host, daemon):
        return self.slurm("systemctl", "show", "--property=MainPID", "--value", daemon, host=host)

    def file(self, host, name="slurm.conf"):
        return self.hosts.root(host) / "etc/slurm" / name


def _merged(base, changes):
    """A mapping adds to the one of its name."""
    return {
        **base,
        **{key: {**base.get(key, {}), **value} if isinstance(value, dict) else value for key, value in changes.items()},
    }
