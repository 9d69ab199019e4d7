"""Utilization, waits and efficiency on real Slurm, compared with sreport and sacct."""

import math
import statistics
import time
from decimal import Decimal

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.history import STATES, History
from tests.cluster.harness.sandbox import wait_until
from tests.support.fake_accounting import DAY, HOUR, utc
from tests.support.run import run_module

FIRST = utc("2025-03-24")
BURN = "import time\\nheld = b'x' * (60 << 20)\\nwhile time.process_time() < 1.2: pass\\ntime.sleep(2)"
COLUMNS = ("allocated_hours", "down_hours", "planned_down_hours", "reserved_hours", "idle_hours", "total_hours")


def add_past(cluster):
    """Add twelve days around Berlin's clock change, with jobs that waited, a down node and a powered-off node."""
    event = f"UPDATE lab_event_table SET time_start={FIRST - DAY} WHERE node_name=''; SELECT ROW_COUNT()"
    wait_until(lambda: int(cluster.sql(event)), "the controller to register")
    history, start = History(cluster), f"{FIRST} + seq * 104729 % {11 * DAY}"
    history.add_jobs(
        source="seq_1001_to_1090",
        job="seq",
        start=start,
        end=f"{start} + 300 + seq * 7919 % 40000",
        waited="seq * 613 % 9000",
        time_submit=f"{start} - 20000",
        tres=f"IF(seq % 4, {history.tres('cpu=2,node=1')}, {history.tres('cpu=1,node=1,gres/gpu=1')})",
        association=history.association("physics", "daemon"),
        partition="IF(seq % 4, 'all', 'gpu')",
        id_qos="1 + seq % 3 DIV 2",
        state=STATES["COMPLETED"],
    )
    powered_down = 0x1000
    for node, day, state in (("g01", 6, 1), ("g02", 8, powered_down)):
        values = (FIRST + day * DAY, FIRST + day * DAY + 30 * HOUR, node, state, history.tres("cpu=8,gres/gpu=2")[1:-1])
        cluster.sql(
            f"INSERT INTO lab_event_table (time_start, time_end, node_name, state, tres, reason, cluster_nodes) "
            f"VALUES {(*values, 'fan', '')}"
        )
    cluster.run("sacctmgr", "-i", "rollup", "2025-03-23", "2025-04-07", env={"TZ": "UTC"})


@pytest.fixture(scope="module")
def lab(release):
    with SlurmCluster(release) as cluster:
        cluster.configure({"JobAcctGatherFrequency": "task=1"})
        cluster.start()
        cluster.run("sacctmgr", "-i", "add", "qos", "long")
        for account, user in (("physics", "daemon"), ("biology", "bin")):
            cluster.run("sacctmgr", "-i", "add", "account", account)
            cluster.run("sacctmgr", "-i", "add", "user", user, f"account={account}")
        add_past(cluster)
        yield cluster


def usage(cluster, **options):
    return run_module("slurm_usage_info", bin_dir=cluster.bin_dir, **options)


def sacct(cluster, columns, *options):
    argv = ["sacct", "-a", "-D", "-n", "-P", "--noconvert", "-o", columns, *options]
    lines = cluster.run(*argv, env={"SLURM_TIME_FORMAT": "%s", "TZ": "UTC"}).splitlines()
    return [dict(zip(columns.split(","), line.split("|"), strict=True)) for line in lines]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_utilization_equals_sreport_by_day_and_in_all(lab, zone, tmp_path):
    def sreport(tres, since, until):
        argv = ["sreport", "-nP", "-t", "seconds", "-T", tres, "cluster", "utilization", f"start={since}"]
        argv += [f"end={until}", "format=Allocated,Down,PlannedDown,Reserved,Idle,Reported"]
        return list(map(int, lab.run(*argv, env={"TZ": zone}).split("|")))

    def seconds(row):
        return [round(row[column] * 3600) for column in COLUMNS]

    options = {"since": "2025-03-29T06:00", "until": "2025-04-03", "timezone": zone, "previous": True}
    plain, _, stored = (usage(lab, **options, store=store) for store in (None, tmp_path, tmp_path))

    found = plain["utilization"]
    assert all(found["cpu"][key] for key in ("allocated_hours", "reserved_hours", "idle_hours"))
    # Each node was out for 30 hours with 8 CPUs. Up to 22.05, only cloud nodes count as planned down when off.
    out = (480, 0) if lab.release == "22.05" else (240, 240)
    assert (found["cpu"]["down_hours"], found["cpu"]["planned_down_hours"]) == out
    for resource, tres in (("cpu", "cpu"), ("gpu", "gres/gpu")):
        assert seconds(found[resource]) == sreport(tres, options["since"], options["until"])
        (day,) = (row for row in found["days"] if (row["day"], row["resource"]) == ("2025-03-30", resource))
        assert seconds(day) == sreport(tres, "2025-03-30", "2025-03-31")
    before = plain["previous"]["period"]["since"][:16]
    assert seconds(plain["previous"]["utilization"]["cpu"]) == sreport("cpu", before, options["since"])
    assert [stored[key] for key in ("utilization", "waits", "efficiency", "previous")] == [
        plain[key] for key in ("utilization", "waits", "efficiency", "previous")
    ]


def test_waits_equal_those_worked_out_from_sacct(lab):
    since, until = FIRST + 2 * DAY + 1234, FIRST + 9 * DAY
    jobs = sacct(lab, "Partition,QOS,Eligible,Start", "-X", "-S", "2025-03-01", "-E", "2025-05-01")

    def expected(**names):
        own = (job for job in jobs if since <= int(job["Start"]) < until and names.items() <= job.items())
        waits = sorted(int(job["Start"]) - int(job["Eligible"]) for job in own)
        return len(waits), statistics.median(waits), waits[math.ceil(0.95 * len(waits)) - 1], waits[-1]

    def figures(row):
        return row["jobs"], row["median_seconds"], row["p95_seconds"], row["max_seconds"]

    found = usage(lab, since=str(since), until=str(until))["waits"]
    assert figures(found) == expected()
    assert {row["partition"]: figures(row) for row in found["by_partition"]} == {
        name: expected(Partition=name) for name in ("all", "gpu")
    }
    assert {row["qos"]: figures(row) for row in found["by_qos"]} == {
        name: expected(QOS=name) for name in ("normal", "long")
    }


def test_efficiency_of_real_jobs_equals_what_sacct_has_and_a_hold_is_no_wait(lab):
    since = int(time.time())
    busy = lab.submit(
        "-n2", "--mem=400", "-N1", "-t", "600", script=f'srun python3 -c "exec(\\"{BURN}\\")"', user="daemon"
    )
    held = lab.submit("--hold", "--mem=100", "-t", "1", script="sleep 3", user="daemon")
    failed = lab.submit("-c2", script="sleep 3; exit 1", user="bin")
    wait_until(lambda: lab.job_state(busy) == "COMPLETED", lab.logs)
    lab.run("scontrol", "release", held)
    ids = ("-j", f"{busy},{held},{failed}")
    wait_until(lambda: {row["State"] for row in sacct(lab, "State", *ids)} == {"COMPLETED", "FAILED"}, "the records")
    time.sleep(1)

    result = usage(lab, since=str(since), rates={"cpu_hour": 3600})

    rows = sacct(lab, "JobID,Submit,Start,ElapsedRaw,NCPUS,TotalCPU,CPUTimeRAW,TRESUsageInTot", *ids)
    job = {row["JobID"]: row for row in rows}
    elapsed = {name: int(job[name]["ElapsedRaw"]) for name in (busy, held, failed)}

    def peak(name):
        steps = (row["TRESUsageInTot"] for row in rows if row["JobID"].startswith(f"{name}."))
        return max(int(dict(item.split("=") for item in step.split(","))["mem"]) for step in steps) / 2**20

    used = sum(Decimal(job[name]["TotalCPU"].removeprefix("00:")) for name in (busy, held))
    memory = (peak(busy) * elapsed[busy] + peak(held) * elapsed[held]) / (400 * elapsed[busy] + 100 * elapsed[held])
    found = {row["user"]: row for row in result["efficiency"]["by_user"]}
    assert (used > 2, peak(busy) > 120) == (True, True)
    assert found["daemon"]["cpu_efficiency"] == pytest.approx(
        float(used) / sum(int(job[name]["CPUTimeRAW"]) for name in (busy, held)), abs=1e-6
    )
    assert found["daemon"]["memory_efficiency"] == pytest.approx(memory, abs=1e-5)
    assert found["daemon"]["time_limit_used"] == pytest.approx((elapsed[busy] + elapsed[held]) / (601 * 60), abs=1e-6)
    assert (found["daemon"]["overlong_limit_jobs"], found["daemon"]["failed_jobs"]) == (1, 0)
    assert (found["bin"]["failed_cost"], found["bin"]["idle_gpu_hours"]) == (f"{2 * elapsed[failed]}.00", None)
    assert result["waits"]["max_seconds"] < int(job[held]["Start"]) - int(job[held]["Submit"])


def test_jobs_that_slurm_did_not_measure_are_unknown(lab):
    total = usage(lab, since="2025-03")["efficiency"]["total"]
    assert total["jobs"]
    assert (total["cpu_efficiency"], total["memory_efficiency"]) == (None, None)
