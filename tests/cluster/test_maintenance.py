"""playbooks/maintain.yml on whole hosts that really reboot."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import REPLAYED_SLURM, ROOT
from tests.support.run import ansible_env, play, playbook_argv, run_module, write_inventory

PLAYBOOK = "playbooks/maintain.yml"
NODES = ["n1", "n2", "n3", "n4"]
# With ReturnToService=0, Slurm sets a node down when it has rebooted, which is the hardest case for resuming it.
SLURM_CONF = """\
ClusterName=lab
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=3600
MpiDefault=none
ReturnToService=0
GresTypes=gpu
NodeName=n[1-4] CPUs=1 RealMemory=100 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
"""
SITE_TASKS = """\
- name: Count the visit
  ansible.builtin.shell: echo {{ ansible_facts['hostname'] }} >> /var/tmp/{{ maintenance_name }}
"""


class Site:
    def __init__(self, hosts, folder):
        self.hosts, self.folder = hosts, folder
        members = {"slurm_controller": ["ctl"], "slurm_compute": NODES}
        groups = {group: {name: hosts.host_vars(name) for name in names} for group, names in members.items()}
        self.inventory = write_inventory(folder, groups, **hosts.finding_slurm)
        (folder / "update.yml").write_text(SITE_TASKS)

    def start(self):
        settings = self.hosts.variables
        for name in self.hosts.names:
            self.hosts.prepare_by_hand(name)
            etc = self.hosts.root(name) / "etc"
            (etc / "slurm/slurm.conf").write_text(SLURM_CONF + _lines(settings["slurm_config"]))
            (etc / "slurm/cgroup.conf").write_text(_lines(settings["slurm_cgroup_config"]))
            (etc / "slurm/gres.conf").write_text("Name=gpu File=/dev/nvidia[0-1]\n")
            (etc / "munge/munge.key").write_text("only for these test hosts" * 4)
            self.hosts.run(name, "sh", "-ec", "chown munge: /etc/munge/munge.key; chmod 400 /etc/munge/munge.key")
            nvidia_smi = (ROOT / "tests/mocks/nvidia-smi").read_text()
            self.hosts.run(name, "install", "/dev/stdin", "/usr/local/bin/nvidia-smi", stdin=nvidia_smi)
            self.show_gpus(name, 2)
            self.hosts.set_gpus(name, 2)
            self.hosts.run(name, "systemctl", "enable", "--now", "munge", "slurmctld" if name == "ctl" else "slurmd")
        self.wait_until_idle(NODES)

    def show_gpus(self, name, count):
        (self.hosts.root(name) / "usr/local/bin/nvidia-smi.json").write_text(json.dumps([{"name": "A40"}] * count))

    def slurm(self, *argv):
        return self.hosts.run("ctl", *argv).strip()

    def states(self):
        lines = self.slurm("sinfo", "-h", "-N", "-o", "%N|%T|%E").splitlines()
        rows = (line.split("|", 2) for line in lines)
        return {name: (state, reason.strip() or "none") for name, state, reason in rows}

    def wait_until_idle(self, names):
        wait_until(lambda: all(self.states()[name] == ("idle", "none") for name in names), self.states)

    def start_job(self, name):
        """A job that ends well when `end_job` is called, and not before."""
        script = "until rm /var/tmp/end 2> /dev/null; do sleep 0.3; done"
        job = self.slurm("sbatch", "--parsable", "--no-requeue", "-w", name, f"--wrap={script}")
        wait_until(lambda: self.job_state(job) == "RUNNING", "the job to start")
        return job

    def end_job(self, name, job):
        assert self.job_state(job) == "RUNNING"
        (self.hosts.root(name) / "var/tmp/end").touch()
        wait_until(lambda: self.job_state(job) == "COMPLETED", lambda: self.job_state(job))

    def job_state(self, job):
        return self.slurm("squeue", "-h", "-t", "all", "-j", job, "-o", "%T")

    def visits(self, update):
        paths = {name: self.hosts.root(name) / "var/tmp" / update for name in NODES}
        return {name: path.read_text().split().count(name) for name, path in paths.items() if path.exists()}

    def boots(self):
        journals = {name: self.hosts.run(name, "journalctl", "--list-boots", "--quiet") for name in NODES}
        return {name: len(text.splitlines()) for name, text in journals.items()}

    def maintain(self, update, *options, succeeds=True, **settings):
        return play(PLAYBOOK, self.inventory, *options, variables=_variables(update, settings), succeeds=succeeds)

    def begin(self, update, **settings):
        with (self.folder / "output").open("w") as output:
            argv = playbook_argv(PLAYBOOK, self.inventory, variables=_variables(update, settings))
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen(argv, cwd=ROOT, env=ansible_env(), start_new_session=True, **streams)

    def output(self):
        return (self.folder / "output").read_text()


def _lines(settings):
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def _variables(update, settings):
    return {f"maintenance_{key}": value for key, value in {"name": update, "tasks": "update.yml", **settings}.items()}


@pytest.fixture(scope="module")
def running(release, tmp_path_factory):
    with Hosts(release, ["ctl", *NODES], preinstalled=True) as hosts:
        site = Site(hosts, tmp_path_factory.mktemp("site"))
        site.start()
        yield site


@pytest.fixture
def site(running):
    yield running
    running.slurm("scancel", "--partition=all")
    running.hosts.attempt("ctl", "scontrol", "update", "NodeName=n[1-4]", "State=RESUME", 'Reason=" "')
    running.wait_until_idle(NODES)


@pytest.fixture
def out_of_service(site):
    """Every set of nodes that sinfo showed as drained or down at one moment."""
    seen, stop = set(), threading.Event()

    def watch():
        while not stop.wait(0.2):
            seen.add(frozenset(name for name, (_, reason) in site.states().items() if reason != "none"))

    thread = threading.Thread(target=watch)
    thread.start()
    yield seen
    stop.set()
    thread.join()


@pytest.mark.ci_on_newest_only
def test_update_killed_halfway_finishes_without_losing_a_job_or_repeating_a_node(site, out_of_service):
    site.slurm("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=fan 3 stuck")
    job = site.start_job("n1")
    boots, first_boot = site.boots(), site.hosts.boot_id("n3")
    settings = {"reboot": True, "max_nodes": 2}

    killed = site.begin("kernel", **settings)
    try:
        wait_until(lambda: site.hosts.boot_id("n3") not in ("", first_boot), site.output)
    finally:
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
    assert site.visits("kernel") == {"n3": 1, "n4": 1}
    assert site.states()["n3"][1].startswith("rolling update [maintenance kernel]")
    assert site.states()["n1"][1] == "none"

    again = site.begin("kernel", **settings)
    try:
        wait_until(lambda: site.states()["n1"][0] == "draining", site.output, timeout=300)
        site.wait_until_idle(["n3", "n4"])
        time.sleep(2)
        assert "n1" not in site.visits("kernel")
        site.end_job("n1", job)
        assert again.wait(300) == 0, site.output()
    finally:
        if again.poll() is None:
            os.killpg(again.pid, signal.SIGKILL)

    assert site.visits("kernel") == {"n1": 1, "n3": 1, "n4": 1}
    assert {name: count - boots[name] for name, count in site.boots().items()} == {"n1": 1, "n2": 0, "n3": 1, "n4": 1}
    assert max(len(names - {"n2"}) for names in out_of_service) == 2
    site.wait_until_idle(["n1", "n3", "n4"])
    assert site.states()["n2"] == ("drained", "fan 3 stuck")
    assert "Left alone: n2: drained (fan 3 stuck)" in site.output()
    assert site.maintain("kernel", **settings).changed == 0


@pytest.mark.ci_on_newest_only
def test_node_that_lost_a_gpu_stays_drained_and_stops_the_run(site):
    hardware = run_module("hardware_facts", bin_dir=REPLAYED_SLURM)["ansible_facts"]["node_hardware"]
    hardware = {**hardware, "gres": [{"name": "gpu", "type": "a40", "count": 2}]}
    known = {"format_version": 1, "nodes": [{"names": "n[1-4]", "hardware": hardware}], "inventories": {}}
    known_file = site.hosts.root("ctl") / "etc/slurm/hpcops-hardware.json"
    known_file.write_text(json.dumps(known))
    job = site.start_job("n2")
    site.show_gpus("n1", 1)

    failed = site.maintain("driver", "--limit=n1,n2", max_nodes=2, succeeds=False)
    assert "Not reached, because more nodes failed" in failed.text
    assert site.states()["n1"] == ("drained", "lost hardware: has 1 gpu of 2 [maintenance driver]")
    assert site.states()["n2"] == ("allocated", "none")
    assert site.visits("driver") == {"n1": 1}

    site.show_gpus("n1", 2)
    late = site.maintain("driver", "--limit=n1,n2", max_nodes=2, wait_timeout=1, succeeds=False)
    assert "n2 is not updated, because its jobs outlasted" in late.text
    assert (site.states()["n1"], site.states()["n2"]) == (("idle", "none"), ("allocated", "none"))
    site.end_job("n2", job)
    known_file.unlink()


@on_one_release
def test_each_kind_of_failure_becomes_the_nodes_reason(site):
    (site.folder / "faulty.yml").write_text(
        """
- name: Install the firmware
  ansible.builtin.shell: echo secret >&2; exit 1
  when: inventory_hostname == 'n1'
- name: Lose a GPU of which there is no record
  ansible.builtin.copy: {content: '[{"name": "A40"}]', dest: /usr/local/bin/nvidia-smi.json}
  when: inventory_hostname == 'n2'
"""
    )
    site.hosts.power_off("n4")
    check = "echo 'scratch is not mounted {{ \"{{ 1 }}\" }}' >&2; false"
    site.maintain("firmware", tasks="faulty.yml", check_command=check, max_nodes="100%", succeeds=False)
    assert {name: reason.partition(" [maintenance firmware]")[0] for name, (_, reason) in site.states().items()} == {
        "n1": 'task "Install the firmware" failed',
        "n2": "lost hardware: has 1 gpu of 2",
        "n3": "health check failed: scratch is not mounted {{ 1 }}",
        "n4": "Ansible lost the host during the update",
    }
    site.show_gpus("n2", 2)
    site.hosts.power_on("n4")


@on_one_release
def test_node_whose_slurmd_stays_away_after_the_reboot_is_not_resumed(site):
    site.hosts.run("n1", "systemctl", "disable", "slurmd")
    site.maintain("quiet", "--limit=n1", tasks="", reboot=True, check_timeout=2, succeeds=False)
    late = "slurmd did not register within 2 seconds (maintenance_check_timeout) [maintenance quiet]"
    assert site.states()["n1"][1] == late
    site.hosts.run("n1", "systemctl", "enable", "--now", "slurmd")


@on_one_release
def test_check_mode_shows_the_plan_and_touches_nothing(site):
    job = site.start_job("n2")
    planned = site.maintain("plan", "--check", reboot=True, max_nodes="50%")
    assert "Idle, so first: n[1,3-4]" in planned.text
    assert "At most 2 out of service" in planned.text
    assert {reason for _, reason in site.states().values()} == {"none"}
    assert not (site.hosts.root("ctl") / "var/lib/hpcops/maintenance/plan.json").exists()
    site.end_job("n2", job)
