"""slurm_usage_info on real slurmdbd.

Real jobs are requeued, suspended and run as an array. Their records are then moved to whole hours of a past day,
where the right answers are plain and sreport has something to roll up.
"""

import time
from datetime import UTC, datetime

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.history import BATCH_STEP, STATES, History
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import play, run_module, write_inventory

DAY = int(datetime(2025, 3, 10, tzinfo=UTC).timestamp())
RATES = {"currency": "EUR", "cpu_hour": "0.05", "gpu_types": {"a100": "2.10"}}
COLUMNS = "JobID,Account,User,Partition,State,Start,End,ElapsedRaw,AllocTRES"


def hour(number):
    return DAY + int(number * 3600)


def at(number):
    return datetime.fromtimestamp(hour(number), UTC).strftime("%FT%T")


def usage(cluster, **options):
    return run_module("slurm_usage_info", **{"bin_dir": cluster.bin_dir, "timezone": "UTC", **options})


def by_account(result):
    return {row["account"]: (row["cpu_hours"], row["gpu_hours"]) for row in result["accounts"]}


def recorded(cluster, job):
    return cluster.run("sacct", "-DXnP", "-j", job, "-o", "State").split()


@pytest.fixture(scope="module")
def past(cluster):
    """In hours of the day, of which 8 to 16 is the period:

    physics  requeued   2 CPUs, 2 a100  9 to 11, and 12 to 13
    physics  suspended  1 CPU,  1 a100  6 to 14, but not 7 to 10
    biology  array      1 CPU,  1 h100  10 to 10.5, three tasks
    biology  failed     4 CPUs, 1 a100  15 to 26
    """
    cluster.run("sacctmgr", "-i", "add", "account", "physics,biology")
    for user, account in (("daemon", "physics"), ("bin", "biology")):
        cluster.run("sacctmgr", "-i", "add", "user", user, f"account={account}")
    wait_until(lambda: "biology" in cluster.run("scontrol", "show", "assoc_mgr"), "the controller to know the users")
    requeued = cluster.submit("-c2", "--gpus=a100:2", "--requeue", user="daemon")
    suspended = cluster.submit("--gpus=a100:1", user="daemon")
    array = cluster.submit("--array=1-3", "--gpus=h100:1", script="srun true", user="bin")
    failed = cluster.submit("-c4", "--gpus=a100:1", script="srun false", user="bin")
    for job in (requeued, suspended):
        cluster.wait_for_job(job, "RUNNING")
    time.sleep(1.1)  # Slurm tells a job's runs apart by the second in which they were submitted.
    cluster.run("scontrol", "suspend", suspended)
    cluster.run("scontrol", "requeue", requeued)
    cluster.wait_for_job(requeued, "PENDING")
    time.sleep(1.1)
    cluster.run("scontrol", "resume", suspended)
    cluster.run("scontrol", "update", f"JobId={requeued}", "StartTime=now")
    cluster.wait_for_job(requeued, "RUNNING")
    cluster.run("scancel", requeued, suspended)
    wait_until(lambda: not cluster.run("squeue", "-h"), "the jobs to end")
    ended = "SELECT COUNT(*), SUM(time_start > 0 AND time_end > 0 AND tres_req != '') FROM lab_job_table"
    wait_until(lambda: cluster.sql(ended).split() == ["7", "7"], lambda: cluster.sql(ended))

    first, second = cluster.sql(
        f"SELECT job_db_inx FROM lab_job_table WHERE id_job={requeued} ORDER BY time_submit"
    ).split()
    for which, start, end in (
        (f"job_db_inx={first}", 9, 11),
        (f"job_db_inx={second}", 12, 13),
        (f"id_job={suspended}", 6, 14),
        (f"id_array_job={array}", 10, 10.5),
        (f"id_job={failed}", 15, 26),
    ):
        times = f"time_submit={hour(start - 1)}, time_eligible={hour(start - 1)}"
        cluster.sql(f"UPDATE lab_job_table SET {times}, time_start={hour(start)}, time_end={hour(end)} WHERE {which}")
    cluster.sql(
        f"UPDATE lab_job_table SET time_suspended={3 * 3600} WHERE id_job={suspended};"
        f"UPDATE lab_suspend_table SET time_start={hour(7)}, time_end={hour(10)};"
        "UPDATE lab_step_table s JOIN lab_job_table j USING (job_db_inx) "
        "SET s.time_start=j.time_start, s.time_end=j.time_end;"
        f"UPDATE lab_event_table SET time_start={hour(0)} WHERE node_name=''"
    )
    return {"requeued": requeued, "suspended": suspended, "array": array, "failed": failed}


@pytest.mark.parametrize(("since", "until"), [(8, 16), (0, 9), (10, 27)])
def test_time_per_account_equals_sreport(cluster, past, since, until):
    cluster.run("sacctmgr", "-i", "rollup", at(0), at(48), env={"TZ": "UTC"})
    report = ["cluster", "AccountUtilizationByUser", f"start={at(since)}", f"end={at(until)}"]
    text = cluster.run(
        "sreport", "-nP", "-t", "seconds", "-T", "cpu,gres/gpu", *report, "format=Account,Login,TRESName,Used"
    )
    rows = [line.split("|") for line in text.splitlines()]
    theirs = {(account, tres): int(used) for account, user, tres, used in rows if not user and account != "root"}

    # sreport subtracts suspended time only for CPUs.
    accounts = usage(cluster, since=at(since), until=at(until))["accounts"]
    ours = {row["account"]: (row["cpu_hours"], row["gpu_hours"] + row["suspended_gpu_hours"]) for row in accounts}

    assert theirs
    assert theirs == {
        (account, tres): round(hours * 3600)
        for account, both in ours.items()
        for tres, hours in zip(("cpu", "gres/gpu"), both, strict=True)
    }


def test_bill_for_the_period(cluster, past):
    result = usage(cluster, since=at(8), until=at(16), rates=RATES)

    assert by_account(result) == {"physics": (10, 10), "biology": (5.5, 2.5)}
    # Rounded half up: biology is 5.5 x 0.05 + 2.10 = 2.375.
    assert [(row["account"], row["charge"]) for row in result["accounts"]] == [
        ("physics", "21.50"),
        ("biology", "2.38"),
    ]
    assert [result["totals"][key] for key in ("jobs", "cost", "suspended_gpu_hours")] == [7, "23.875", 2]
    assert result["unpriced"] == [{"partition": "all", "resource": "gpu", "gpu_type": "h100", "hours": 1.5}]
    assert result["waste"]["by_state"]["FAILED"] == {"jobs": 1, "gpu_hours": 1, "cost": "2.10"}
    assert result["waste"]["low_utilization"]["gpu_hours"] is None
    assert (result["gpus_tracked"], result["notes"]) == (True, [])


def test_periods_that_meet_inside_a_suspension_add_up(cluster, past):
    parts = [usage(cluster, since=at(a), until=at(b))["totals"] for a, b in ((0, 8.5), (8.5, 11), (11, 48))]

    assert [(part["jobs"], part["gpu_hours"]) for part in parts] == [(1, 1), (5, 6.5), (3, 16)]
    assert usage(cluster, since=at(0), until=at(48))["totals"]["gpu_hours"] == 23.5


def test_days_end_at_midnight_in_the_zone(cluster, past):
    result = usage(cluster, since="2025-03-10", until="2025-03-12", timezone="America/New_York")

    assert [(row["day"], row["gpu_hours"]) for row in result["days"]] == [("2025-03-10", 23.5)]
    result = usage(cluster, since="2025-03-10", until="2025-03-12")
    assert [(row["day"], row["gpu_hours"]) for row in result["days"]] == [("2025-03-10", 21.5), ("2025-03-11", 2)]


@pytest.mark.parametrize("form", [["-P", "-o", COLUMNS], ["-p", "-o", "ALL"], ["--json"]], ids=["-P", "-p", "json"])
def test_export_gives_the_live_figures(cluster, past, tmp_path, form):
    (tmp_path / "export").write_text(cluster.run("sacct", "-aD", "-S", at(0), "-E", at(48), *form, env={"TZ": "UTC"}))

    assert by_account(usage(cluster, src=tmp_path / "export")) == {"physics": (11, 11), "biology": (45.5, 12.5)}


def test_job_ids_list_each_run_and_task(cluster, past):
    result = usage(cluster, job_ids=[past["requeued"], past["array"], 99999])

    steps = {"batch": 1, "0": 1}
    assert sorted((job["id"], job["gpus_requested"], job["gpus_allocated"]) for job in result["jobs"]) == [
        (past["requeued"], 2, 2)
    ] * 2 + [(f"{past['array']}_{task}", 1, 1) for task in (1, 2, 3)]
    tasks = [job for job in result["jobs"] if "_" in job["id"]]
    assert [{step["id"]: step["gpus_allocated"] for step in job["steps"]} for job in tasks] == [steps] * 3
    assert result["totals"]["gpu_hours"] == 7.5
    assert result["notes"] == ["The accounting data has no job 99999."]


def test_suspension_that_has_not_ended_is_not_charged(cluster, past):
    job = cluster.submit("--gpus=1")
    wait_until(lambda: recorded(cluster, job) == ["RUNNING"], "the start to be recorded")
    cluster.run("scontrol", "suspend", job)
    wait_until(lambda: recorded(cluster, job) == ["SUSPENDED"], "the suspension to be recorded")
    # The job began 5 hours ago and was suspended 3 hours ago. Until it resumes, the column has that time.
    now = int(time.time())
    cluster.edit_job_records(
        f"UPDATE lab_job_table SET time_eligible={now - 18000}, time_start={now - 18000}, "
        f"time_suspended={now - 10800} WHERE id_job={job};"
        f"UPDATE lab_suspend_table SET time_start={now - 10800} WHERE time_end=0"
    )
    try:
        assert by_account(usage(cluster, since=now - 14400))["root"] == (1, 1)
        assert by_account(usage(cluster, since=now - 20000, until=now - 3600))["root"] == (2, 2)
        assert usage(cluster, since=now - 7200, until=now - 3600)["totals"]["gpu_hours"] == 0
    finally:
        cluster.run("scancel", job)


def test_job_id_used_again_is_another_job(cluster, past):
    history = History(cluster)
    job = {"tres": history.tres("cpu=1,node=1"), "association": history.association("physics", "daemon")}
    for row, year in ((7001, 2019), (7002, 2024)):
        start = int(datetime(year, 6, 1, tzinfo=UTC).timestamp())
        history.add_jobs(job=row, start=start, end=start + 3600, **job)
        cluster.sql(f"UPDATE lab_job_table SET id_job=77 WHERE job_db_inx={row}")

    totals = usage(cluster, since="2019-01-01", until="2025-01-01")["totals"]

    assert (totals["jobs"], totals["cpu_hours"]) == (2, 2)


def test_idle_gpus_are_found_where_slurm_records_utilization(cluster, past, tmp_path):
    history = History(cluster)
    if "gres/gpuutil" not in history.tres_ids:
        assert cluster.release == "22.05"
        assert usage(cluster, since="2025-03")["waste"]["low_utilization"]["known"] is False
        return
    run = {"start": hour(240), "end": hour(242), "tres": history.tres("cpu=1,node=1,gres/gpu=4,gres/gpu:a100=4")}
    for job, percent_of_all, state in ((8001, 12, "TIMEOUT"), (8002, 360, "COMPLETED")):
        history.add_jobs(job=job, association=history.association("physics", "daemon"), state=STATES[state], **run)
        history.add_steps(job=job, step=BATCH_STEP, usage=history.tres("cpu=1,gres/gpuutil=0"), **run)
        history.add_steps(job=job, step=0, usage=history.tres(f"cpu=1,gres/gpuutil={percent_of_all}"), **run)
    (tmp_path / "export").write_text(cluster.run("sacct", "--json", "-j", "8001,8002"))

    for result in (usage(cluster, since="2025-03-20", until="2025-03-21"), usage(cluster, src=tmp_path / "export")):
        idle = result["waste"]["low_utilization"]
        assert (idle["measured_jobs"], idle["jobs"], idle["gpu_hours"]) == (2, 1, 8)
        assert [(job["id"], job["utilization"]) for job in idle["worst"]] == [("8001", 3)]
        assert result["waste"]["by_state"]["TIMEOUT"]["gpu_hours"] == 8


def test_ordinary_user_who_sees_every_job_gets_no_note(cluster, past, tmp_path):
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars("bin")}})
    ask = "{hpcops.cluster.slurm_usage_info: {since: '2025-03-10', until: '2025-03-11'}, register: usage}"
    check = "{assert: {that: ['usage.users | length == 2', 'usage.notes == []']}}"
    (tmp_path / "play.yml").write_text(f"- {{hosts: all, gather_facts: false, tasks: [{ask}, {check}]}}")

    assert "All assertions passed" in play(tmp_path / "play.yml", inventory).text


@pytest.fixture
def slurmdbd_conf(cluster):
    """Yield slurmdbd.conf for a test to change, and restart slurmdbd with the original file afterwards."""
    path = cluster.etc / "slurmdbd.conf"
    usual = path.read_text()
    yield path
    path.write_text(usual)
    if "slurmdbd" in cluster.pids:
        cluster.stop_daemon("slurmdbd")
    cluster.start_daemon("slurmdbd")


def test_slurmdbd_limits_are_reported(cluster, past, slurmdbd_conf, tmp_path):
    with slurmdbd_conf.open("a") as conf:
        conf.write("PrivateData=jobs\nMaxQueryTimeRange=2-0\n")
    cluster.stop_daemon("slurmdbd")
    assert "sacct" in usage(cluster, succeeds=False)["msg"]
    cluster.start_daemon("slurmdbd")
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars("bin")}})
    tasks = [
        f"{{hpcops.cluster.slurm_usage_info: {{since: '2025-03-10', until: '2025-03-{day}'}}}}" for day in (11, 20)
    ]
    (tmp_path / "play.yml").write_text(f"- {{hosts: all, gather_facts: false, tasks: [{', '.join(tasks)}]}}")

    played = play(tmp_path / "play.yml", inventory, succeeds=False)

    assert "PrivateData in slurmdbd.conf hides them from bin" in played.text
    assert "Too wide of a date range" in played.text


def test_without_slurmdbd_it_says_so_and_succeeds(release):
    with SlurmCluster(release) as cluster:
        cluster.configure(accounting=False)
        result = usage(cluster.start(nodes=[]))

    assert result["available"] is False
    assert "totals" not in result
    assert "AccountingStorageType=accounting_storage/slurmdbd" in result["notes"][0]
