"""verify.yml and slurm_verify on real Slurm."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.cluster.harness.daemons import PARTITIONS, SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.run import play, run_module, write_inventory

MORE_PARTITIONS = [
    "PartitionName=cpu Nodes=c[01-02]",
    "PartitionName=whole Nodes=g02 OverSubscribe=EXCLUSIVE",
    "PartitionName=closed Nodes=g[01-02] State=DOWN",
]


@pytest.fixture(scope="module")
def running(release):
    with SlurmCluster(release) as slurm:
        slurm.configure(lines=[*PARTITIONS, *MORE_PARTITIONS])
        yield slurm.start()


@pytest.fixture
def cluster(running):
    yield running
    for user in ("root", "daemon"):
        running.run("scancel", f"--user={user}")
    wait_until(lambda: not queue(running), "the jobs to end")
    running.attempt("scontrol", "delete", "ReservationName=r")
    running.sql("DROP TRIGGER IF EXISTS wrong")


def verify(cluster, **options):
    return run_module("slurm_verify", bin_dir=cluster.bin_dir, **options)


def queue(cluster):
    return cluster.run("squeue", "-h", "-o", "%i").split()


def test_playbook_passes_as_the_given_user_in_its_account_qos_and_reservation(cluster, tmp_path):
    cluster.run("sacctmgr", "-i", "add", "account", "ops")
    cluster.run("sacctmgr", "-i", "add", "qos", "trial")
    cluster.run("sacctmgr", "-i", "add", "user", "daemon", "account=ops", "qos=trial")
    cluster.run("scontrol", "create", "ReservationName=r", "Start=now", "Duration=30", "Users=daemon", "Nodes=g[01-02]")
    host = {
        **cluster.host_vars(),
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_system_tmpdirs": ["/tmp"],
        "ansible_become_method": "su",
        "ansible_become_exe": cluster.wrappers(["su"]) / "su",
        "ansible_become_flags": "-s /bin/sh",
        "verify_user": "daemon",
    }
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": host, "backup": host}})
    options = {"verify_account": "ops", "verify_qos": "trial", "verify_reservation": "r", "verify_partition": "gpu"}

    played = play("playbooks/verify.yml", inventory, variables=options)

    rows = [line.split() for line in played.output.splitlines() if line.split()[1:2] in (["passed"], ["known"])]
    # Expected, controller, allocated, requested, batch step, step 0.
    assert [(row[1], row[2], " ".join(row[-6:])) for row in rows] == [
        ("passed", "--gpus-per-node,", "4 4 4 4 2 -"),
        ("passed", "--gpus-per-node,", "4 4 4 4 2 4"),
        ("passed", "--gpus,", "2 2 2 2 1 -"),
        ("passed", "--gpus,", "2 2 2 2 1 2"),
        ("passed", "--gpus-per-task,", "4 4 4 4 2 -"),
        ("passed", "--gpus-per-task,", "4 4 4 4 2 4"),
        ("known", "--gpus-per-socket,", "2 2 2 4/2 1 -"),
        ("known", "--gpus-per-socket,", "2 2 2 4/2 1 2"),
        ("passed", "--gpus-per-task,", "4 4 4 4 2 1"),
    ]
    # sacct sometimes lacks the name of a new reservation. This is the cluster's first, so its id is 1.
    where = cluster.run("sacct", "-XnP", "-u", "daemon", "-S", "now-1hour", "-o", "Account,QOS,ReservationId,Partition")
    assert where.split() == ["ops|trial|1|gpu"] * 9


def test_partition_without_gpus_runs_a_cpu_job(cluster):
    assert [(case["name"], case["result"]) for case in verify(cluster, partition="cpu")["cases"]] == [
        ("CPU job", "passed")
    ]


def test_wrong_record_is_a_mismatch(cluster):
    """The database is made to store one GPU too many for batch steps, in a partition that gives whole nodes."""
    change = "IF(NEW.id_step < 0, REPLACE(NEW.tres_alloc, '1001=2', '1001=3'), NEW.tres_alloc)"
    cluster.sql(f"CREATE TRIGGER wrong BEFORE INSERT ON lab_step_table FOR EACH ROW SET NEW.tres_alloc = {change}")

    result = verify(cluster, partition="whole", succeeds=False)

    assert result["msg"] == "Mismatch in 9 of 9 cases. 9 cases: The batch step has 3, not 2."


def test_jobs_that_do_not_start_are_not_run_and_only_they_are_cancelled(cluster):
    other = cluster.submit("--hold")

    result = verify(cluster, partition="closed", queue_timeout=2, succeeds=False)

    assert {case["result"] for case in result["cases"]} == {"not_run"}
    assert result["msg"].startswith("No case was run, so nothing is verified. 9 cases: The job did not start in time")
    assert queue(cluster) == [other]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, "connection lost"])
def test_jobs_are_cancelled_however_it_ends(cluster, ending):
    name = "ansible_collections.hpcops.cluster.plugins.modules.slurm_verify"
    with subprocess.Popen(
        # Tests that a shell started in the background would pass on an ignored SIGINT.
        ["env", "--default-signal=INT", sys.executable, "-m", name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": str(ROOT / "collections")},
        start_new_session=True,
        text=True,
    ) as module:
        try:
            json.dump({"ANSIBLE_MODULE_ARGS": {"bin_dir": str(cluster.bin_dir), "partition": "closed"}}, module.stdin)
            module.stdin.close()
            wait_until(lambda: len(queue(cluster)) == 9, "the test jobs")
            if ending == "connection lost":
                module.stdout.close()
            else:
                os.killpg(module.pid, ending)
            wait_until(lambda: not queue(cluster), "the test jobs to be cancelled", timeout=60)
        finally:
            with contextlib.suppress(ProcessLookupError):
                module.kill()


def test_check_mode_submits_nothing(cluster):
    result = verify(cluster, check_mode=True)

    assert (result["changed"], result["partition"]) == (False, "all")
    assert [case["job_id"] for case in result["cases"]] == [None] * 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition": "nope"}, 'There is no partition "nope". The partitions are all, gpu'),
        ({"reservation": "nope"}, 'There is no reservation "nope"'),
        (
            {"sbatch_options": ["--constraint=nope"]},
            "9 cases: sbatch rejected the job: Batch job submission failed: Invalid",
        ),
    ],
)
def test_wrong_option_is_named(cluster, options, message):
    assert message in verify(cluster, succeeds=False, **options)["msg"]


def test_gpus_missing_from_accounting_storage_tres_is_the_stated_cause(release, tmp_path):
    with SlurmCluster(release) as cluster:
        cluster.configure({"AccountingStorageTRES": None})
        cluster.start()
        inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars()}})

        played = play("playbooks/verify.yml", inventory, succeeds=False)
        usage = run_module("slurm_usage_info", bin_dir=cluster.bin_dir)

    assert "Slurm does not record GPUs" in played.text
    assert "to AccountingStorageTRES in slurm.conf" in played.text
    assert (usage["gpus_tracked"], usage["waste"]["gpu_hours"]) == (False, None)
    assert "AccountingStorageTRES" in usage["notes"][0]
