"""Runs that cannot tell whether they are safe, or that contradict what the hosts know of their cluster."""

import re

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import PARTITIONS, assert_nothing_is_lost, refused, setting
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.planning import hardware

STATE = "/var/lib/slurm/slurmctld"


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
    assert "Action: start slurmctld" in site.run().text
    assert site.job_state(later) == "RUNNING"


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
    shell(site, "n3", "systemctl stop slurmd")
    site.run()
    assert "ClusterName=lab" in site.file("n3").read_text()


@on_one_release
def test_node_that_runs_slurmd_and_cannot_be_reached_holds_up_a_change_that_needs_it(site):
    site.host_variables["n3"] = {"ansible_port": 2}
    assert "Ansible cannot reach n3, but Slurm's daemon still runs there" in refused(
        site, slurm_config={"SlurmdPort": 6828}
    )
    site.hosts.power_off("n3")
    assert "Action: restart all" in site.run("--check", slurm_config={"SlurmdPort": 6828}).text


def test_rollback_lifts_the_drains_that_the_change_caused(site):
    too_much = {**site.variables["slurm_hardware"], "memory_mb": 100_000_000}
    played = site.run(succeeds=False, slurm_hardware=too_much, slurm_config={"SlurmdParameters": None})
    assert "Low RealMemory" in played.text
    assert "ctl1: resume n[1,3]" in played.text
    assert site.slurm("sinfo", "-h", "-N", "-p", "main", "-t", "drain,down", "-o", "%N") == "n2"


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
