"""Why jobs wait, on real Slurm: in the facts, the CSV file and the page."""

import csv
import json

import pytest

from tests.support.browser import ReportPage, chromium
from tests.support.run import play, run_module, write_inventory
from tests.support.waiting_jobs import ODD, waiting_cluster

# By the job's name. The figures are those of the limits and the running jobs in waiting_jobs.py.
WAITS = {
    "next": "The job is next in line, and waits for free resources.",
    "behind": "Jobs with a higher priority come first.",
    "throttled": "The job array is limited to 1 at once, and runs 1.",
    "gpu-limit": "QOS two_gpus allows 2 GPUs at once for each user. 2 are in use, and the job requests 1.",
    "job-limit": "QOS one_job allows 1 running job at once for each user, and 1 is in use.",
    "memory-limit": "QOS memory allows 1,000 MiB of memory at once. 800 are in use, and the job requests 300.",
    "partition-qos": "QOS one_each allows 1 running job at once for each account, and 1 is in use.",
    "department-limit": "Account science allows 2 CPUs at once. 2 are in use, and the job requests 1.",
    "user-limit": "The association of daemon allows 1 running job at once, and 1 is in use.",
    "closed": "The job's partition is down.",
    "drained": "Required nodes are out of service: c02.",
    "license": "The job requests 1 of the licence matlab, with 2 of 2 in use.",
    "later": "The job's begin time has not been reached.",
    "reserved": "The reservation course has not begun, or is full.",
    "depends": "The job waits for another job: afterok:1(unfulfilled).",
    ODD: "The job is held by its owner.",
}
NEVER = {
    "over-gpu-limit": "QOS two_gpus allows 2 GPUs at once for each user. 2 are in use, and the job requests 3.",
    "too-long-for-qos": "QOS hourly allows 1 hour for each job, and the job requests 2 hours.",
    "budget": "Account poor allows 100 CPU minutes in total. 0 are spent, and the job requests 120.",
    "too-long": "Partition short allows 10 minutes for each job, and the job requests 1 hour.",
    "too-wide": "Partition short allows 1 node for each job, and the job requests 2.",
    "too-many-cpus": "The job requests 12 CPUs, and the partition shrunk has 8.",
    "too-many-gpus": "The job requests 4 GPUs per node, and nodes in shrunk have at most 2.",
    "qos-denied": "The partition does not permit the job's QOS: picky allows hourly not normal.",
    "orphan": "The job depends on a job that has failed or was cancelled",
}


@pytest.fixture(scope="module")
def waiting(release):
    with waiting_cluster(release) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def out(waiting, tmp_path_factory):
    """An ordinary user's report."""
    folder = tmp_path_factory.mktemp("waiting")
    hosts = {"slurm_controller": {"head": waiting.host_vars("bin")}}
    play("report.yml", write_inventory(folder, hosts, report_dir=folder, report_max_jobs=3))
    return folder


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_page_explains_each_job_and_sets_apart_those_that_never_start(out):
    with chromium() as browser:
        page = ReportPage(browser, out / "report.html")
        assert {row["Name"]: row["Why"] for row in page.rows("pending_jobs")} == WAITS
        assert {row["Name"]: row["Why"].partition(": after")[0] for row in page.rows("never_starting")} == NEVER
        assert "9 pending jobs cannot start" in page.text(".attention")
        assert [(row["Name"], row["State"]) for row in page.rows("suspended")] == [("runs-suspended", "suspended")]
        throttled = next(row for row in page.rows("pending_jobs") if row["Name"] == "throttled")
        assert throttled["Asks for"] == "19 tasks, each 1 CPU, 100 MiB, 1 h 0 min"
        assert page.rows("licenses")[0]["Share in use"] == "100%"
        assert [(row["Name"], row["Nodes"], row["Pending"]) for row in page.rows("reservations")] == [
            ("course", "c01", "1")
        ]
        assert not browser.execute_script("return document.querySelector('b')")


def test_the_facts_have_squeues_figures(waiting):
    slurm = run_module("slurm_facts", bin_dir=waiting.bin_dir)["ansible_facts"]["slurm"]
    shown = waiting.run("squeue", "-h", "-t", "PD", "-o", "%i %V %Q", env={"SLURM_TIME_FORMAT": "%s"}).splitlines()

    jobs = {job["name"]: job for job in slurm["pending_jobs"]}
    assert sorted(f"{job['id']} {job['submit_time']} {job['priority']}" for job in jobs.values()) == sorted(shown)
    assert sum(job["tasks"] for job in jobs.values()) == slurm["queue"]["by_state"]["PENDING"]
    assert slurm["queue"]["never_starting"] == len(NEVER)
    assert jobs["gpu-limit"]["limit"] == {
        "name": "MaxTRESPerUser",
        "set_on": "qos",
        "owner": "two_gpus",
        "tres": "gres/gpu",
        "value": 2,
        "used": 2,
        "requested": 1,
    }
    # It starts when the two hours of the job that fills its node are up.
    (full,) = (job for job in slurm["running_jobs"] if job["name"] == "runs-full")
    assert jobs["next"]["expected_start"] == pytest.approx(full["start_time"] + 7200, abs=60)
    assert jobs["over-gpu-limit"]["expected_start"] is None


def test_the_files_have_every_job_though_the_facts_are_capped(out):
    rows = read_csv(out / "pending_jobs.csv")
    assert {row["name"] for row in rows} == {*WAITS, *NEVER, f"'{ODD}"} - {ODD}
    assert len(read_csv(out / "running_jobs.csv")) == 8
    (written,) = json.loads((out / "report.json").read_text())["clusters"]
    assert (len(written["slurm"]["pending_jobs"]), written["slurm"]["truncated"]) == (len(rows), {})
    assert "... and 5 more" in (out / "report.txt").read_text()


def test_fair_share_is_sshares(out):
    arts = [row for row in read_csv(out / "fair_share.csv") if row["account"] == "arts"]
    assert [(row["user"], row["parent"], row["shares"], row["share"]) for row in arts] == [
        ("", "root", "1", "0.2"),
        ("bin", "", "3", "0.75"),
        ("daemon", "", "1", "0.25"),
    ]
