"""Two real clusters in one federation, with the same node names. We ask `lab`, and must see nothing of `far`."""

import time

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import run_module

ON_FAR = ("env", "SLURM_CONF=/etc/slurm/far/slurm.conf")
SETTINGS = {
    "FederationParameters": "fed_display",
    # A budget needs these.
    "AccountingStorageEnforce": "safe",
    "PriorityType": "priority/multifactor",
    "PriorityDecayHalfLife": 0,
    "PriorityUsageResetPeriod": "NONE",
}
FAR = {
    "ClusterName": "far",
    "SlurmctldPort": 16817,
    "SlurmctldPidFile": "/run/far.pid",
    "SlurmctldLogFile": "/var/log/slurm/far.log",
    "StateSaveLocation": "/var/lib/slurm/far",
    "SlurmdSpoolDir": "/var/spool/far-%n",
    "SlurmdPidFile": "/run/far-%n.pid",
    "SlurmdLogFile": "/var/log/slurm/far-%n.log",
}


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as lab:
        lab.configure({**SETTINGS, **FAR})
        files = {path.name: path.read_text().replace(" Port=170", " Port=171") for path in lab.etc.glob("*.conf")}
        (lab.etc / "far").mkdir()
        for name, text in files.items():
            (lab.etc / "far" / name).write_text(text)
        lab.configure(SETTINGS)
        lab.start()
        lab.run("install", "-d", "-o", "slurm", FAR["StateSaveLocation"])
        lab.spawn("far", *ON_FAR, "slurmctld", "-D")
        for node in lab.nodes:
            lab.spawn(f"far-{node}", *ON_FAR, "slurmd", "-D", "-N", node)
        wait_until(lambda: lab.attempt(*ON_FAR, "sinfo", "--local", "-h", "-o", "%T").stdout == "idle\n", lab.logs)
        lab.run("sacctmgr", "-i", "add", "federation", "both", "clusters=lab,far")
        for name, where in (("lab", ()), ("far", ON_FAR)):
            wait_until(lambda at=where: "Synced:Yes" in lab.run(*at, "scontrol", "show", "federation"), lab.logs)
            lab.run("sacctmgr", "-i", "modify", "cluster", name, "set", f"features={name}")
        for where in ((), ON_FAR):
            wait_until(lambda at=where: "Features:far" in lab.run(*at, "scontrol", "show", "federation"), lab.logs)
        yield lab


@pytest.fixture(scope="module")
def jobs(slurm):
    """A running job for each pair of the cluster that took it and the one that runs it. Only `far` uses its c01."""
    slurm.run("sacctmgr", "-i", "add", "account", "lasting")
    slurm.run("sacctmgr", "-i", "add", "user", "root", "account=lasting")
    for where in ((), ON_FAR):
        wait_until(lambda at=where: "lasting UserName=root" in slurm.run(*at, "scontrol", "show", "assoc"), slurm.logs)
    ids = {}
    for origin, where in (("lab", ()), ("far", ON_FAR)):
        for runner, node in (("lab", "c02"), ("far", "c01")):
            options = ["-A", "lasting", f"--cluster-constraint={runner}", "-w", node, "--wrap=sleep 3600"]
            ids[origin, runner] = slurm.run(*where, "sbatch", "--parsable", *options).strip()
    wait_until(lambda: len(running(slurm)) == 4, slurm.logs)
    return ids


def running(slurm):
    # In the federation's own list, the record that a job leaves on its first cluster can hide the running one.
    argv = ("squeue", "--local", "-h", "-t", "RUNNING", "-o", "%i")
    return (slurm.run(*argv) + slurm.run(*ON_FAR, *argv)).split()


def ours(jobs):
    return sorted(job for (_, runner), job in jobs.items() if runner == "lab")


def test_facts_hold_the_jobs_that_run_here_wherever_they_came_from(slurm, jobs):
    facts = run_module("slurm_facts", bin_dir=slurm.bin_dir)["ansible_facts"]["slurm"]
    assert sorted(job["id"] for job in facts["running_jobs"]) == ours(jobs)
    assert facts["queue"]["by_state"] == {"PENDING": 0, "RUNNING": 2}
    assert (facts["nodes"]["total"], len(facts["partitions"])) == (4, 2)


def test_job_on_another_clusters_node_of_that_name_holds_up_nothing(slurm, jobs):
    options = {"state": "down", "reason": "psu", "bin_dir": slurm.bin_dir}
    refusal = run_module("slurm_node", name="c02", succeeds=False, **options)["msg"]
    assert [job for job in sorted(jobs.values()) if job in refusal] == ours(jobs)
    assert run_module("slurm_node", name="c01", **options)["changed_nodes"] == ["c01"]
    assert len(running(slurm)) == 4
    slurm.run("scontrol", "update", "NodeName=c01", "State=RESUME")


def test_usage_counts_the_jobs_that_run_here(slurm, jobs):
    # A job that started in this very second has no usage yet.
    elapsed = ("sacct", "--allclusters", "-nX", "--state=RUNNING", "-o", "ElapsedRaw")
    wait_until(lambda: [int(seconds) > 0 for seconds in slurm.run(*elapsed).split()] == [True] * 4, slurm.logs)
    accounts = run_module("slurm_usage_info", since="now-1hour", bin_dir=slurm.bin_dir)["accounts"]
    assert [row["jobs"] for row in accounts if row["account"] == "lasting"] == [2]


def test_budgets_rate_of_spending_is_this_clusters(slurm):
    slurm.run("sacctmgr", "-i", "add", "account", "physics")
    rates = {"currency": "USD", "cpu_hour": 1}
    run_module("slurm_budget", account="physics", amount=1000, rates=rates, bin_dir=slurm.bin_dir)
    midnight = (int(time.time()) // 86400 - 7) * 86400
    for name, cpu_hours in (("lab", 60), ("far", 900)):
        for period in ("hour", "day"):
            slurm.sql(
                f"INSERT INTO {name}_assoc_usage_{period}_table (creation_time, id, id_tres, time_start, alloc_secs) "
                f"SELECT 1, id_assoc, 1, {midnight}, {cpu_hours * 3600} FROM {name}_assoc_table WHERE acct='physics';"
                f"INSERT INTO {name}_usage_{period}_table (creation_time, id_tres, time_start, count, alloc_secs) "
                f"VALUES (1, 1, {midnight}, 1000, {cpu_hours * 3600})"
            )
    (budget,) = run_module("slurm_budget_info", rate_days=30, bin_dir=slurm.bin_dir)["budgets"]
    assert budget["daily_spend"] == "2.00"


def test_verify_keeps_its_jobs_here_and_cancels_no_others(slurm, jobs):
    # far's GPUs are free and ours are not, so a job that may go there does.
    holder = slurm.run("sbatch", "--parsable", "-M", "lab", "-p", "gpu", "-N2", "--exclusive", "--wrap=sleep 3600")
    wait_until(lambda: len(running(slurm)) == 5, slurm.logs)
    options = {"partition": "gpu", "bin_dir": slurm.bin_dir}
    assert "No case was run" in run_module("slurm_verify", queue_timeout=5, succeeds=False, **options)["msg"]
    assert "hpcops-verify" not in slurm.run(*ON_FAR, "squeue", "--local", "-h", "-t", "all", "-o", "%j")

    slurm.run("scancel", holder.partition(";")[0])
    assert {case["result"] for case in run_module("slurm_verify", **options)["cases"]} == {"passed", "known"}
    assert sorted(running(slurm)) == sorted(jobs.values())
