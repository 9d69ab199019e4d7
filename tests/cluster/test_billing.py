"""The store, closing and statements on real slurmdbd, with jobs of 2025 written into its database."""

import csv
import functools
import json
import random
import re
import time
import types

import pytest

from tests.cluster.harness.daemons import ACCOUNTING, PARTITIONS, SlurmCluster
from tests.cluster.harness.history import STATES, History
from tests.cluster.harness.sandbox import wait_until
from tests.support import billing
from tests.support.fake_accounting import HOUR, Job, utc
from tests.support.paths import ROOT
from tests.support.run import play, run_module, write_inventory

RATES = {"currency": "EUR", "cpu_hour": "0.50", "partitions": {"gpu": {"gpu_hour": 2}}}
GPU = "cpu=2,node=1,gres/gpu=1"


@pytest.fixture
def lab(release):
    """physics and biology are under science, and arts under root. No slurmd runs."""
    with SlurmCluster(release) as cluster:
        cluster.configure()
        cluster.start(nodes=[])
        cluster.run("sacctmgr", "-i", "add", "account", "science,arts")
        cluster.run("sacctmgr", "-i", "add", "account", "physics,biology", "parent=science")
        cluster.run("sacctmgr", "-i", "add", "user", "daemon,bin", "account=physics,biology,arts")
        event = "UPDATE lab_event_table SET time_start={} WHERE node_name=''; SELECT ROW_COUNT()"
        wait_until(lambda: int(cluster.sql(event.format(utc("2025-01-01")))), "the controller to register")
        yield cluster


def add(cluster, *jobs):
    history, rows = History(cluster), cluster.sql("SELECT acct, user, id_assoc FROM lab_assoc_table WHERE user != ''")
    associations = {(account, user): number for account, user, number in map(str.split, rows.splitlines())}
    statements = []
    history.cluster = types.SimpleNamespace(sql=statements.append)  # collected, to run all statements in one client
    for job in jobs:
        row = job.start * 100 + job.id
        state = {**STATES, "REQUEUED": 1024}[job.state] if job.end else 1
        history.add_jobs(
            job=job.id + 5000,
            start=job.start,
            end=job.end or 0,
            tres=history.tres(job.tres),
            association=associations[job.account, job.user],
            state=state,
            partition=repr(job.partition),
        )
        idle = job.suspended[1] - job.suspended[0] if job.suspended else 0
        statements.append(
            f"UPDATE lab_job_table SET job_db_inx={row}, time_suspended={idle} WHERE job_db_inx={job.id + 5000}"
        )
        if job.suspended:
            values = (row, int(associations[job.account, job.user]), *job.suspended)
            statements.append(
                f"INSERT INTO lab_suspend_table (job_db_inx, id_assoc, time_start, time_end) VALUES {values}"
            )
    cluster.sql(";".join(statements))


def past(number, day, hours, account="physics", **more):
    return Job(number, utc(day), hours and utc(day) + hours * HOUR, account, "daemon", **{"partition": "all", **more})


def usage(cluster, **options):
    result = run_module("slurm_usage_info", **{"bin_dir": cluster.bin_dir, "timezone": "UTC", **options})
    return {key: value for key, value in result.items() if key != "invocation"}


def roll_up(cluster, since, until):
    cluster.run("sacctmgr", "-i", "rollup", since, until, env={"TZ": "UTC"})


def test_any_split_gives_the_same_totals_and_those_of_sreport(lab, tmp_path):
    dice, zone = random.Random(3), "Europe/Berlin"
    jobs = [Job(**run) for run in billing.random_runs(dice, 24, zone)]
    add(lab, *jobs)

    whole = billing.check_any_split(lambda **options: usage(lab, **options), tmp_path / "store", jobs, zone, dice)

    roll_up(lab, "2025-03-26", "2025-04-04")
    report = ["cluster", "AccountUtilizationByUser", "start=2025-03-27T23:00:00", "end=2025-04-01T22:00:00"]
    text = lab.run(
        "sreport",
        "-nP",
        "-t",
        "seconds",
        "-T",
        "cpu,gres/gpu",
        *report,
        "format=Account,Login,TRESName,Used",
        env={"TZ": "UTC"},
    )
    theirs = {(row[0], row[2]): int(row[3]) for row in (line.split("|") for line in text.splitlines()) if not row[1]}
    for row in whole["accounts"]:
        # sreport subtracts suspended time only for CPUs.
        ours = [round(hours * 3600) for hours in (row["cpu_hours"], row["gpu_hours"] + row["suspended_gpu_hours"])]
        assert ours == [theirs[row["account"], tres] for tres in ("cpu", "gres/gpu")]
    assert [(row["account"], round(row["cpu_hours"] * 3600)) for row in whole["departments"]] == [
        ("science", theirs["science", "cpu"])
    ]
    assert (len(whole["accounts"]), whole["notes"]) == (3, [])


def test_closed_month_outlives_prices_partitions_the_tree_and_the_purge(lab, tmp_path):
    add(
        lab,
        past(1, "2025-01-20", 6),
        past(2, "2025-02-03", 10, partition="gpu", tres=GPU),
        past(3, "2025-02-28", 30, "biology"),
        past(4, "2025-02-10", 8, "arts"),
        past(5, "2025-02-27", None, "arts"),
    )
    variables = {"slurm_usage_store": tmp_path / "store", "report_timezone": "UTC", "slurm_bin_dir": lab.bin_dir}
    inventory = write_inventory(tmp_path, {}, slurm_rates=RATES, report_statements=True, **variables)

    def report(folder, **more):
        play("report.yml", inventory, variables={"report_dir": tmp_path / folder, "report_since": "2025-02", **more})
        return {path.name: path.read_bytes() for path in (tmp_path / folder / "statements").iterdir()}

    # A runaway job is not billed, and keeps the month open until Slurm's own command has ended it.
    result = usage(lab, since="2025-02", rates=RATES)
    assert (result["totals"]["charge"], result["runaway_jobs"]["ids"]) == ("46.00", ["5005"])
    closing = {
        "period": "2025-02",
        "store": tmp_path / "store",
        "rates": RATES,
        "timezone": "UTC",
        "bin_dir": lab.bin_dir,
    }
    assert "runaway jobs: 5005" in run_module("slurm_bill", succeeds=False, **closing)["msg"]
    assert "5005" in lab.run("sacctmgr", "-i", "show", "runawayjobs")
    roll_up(lab, "2025-02-01", "2025-03-02")
    assert "2025-02 is closed, at 46.00 EUR" in play("close.yml", inventory, variables={"close_period": "2025-02"}).text
    before = report("before")
    lines = {row["line"]: row for row in csv.DictReader(before["science.csv"].decode().splitlines())}
    assert (lines["total"]["charge"], lines["previous_month"]["amount"], lines["total"]["closed"]) == (
        "42.00",
        "3.00",
        "True",
    )

    # A record arrives late, and slurmdbd repeats the rollup of that day.
    add(lab, past(6, "2025-02-14", 4, "arts"))
    roll_up(lab, "2025-02-14", "2025-02-15")
    dearer = {"currency": "EUR", "cpu_hour": 9}
    march = {"since": "2025-03-01", "until": "2025-03-02", "store": tmp_path / "store", "rates": dearer}
    late = [{"month": "2025-02", "account": "arts", "charge": "2.00", "cpu_hours": 4, "gpu_hours": 0}]
    assert usage(lab, **march)["adjustments"] == late

    lab.configure(lines=[line.replace("Name=gpu", "Name=accelerated") for line in PARTITIONS])
    lab.run("scontrol", "reconfigure")
    lab.run("sacctmgr", "-i", "modify", "account", "biology", "set", "parent=arts")
    lab.run("sacctmgr", "-i", "archive", "dump", "Directory=/tmp", "PurgeJobAfter=1month")
    assert lab.sql("SELECT COUNT(*) FROM lab_job_table").strip() == "0"
    roll_up(lab, "2025-02-14", "2025-02-15")

    assert report("after", slurm_rates=dearer, report_title="Another") == before
    result = usage(lab, reread=True, **march)
    assert (result["adjustments"], result["totals"]["charge"], result["notes"]) == (late, "56.00", [])
    assert [(row["account"], row["charge"]) for row in result["departments"]] == [
        ("arts", "56.00"),
        ("science", "0.00"),
    ]


def test_ordinary_user_fills_the_store_within_the_longest_query(lab, tmp_path):
    if lab.release >= "26":
        pytest.skip("this Slurm does not tell an ordinary user whether jobs are hidden")
    add(lab, past(1, "2025-03-29", 60), past(2, "2025-03-29", 1, "biology"), past(3, "2025-03-29", 1, "arts"))
    lab.run("sacctmgr", "-i", "delete", "account", "biology")
    with (lab.etc / "slurmdbd.conf").open("a") as conf:
        conf.write("MaxQueryTimeRange=20:00:00\n")
    lab.stop_daemon("slurmdbd")
    lab.start_daemon("slurmdbd")
    lab.run("install", "-d", "-o", "bin", "/cluster/work/store")
    period = {"report_since": "2025-03-29", "report_until": "2025-04-01", "report_timezone": "UTC"}
    hosts = {"slurm_controller": {"head": lab.host_vars("bin")}}
    inventory = write_inventory(tmp_path, hosts, slurm_usage_store="/cluster/work/store", report_dir=tmp_path, **period)

    play("report.yml", inventory, "-e", "report_accounts=science")

    result = json.loads((tmp_path / "report.json").read_text())["clusters"][0]["usage"]
    assert {row["account"]: row["cpu_hours"] for row in result["accounts"]} == {"physics": 60, "biology": 1}
    # Three days, and the three days of the previous period.
    assert len(list((lab.work / "store").glob("day-*"))) == 6
    assert result["notes"] == []


def test_shards_and_mps_of_real_jobs_cost_their_share(release):
    with SlurmCluster(release) as cluster:
        tracked = f"{ACCOUNTING['AccountingStorageTRES']},gres/shard,gres/mps"
        cluster.configure(
            {"GresTypes": "gpu,shard,mps", "AccountingStorageTRES": tracked},
            nodes={"g01": ("a100", 4), "g02": ("h100", 2)},
        )
        conf, gres = cluster.etc / "slurm.conf", cluster.etc / "gres.conf"
        conf.write_text(
            conf.read_text().replace("gpu:a100:4", "gpu:a100:4,shard:12").replace("gpu:h100:2", "gpu:h100:2,mps:200")
        )
        gres.write_text(f"{gres.read_text()}NodeName=g01 Name=shard Count=12\nNodeName=g02 Name=mps Count=200\n")
        cluster.start()
        for request in ("shard:2", "mps:25"):
            cluster.submit(f"--gres={request}")
        wait_until(lambda: cluster.run("sacct", "-XnP", "-o", "State").split() == ["RUNNING"] * 2, cluster.logs)
        now = int(time.time())
        cluster.edit_job_records(
            f"UPDATE lab_job_table SET time_eligible={now - 4 * HOUR}, time_start={now - 4 * HOUR}"
        )

        result = usage(
            cluster, since=now - 4 * HOUR, until=now - HOUR, rates={"cpu_hour": 0, "gpu_types": {"a100": 1, "h100": 4}}
        )

    assert result["accounts"][0]["gpu_hours_by_type"] == {"a100": 2, "h100": 0.75}
    assert (result["totals"]["charge"], result["notes"]) == ("5.00", [])


def test_month_with_archived_jobs_is_refused_and_an_idle_reservation_is_no_difference(lab, tmp_path):
    add(lab, past(1, "2025-01-20", 100), past(2, "2025-02-03", 10), past(3, "2025-02-10", 4, "arts"))
    reservation = f"(1, '1', 'g01', 'class', {utc('2025-02-10')}, {utc('2025-02-11')}, '1=2', 0)"
    lab.sql(
        "INSERT INTO lab_resv_table (id_resv, assoclist, nodelist, resv_name, time_start, time_end, tres, flags) "
        f"VALUES {reservation}; UPDATE lab_job_table SET id_resv=1 WHERE id_job=5003"
    )
    roll_up(lab, "2025-01-01", "2025-03-01")
    lab.sql("DELETE FROM lab_job_table WHERE id_job=5001")
    closing = {"store": tmp_path, "rates": RATES, "timezone": "UTC", "bin_dir": lab.bin_dir}

    refusal = run_module("slurm_bill", succeeds=False, period="2025-01", **closing)["msg"]
    found = run_module("slurm_bill", period="2025-02", **closing)["reconciliation"]

    assert "100.00 CPU-hours that no job record explains, on 5 days from 2025-01-20" in refusal
    assert [found[f"{name}_hours"] for name in ("slurm", "billed", "idle_reservation", "unexplained")] == [
        58,
        14,
        44,
        0,
    ]


@pytest.mark.ci_on_newest_only
def test_jobs_that_slurm_records_oddly_count_once(release):
    with SlurmCluster(release) as cluster:
        cluster.configure()
        cluster.start()
        since = int(time.time())
        # Slurm records any account that a user without associations names.
        submit = functools.partial(cluster.submit, "-o", "/dev/null", user="daemon")
        held, odd, requeued = (submit("-A", name) for name in ("held", "line\nbreak", "requeued"))
        for job in (held, odd, requeued):
            cluster.wait_for_job(job, "RUNNING")
        time.sleep(1)
        # A hold erases the Eligible time of a running job, as Slurm 22.05 does for some of these tasks.
        cluster.run("scontrol", "uhold", held)
        cluster.run("scontrol", "requeue", requeued)
        cluster.wait_for_job(requeued, "PENDING")
        cluster.run("scancel", held, odd, requeued)
        cluster.submit("-N4", "--exclusive", "-t1", script="sleep 2")
        cluster.submit("-N4", "--exclusive", "-t1", script="sleep 1")
        submit("-A", "tasks", "--array=1-4%1", "-p", "all,gpu", "-t1", script="sleep 1")
        wait_until(lambda: not cluster.run("squeue", "-h"), "the jobs to end")
        ended = "SELECT COUNT(*) FROM lab_job_table WHERE time_start AND time_end AND tres_req != ''"
        wait_until(lambda: int(cluster.sql(ended)) == 9, "the jobs' records")
        time.sleep(1)

        result = usage(cluster, since=since)

    jobs = {row["account"]: row["jobs"] for row in result["accounts"]}
    assert jobs == {"held": 1, "line\nbreak": 1, "requeued": 1, "tasks": 4, "root": 2}


def test_manuals_export_has_held_and_suspended_jobs(release, tmp_path):
    (command,) = re.findall(r"SLURM_TIME_FORMAT=%s sacct [^>]+", (ROOT / "docs/chargeback.md").read_text())
    with SlurmCluster(release) as cluster:
        cluster.configure()
        cluster.start()
        jobs = [cluster.submit(f"-n{cpus}") for cpus in (1, 2, 4)]
        for job in jobs:
            cluster.wait_for_job(job, "RUNNING")
        time.sleep(1)
        cluster.run("scontrol", "uhold", jobs[0])
        cluster.run("scontrol", "suspend", jobs[1])
        recorded = "SELECT COUNT(*) FROM lab_job_table WHERE time_start AND (NOT time_eligible OR state = 2)"
        wait_until(lambda: int(cluster.sql(recorded)) == 2, "the hold and the suspension")
        command = command.replace("2025-03-01", "now-1hour").replace("2025-04-01", "now")
        (tmp_path / "export.txt").write_text(cluster.run("sh", "-c", command))

    assert run_module("slurm_usage_info", src=tmp_path / "export.txt")["totals"]["jobs"] == 3
