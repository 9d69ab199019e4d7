"""slurm_facts and report.yml on real Slurm."""

import json

import lxml.html
import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.test_budgets import ENFORCING, budget
from tests.support.run import play, run_module, write_inventory
from tests.support.workload import REASON, RUNNING_NAMES, submit_workload


def gather(bin_dir, **options):
    return run_module("slurm_facts", bin_dir=bin_dir, **options)["ansible_facts"]["slurm"]


def report(cluster, folder, user, **variables):
    hosts = {"slurm_controller": {"head": cluster.host_vars(user)}}
    played = play("report.yml", write_inventory(folder, hosts, report_dir=folder, **variables))
    (written,) = json.loads((folder / "report.json").read_text())["clusters"]
    return played, written


@pytest.fixture(scope="module")
def workload(cluster):
    submit_workload(cluster)
    return cluster


class TestWorkload:
    def test_an_ordinary_users_report_tells_the_truth(self, workload, tmp_path):
        elapsed = ("sacct", "-aXn", "-s", "R", "-o", "ElapsedRaw")
        wait_until(lambda: sum(int(seconds) > 1 for seconds in workload.run(*elapsed).split()) == 4, "accounting")
        played, written = report(workload, tmp_path, "bin", slurm_rates={"cpu_hour": 1, "gpu_hour": 10})
        slurm = written["slurm"]
        assert (slurm["nodes"]["total"], slurm["gpus"]["total"], slurm["gpus"]["allocated"]) == (4, 6, 5)
        assert [(user["name"], user["gpus"], user["cpus"]) for user in slurm["users"]] == [
            ("daemon", 3, 6),
            ("bin", 2, 2),
        ]
        assert slurm["queue"]["by_state"] == {"PENDING": 103, "RUNNING": 4}
        assert slurm["queue"]["pending_by_reason"]["JobHeldUser"] == 3
        assert [(node["name"], node["reason"], node["user"]) for node in slurm["nodes"]["problems"]] == [
            ("c02", REASON, "root")
        ]
        assert sorted(job["name"] for job in slurm["running_jobs"]) == sorted(RUNNING_NAMES)
        assert [row["account"] for row in written["usage"]["accounts"]] == ["physics", "biology"]
        assert "GPUs in use: 5 of 6" in played.text
        assert all(name in (tmp_path / "report.txt").read_text() for name in RUNNING_NAMES)

    def test_the_callers_defaults_change_nothing(self, workload):
        slurm = gather(
            workload.bin_dir, env={"SQUEUE_USERS": "bin", "SQUEUE_STATES": "PD", "SLURM_TIME_FORMAT": "relative"}
        )
        assert slurm["queue"]["total"] == 107
        assert 0 <= slurm["time"] - slurm["nodes"]["problems"][0]["time"] < 1200

    def test_a_short_list_says_so_and_dest_has_all(self, workload, tmp_path):
        slurm = gather(workload.bin_dir, gather_subset=["jobs"], max_jobs=1, long_running_days=0, dest=tmp_path / "all")
        assert (len(slurm["running_jobs"]), slurm["truncated"]["running_jobs"], "nodes" in slurm) == (1, 4, False)
        assert len(json.loads((tmp_path / "all").read_text())["running_jobs"]) == 4

    def test_a_controller_that_hangs_fails_with_the_cause(self, workload):
        workload.run("kill", "-STOP", workload.pids["slurmctld"])
        try:
            result = run_module("slurm_facts", bin_dir=workload.bin_dir, timeout=1, succeeds=False)
        finally:
            workload.run("kill", "-CONT", workload.pids["slurmctld"])
        assert "`scontrol show config` gave no answer in 1 seconds" in result["msg"]


def test_budgets_that_are_hidden_or_damaged_stay_in_the_report(release, tmp_path):
    with SlurmCluster(release) as cluster:
        cluster.configure({**ENFORCING, "PrivateData": "usage"})
        cluster.start(nodes=[])
        cluster.run("sacctmgr", "-i", "add", "account", "hidden,damaged")
        cluster.run("sacctmgr", "-i", "add", "user", "daemon", "account=hidden")
        budget(cluster, "hidden", 100)
        cluster.run(
            "sacctmgr", "-i", "modify", "account", "damaged", "set", "description=[budget v2 cluster=lab amount]"
        )
        _, written = report(cluster, tmp_path, "daemon")

    assert "2 budgets cannot be read" in [finding["title"] for finding in written["attention"]]
    page = lxml.html.parse(tmp_path / "report.html")
    rows = {row[0].text: row[-1].text for row in page.xpath("//section[@id='c1-budgets']//tbody/tr")}
    assert rows["hidden"].startswith("PrivateData hides the usage of hidden")
    assert 'account "damaged"' in rows["damaged"]


class TestWithoutAccounting:
    """Slurm's default: no slurmdbd, and so no GPUs in any TRES."""

    @pytest.fixture
    def plain(self, release):
        partitions = ["PartitionName=all Nodes=c01,g[01-02] Default=YES", "PartitionName=secret Nodes=c02 Hidden=YES"]
        with SlurmCluster(release) as cluster:
            cluster.configure({"MessageTimeout": 3}, lines=partitions, accounting=False)
            cluster.start()
            imitation = "x\nJobId=1 JobName=wrap UserId=daemon(1) SubmitTime=1 JOB_GRES=gpu:99"
            cluster.submit("--gpus=6", "-o", "%x-%4j.log", user="daemon")
            cluster.submit("-p", "secret", "-J", imitation, "--array=7-8", user="bin")
            cluster.submit("--hold", "--array=" + ",".join(str(n * n) for n in range(31)), user="bin")
            wait_until(lambda: len(list(cluster.work.iterdir())) == 3, "the jobs' output files")
            yield cluster

    def test_jobs_gpus_are_still_counted_and_hidden_partitions_included(self, plain):
        slurm = gather(plain.wrappers(["scontrol", "squeue"], "daemon"))
        assert (slurm["gpus"]["allocated"], slurm["nodes"]["total"], slurm["nodes"]["idle"]) == (6, 4, ["c01"])
        assert [(user["name"], user["jobs"], user["gpus"]) for user in slurm["users"]] == [
            ("daemon", 1, 6),
            ("bin", 2, 0),
        ]
        assert slurm["queue"]["by_state"]["PENDING"] == 31
        assert [(partition["name"], partition["hidden"]) for partition in slurm["partitions"]] == [
            ("all", False),
            ("secret", True),
        ]

    def test_output_files_are_the_ones_that_exist(self, plain):
        reported = {job["output_file"] for job in gather(plain.bin_dir)["running_jobs"]}
        assert reported == {f"/cluster/work/{path.name}" for path in plain.work.glob("[!.]*")}

    def test_private_data_is_said_and_the_rest_still_comes(self, plain, tmp_path):
        plain.stop_daemon("slurmctld")
        down = run_module("slurm_facts", bin_dir=plain.bin_dir, succeeds=False)
        assert "The Slurm controller does not answer" in down["msg"]
        with open(plain.etc / "slurm.conf", "a") as conf:
            conf.write("PrivateData=jobs,nodes,partitions\n")
        plain.start_daemon("slurmctld")

        played, written = report(plain, tmp_path, "daemon")
        gpus = None if plain.release == "22.05" else 6
        assert [(user["name"], user["gpus"]) for user in written["slurm"]["users"]] == [("daemon", gpus)]
        assert ("PrivateData hides which GPUs" in played.text) == (gpus is None)
        assert "None" not in (tmp_path / "report.prom").read_text()
        assert "PrivateData hides other users' jobs" in played.text
        assert "PrivateData hides nodes" in played.text
        assert "AccountingStorageType=accounting_storage/slurmdbd" in played.text
        assert gather(plain.bin_dir)["notes"] == []
