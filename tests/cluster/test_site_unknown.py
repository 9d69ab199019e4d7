"""Runs that cannot tell whether they are safe, or that contradict what the hosts know of their cluster."""

import re
import subprocess

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import PARTITIONS, assert_nothing_is_lost, entry_in, refused, setting
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.planning import hardware

STATE = "/var/lib/slurm/slurmctld"
RESTART_ALL = {"CommunicationParameters": "keepaliveinterval=60"}
IDENTITY = "/etc/slurm/.hpcops-identity.json"


@pytest.fixture
def site(running_site):
    yield running_site
    assert_nothing_is_lost(running_site)


def shell(site, host, script):
    return site.hosts.run(host, "sh", "-ec", script)


def test_stopped_controller_is_started_only_on_its_current_state(site):
    wait_until(
        lambda: not site.hosts.attempt("ctl1", "grep", "-q", "closed", f"{STATE}/job_state").returncode, "a save"
    )
    shell(site, "ctl1", f"cp -a {STATE} /var/tmp/older")
    later = site.submit("--nodelist=n3", "--no-requeue")
    wait_until(lambda: not site.hosts.attempt("n3", "pgrep", "-f", "^sleep 7200").returncode, "the job's process")
    shell(site, "ctl1", f"systemctl stop slurmctld; mount -t tmpfs empty {STATE}")
    for options in ([], ["--check"]):
        text = refused(site, *options)
        assert f"{STATE} holds no state" in text
        assert f"would kill the running jobs {site.job}, {later} on n[1,3]" in text
        assert "run hpcops.cluster.restore" in text

    shell(site, "ctl1", f"umount {STATE}; mount --bind /var/tmp/older {STATE}")
    text = refused(site, slurm_config={"KillWait": 61})
    assert re.search(rf"does not list the running jobs? ({site.job}, )?{later} on", text)

    shell(site, "ctl1", f"umount {STATE}")
    for options in (["--check"], []):
        assert "Action: start slurmctld" in site.run(*options).text
    assert site.job_state(later) == "RUNNING"


def test_plain_start_does_not_lose_the_jobs_of_a_partition_that_was_made_with_scontrol(site):
    site.slurm("scontrol", "create", "PartitionName=manual", "Nodes=n3")
    job = site.submit("--partition=manual", "--hold")
    shell(site, "ctl1", "systemctl stop slurmctld")
    for options in ([], ["--check"]):
        assert re.search(rf"loses the job {job} .* Add manual to slurm_partitions", refused(site, *options))
    site.run(slurm_partitions=[*PARTITIONS, {"name": "manual", "Nodes": "n3"}])
    assert site.job_state(job) == "PENDING"


def test_repair_of_a_broken_file_keeps_the_jobs_of_a_partition_that_was_added_by_hand(site):
    shell(site, "ctl1", "echo PartitionName=extra Nodes=n3 >> /etc/slurm/slurm.conf; scontrol reconfigure")
    wait_until(lambda: "extra" in site.hosts.attempt("ctl1", "sinfo", "-h").stdout, "the partition")
    job = site.submit("--partition=extra", "--hold")
    shell(site, "ctl1", "systemctl stop slurmctld; echo KillWiat=5 >> /etc/slurm/slurm.conf")
    assert f"Invalid partition (extra) for JobId={job}" in refused(site)
    site.run(slurm_partitions=[*PARTITIONS, {"name": "extra", "Nodes": "n3"}])
    assert site.job_state(job) == "PENDING"


@on_one_release
@pytest.mark.keeps_state
def test_inventory_that_contradicts_the_hosts_is_refused(site):
    text = refused(site, groups={"slurm_controller": ["n4"]})
    assert "The cluster's controller is ctl1, according to " in text
    assert "slurm_munge_key" not in text
    assert "slurmdbd would move from ctl1 to n4" in refused(site, groups={"slurm_database": ["n4"]})
    assert "the inventory has no accounting" in refused(site, groups={"slurm_database": []})


@on_one_release
def test_node_of_another_cluster_is_not_taken_over(site):
    shell(site, "n3", "sed -i s/ClusterName=lab/ClusterName=physics/ /etc/slurm/slurm.conf")
    assert "n3 runs a daemon of the cluster physics, and this inventory is for lab" in refused(site)
    shell(site, "n3", f'systemctl stop slurmd; sed -i \'s/"id": "/&other/\' {IDENTITY}')
    assert "n3 belongs to another cluster: lab, whose controller is ctl1" in refused(site)
    shell(site, "n3", f"rm {IDENTITY}")
    site.run()
    assert shell(site, "n3", f"cat {IDENTITY}") == shell(site, "ctl1", f"cat {IDENTITY}")
    assert "ClusterName=lab" in site.file("n3").read_text()


@on_one_release
def test_node_that_runs_slurmd_and_cannot_be_reached_holds_up_a_change_that_needs_it(site):
    site.host_variables["n3"] = {"ansible_port": 2}
    assert "Ansible cannot reach n3, but Slurm's daemon still runs there" in refused(site, slurm_config=RESTART_ALL)
    site.hosts.power_off("n3")
    assert "Action: restart all" in site.run("--check", slurm_config=RESTART_ALL).text


def test_rollback_lifts_the_drains_that_the_change_caused(site):
    too_much = {**site.variables["slurm_hardware"], "memory_mb": 100_000_000}
    change = {"slurm_hardware": too_much, "slurm_config": {"SlurmdParameters": None}}
    played = site.run(succeeds=False, slurm_allow=entry_in(refused(site, **change)), **change)
    assert "Low RealMemory" in played.text
    assert "ctl1: resume n[1,3]" in played.text
    assert site.slurm("sinfo", "-h", "-N", "-p", "main", "-t", "drain,down", "-o", "%N") == "n2"


def test_older_checkout_is_refused_and_a_node_that_it_removes_comes_back_drained(site):
    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", "-C", inventory.parent, *who, *words], check=True, capture_output=True)

    older = {"groups": {"slurm_compute": ["n1", "n3"]}}
    inventory = site.inventory(**older)
    git("init")
    for groups in (older, {}):
        git("add", site.inventory(**groups))
        git("commit", "--message=nodes")
    assert site.run().changed == 0
    git("reset", "HEAD~")
    assert "The run would undo the newer changes" in refused(site, **older)
    assert "The run would undo the newer changes" in refused(site, "--tags=accounts", **older)

    site.run(**older, slurm_allow="older_inventory")
    assert "n2" not in site.slurm("sinfo", "-h", "-N", "-o", "%N")
    waiting = site.submit("--nodes=2", "--exclusive")
    git("reset", "HEAD@{1}")
    assert "n2 was drained when it was removed" in site.run().text
    assert site.job_state(waiting) == "PENDING"


@on_one_release
def test_change_that_cuts_off_slurmdbd_is_undone(site):
    played = site.run(succeeds=False, slurm_config={"AccountingStoragePort": 6999}, slurm_timeout=15)
    assert "The previous files are back" in played.text
    assert setting(site, "AccountingStoragePort") == "6819"


@on_one_release
def test_check_mode_refuses_what_the_real_run_refuses(site):
    gpu = {**site.variables["slurm_hardware"], "gres": [{"name": "gpu", "count": 1, "file": "/dev/nvidia99"}]}
    shell(site, "n4", "mv /usr/sbin/slurmd /usr/sbin/slurmd.gone")
    site.host_variables["n4"] = {"slurm_hardware": gpu}
    cases = {
        "ArchiveDir is /nowhere": {"slurmdbd_config": {"ArchiveDir": "/nowhere"}},
        "needs /etc/slurm/slurm.key": {"slurm_config": {"AuthType": "auth/slurm"}, "slurm_allow": "AuthType"},
        "gres.conf names /dev/nvidia99": {"groups": {"slurm_compute": ["n1", "n2", "n3", "n4"]}},
    }
    for cause, change in cases.items():
        assert cause in refused(site, "--check", **change)
        assert cause in refused(site, **change)


@on_one_release
def test_health_check_that_cannot_run_on_a_node_is_refused(site):
    shell(site, "n3", "mv $(readlink -f /usr/bin/python3) /usr/bin/other-python")
    site.host_variables["n3"] = {"ansible_python_interpreter": "/usr/bin/other-python"}
    assert "n3: The health check needs Python 3.6 or later" in refused(site, slurm_health_check=True)


@on_one_release
def test_rollback_takes_back_the_file_that_a_killed_run_wrote(site):
    def files(text):
        return [{"name": "notes.txt", "content": text, "on_change": "reconfigure"}]

    site.run(slurm_files=files("first"))
    site.change(slurm_files=files("second"))
    site.run_and_kill("Load the new configuration on the primary controller")
    assert site.file("n1", "notes.txt").read_text().strip() == "second"
    played = site.run(succeeds=False, slurm_config={"JobSubmitPlugins": "lua"})
    assert "The previous files are back" in played.text
    assert [site.file(host, "notes.txt").read_text().strip() for host in ("ctl1", "n1")] == ["first", "first"]


@on_one_release
def test_change_with_a_private_temporary_folder(site):
    shell(site, "ctl1", "mkdir -m 700 /var/tmp/private")
    python = '#!/bin/sh\nTMPDIR=/var/tmp/private exec /usr/bin/python3 "$@"\n'
    site.hosts.run("ctl1", "install", "/dev/stdin", "/usr/local/bin/python-with-tmpdir", stdin=python)
    site.host_variables["ctl1"] = {"ansible_python_interpreter": "/usr/local/bin/python-with-tmpdir"}
    assert "A rehearsal lost nothing" in site.run(slurm_config={"KillWait": 61}).text


@on_one_release
def test_database_is_moved_as_the_manual_says(site):
    site.slurm("sacctmgr", "-i", "add", "account", "physics")
    wait_until(lambda: site.slurm("sacct", "-nXP", "-j", site.job, "-o", "State") == "RUNNING", "the job's record")
    shell(site, "ctl1", "systemctl disable --now slurmdbd")
    dump = shell(site, "ctl1", "mariadb-dump --databases slurm_acct_db")
    shell(site, "n4", "systemctl start mariadb")
    site.hosts.run("n4", "mariadb", stdin=dump)
    site.run(groups={"slurm_database": ["n4"]}, slurm_allow="database")
    assert setting(site, "AccountingStorageHost") == "n4"
    assert "physics" in site.slurm("sacctmgr", "-nP", "show", "account")
    assert site.slurm("sacct", "-nXP", "-j", site.job, "-o", "State") == "RUNNING"


@on_one_release
def test_controller_is_moved_as_the_manual_says(release):
    with Hosts(release, ["old", "new", "n1"], preinstalled=True) as hosts:
        hosts.share(STATE, ["old", "new"])
        groups = {"slurm_controller": ["old"], "slurm_compute": ["n1"]}
        site = Site(hosts, groups, slurm_config={"SlurmdParameters": "config_overrides"}, slurm_hardware=hardware())
        site.change(slurm_timeout=60)
        site.run()
        running, held = site.submit("--no-requeue"), site.submit("--hold")
        site.wait_for_job(running, "RUNNING")
        site.run(groups={"slurm_controller": ["old", "new"]})
        site.run(groups={"slurm_controller": ["new", "old"]})
        site.run(groups={"slurm_controller": ["new", "old"], "slurm_retired": ["old"]})
        hosts.power_off("old")
        assert re.fullmatch(r"Slurmctld\(primary\) at new is UP", site.slurm("scontrol", "ping", host="n1"))
        assert [site.job_state(job, "new") for job in (running, held)] == ["RUNNING", "PENDING"]
        site.slurm("scancel", running, host="new")
        site.wait_for_job(running, "CANCELLED", "new")
