"""Waits, efficiency, utilization and the previous period. tests/cluster/test_performance.py uses real Slurm."""

import json
import random
import shutil
import statistics

import pytest

from tests.support.fake_accounting import DAY, HOUR, FakeAccounting, Job, utc
from tests.support.paths import FIXTURES

MARCH, NOW = utc("2025-03-01"), utc("2025-04-10T12:00:00")
GIB = 1 << 30


def waited(number, seconds, start=MARCH + DAY, **more):
    return Job(number, start, start + HOUR, submit=start - seconds, **more)


@pytest.mark.parametrize("count", [1, 2, 19, 20, 21, 300])
def test_median_and_95th_percentile_are_exact(count, tmp_path):
    dice = random.Random(count)
    waits = sorted(dice.randrange(1, 300_000) for _ in range(count))
    slurm = FakeAccounting(NOW, [waited(n, wait, MARCH + dice.randrange(30 * DAY)) for n, wait in enumerate(waits)])
    enough = next(wait for wait in waits if 100 * sum(other <= wait for other in waits) >= 95 * count)

    for store in (None, tmp_path):
        found = slurm.usage(since="2025-03", store=store)["waits"]
        assert (found["jobs"], found["median_seconds"], found["p95_seconds"], found["max_seconds"]) == (
            count,
            statistics.median(waits),
            enough,
            waits[-1],
        )
        assert sum(entry["jobs"] for entry in found["histogram"]) == count


def test_above_20000_jobs_waits_have_three_digits_with_and_without_the_store(tmp_path):
    slurm = FakeAccounting(NOW, [waited(n, 100_001 + n, MARCH + n % 2 * DAY) for n in range(20_001)])
    plain, stored = (
        slurm.usage(since="2025-03-01", until="2025-03-03", store=store)["waits"] for store in (None, tmp_path)
    )
    assert plain == stored
    assert (plain["rounded"], plain["median_seconds"], plain["p95_seconds"]) == (True, 110_000, 119_000)


def test_wait_counts_when_a_job_starts_and_efficiency_when_it_ends(tmp_path):
    start = utc("2025-02-28T22:00:00")
    used = {"cpu_time": "06:00:00", "peak": GIB, "limit": "1-00:00:00", "tres": "cpu=2,mem=4096M,node=1"}
    slurm = FakeAccounting(NOW, [Job(1, start, start + 4 * HOUR, submit=start - 90, **used)])

    for store in (None, tmp_path):
        february, march = (slurm.usage(since=month, store=store) for month in ("2025-02", "2025-03"))
        assert (february["waits"]["median_seconds"], february["efficiency"]["total"]["jobs"]) == (90, 0)
        assert march["waits"]["jobs"] == 0
        total = march["efficiency"]["total"]
        assert (total["cpu_hours_allocated"], total["cpu_efficiency"], total["memory_efficiency"]) == (8, 0.75, 0.25)
        assert (total["time_limit_used"], total["overlong_limit_jobs"]) == (0.166667, 1)


def test_what_was_not_measured_is_unknown_and_in_no_share():
    gpu = {"tres": "cpu=1,node=1,gres/gpu=2", "user": "trainer"}
    jobs = [
        waited(1, 5, cpu_time="30:00.000"),
        waited(2, 5),
        waited(3, 5, user="unmeasured", state="TIMEOUT", limit="01:00:00"),
        waited(4, 5, utilization=2, **gpu),
        waited(5, 5, utilization=80, state="FAILED", **gpu),
        Job(6, MARCH, None, cpu_time="00:01.000"),
    ]
    efficiency = FakeAccounting(NOW, jobs).usage(since="2025-03", rates={"cpu_hour": 1, "gpu_hour": 10})["efficiency"]

    keys = ("jobs", "cpu_efficiency", "memory_efficiency", "idle_gpu_hours", "time_limit_used", "failed_cost")
    assert {row["user"]: [row[key] for key in keys] for row in efficiency["by_user"]} == {
        "alice": [2, 0.5, None, None, None, "0.00"],
        "unmeasured": [1, None, None, None, None, "1.00"],
        "trainer": [2, None, None, 2, None, "21.00"],
    }
    assert [efficiency["by_account"][0][key] for key in keys] == [5, 0.5, None, 2, None, "22.00"]
    assert "Of 5 jobs, Slurm measured the CPU time of 1 and the memory of 0" in efficiency["notes"][0]


def test_sreport_is_asked_for_a_stored_day_again_only_when_its_records_change(tmp_path):
    slurm = FakeAccounting(NOW, [waited(1, 5)])
    first = slurm.usage(since="2025-03", store=tmp_path)["utilization"]
    assert (first["cpu"]["allocated_hours"], first["cpu"]["total_hours"], len(first["days"])) == (1, 74400, 31)

    slurm.utilization_windows.clear()
    slurm.jobs.append(waited(2, 5, utc("2025-03-09")))

    assert slurm.usage(since="2025-03", store=tmp_path)["utilization"]["cpu"]["allocated_hours"] == 2
    assert slurm.utilization_windows == [(utc("2025-03-09"), utc("2025-03-10"))]


def test_no_hour_of_utilization_counts_twice():
    """For an empty span, sreport gives the hour that follows."""
    slurm = FakeAccounting(NOW)
    assert slurm.usage(since="2025-03-01T23:45", until="2025-03-03T00:10")["utilization"]["cpu"]["total_hours"] == 2400


@pytest.mark.parametrize(
    ("since", "until", "before"),
    [
        ("2025-03", None, ("2025-02-01T00:00", "2025-03-01T00:00")),
        ("last-quarter", None, ("2024-10-01T00:00", "2025-01-01T00:00")),
        ("this-month", None, ("2025-03-01T00:00", "2025-03-10T14:00")),
        ("today", None, ("2025-04-09T00:00", "2025-04-09T14:00")),
        ("2025-03-31", "2025-04-07", ("2025-03-24T00:00", "2025-03-31T00:00")),
        ("now-2days", None, ("2025-04-06T14:00", "2025-04-08T14:00")),
    ],
)
def test_previous_period(since, until, before):
    period = FakeAccounting(NOW).usage(since=since, until=until, timezone="Europe/Berlin", previous=True)["previous"]
    assert (period["period"]["since"][:16], period["period"]["until"][:16]) == before


def test_previous_period_has_its_own_figures_of_the_same_branch():
    february = utc("2025-02-10")
    slurm = FakeAccounting(NOW, [waited(1, 10), waited(2, 700, february), waited(3, 9, february, account="arts")])
    result = slurm.usage(since="2025-03", previous=True, accounts=["science"])
    assert (result["waits"]["median_seconds"], result["previous"]["waits"]["median_seconds"]) == (10, 700)


EXPORT = """\
JobID|User|State|Eligible|Start|Elapsed|Timelimit|TotalCPU|AllocTRES|TRESUsageInTot
1|bin|COMPLETED|{}|2025-03-20T10:00:00|02:00:00|1-00:00:00|01:00:00|cpu=2,mem=8G,node=1|
1.batch||COMPLETED||2025-03-20T10:00:00|02:00:00||01:00:00|cpu=2,mem=8G,node=1|cpu=01:00:00,mem=2097152K,vmem=9G
"""


@pytest.mark.parametrize(
    ("eligible", "seconds"),
    [("2025-03-20T09:00:00", 3600), ("20.03.2025 09:00:00", 3600), ("Unknown", None), ("2025-03-20", None)],
)
def test_an_export_gives_waits_and_efficiency(usage, eligible, seconds):
    result = usage(EXPORT.format(eligible))
    assert (result["waits"]["median_seconds"], result["waits"]["unknown_jobs"]) == (seconds, int(seconds is None))
    total = result["efficiency"]["total"]
    assert (total["cpu_efficiency"], total["memory_efficiency"], total["overlong_limit_jobs"]) == (0.25, 0.25, 1)
    assert result["utilization"]["known"] is False


def test_times_whose_seconds_a_spreadsheet_cut_off_are_unknown(usage):
    export = EXPORT.format("Unknown").replace("|1-00:00:00|01:00:00|", "|24:00|01:00|")
    total = usage(export)["efficiency"]["total"]
    assert (total["cpu_efficiency"], total["time_limit_used"]) == (None, None)


def test_an_export_without_the_columns_says_so(usage):
    result = usage("JobID|Account|ElapsedRaw|AllocTRES\n1|arts|60|cpu=1,node=1\n")
    assert (result["waits"]["jobs"], result["efficiency"]["total"]["failed_jobs"], result["notes"]) == (None, None, [])
    assert "lacks the column Eligible" in result["waits"]["reason"]
    assert "TotalCPU" in result["efficiency"]["notes"][0]


@pytest.mark.parametrize("release", ["22.05", "24.11", "26.05"])
def test_json_of_each_release_gives_waits_and_time_limits(usage, release):
    document = json.loads((FIXTURES / f"workload/{release}/sacct.json").read_text())
    job = document["jobs"][0]
    document["jobs"] = [job]
    times = job["time"]
    times.update(eligible=times["start"] - 75, elapsed=600, end=times["start"] + 600, limit=100)
    times["total"]["seconds"] = 300
    cpus = next(tres["count"] for tres in job["tres"]["allocated"] if tres["type"] == "cpu")

    result = usage(json.dumps(document))

    total = result["efficiency"]["total"]
    assert (result["waits"]["median_seconds"], total["time_limit_used"]) == (75, 0.1)
    assert total["cpu_efficiency"] == pytest.approx(0.5 / cpus, abs=1e-6)


def test_a_store_of_the_first_format_gives_performance_figures_after_slurm_has_purged_everything(tmp_path):
    """A store of 1 and 2 March 2025, with a one-hour job that waited 90 seconds and used half of its CPU."""
    shutil.unpack_archive(FIXTURES / "formats/usage-store-1/performance.tar.gz", tmp_path)
    slurm = FakeAccounting(utc("2031-01-01"))
    slurm.sums_since = slurm.now

    result = slurm.usage(since="2025-03-01", until="2025-03-03", store=tmp_path)

    assert (result["waits"]["median_seconds"], result["efficiency"]["total"]["cpu_efficiency"]) == (90, 0.5)
    assert (result["utilization"]["cpu"]["allocated_hours"], result["utilization"]["cpu"]["total_hours"]) == (1, 4800)


def test_a_month_that_was_closed_without_performance_figures_says_so_and_its_bill_has_no_note(tmp_path):
    shutil.unpack_archive(FIXTURES / "formats/usage-store-1/store.tar.gz", tmp_path)
    result = FakeAccounting(utc("2031-01-01")).usage(since="2025-02", store=tmp_path)
    assert (result["waits"]["known"], result["efficiency"]["known"], result["notes"]) == (False, False, [])


def test_a_closed_month_has_its_figures_when_slurmdbd_is_gone(tmp_path):
    slurm = FakeAccounting(NOW, [waited(1, 30)])
    slurm.close("2025-03", tmp_path, {"cpu_hour": 1})
    slurm.settings["AccountingStorageType"] = "accounting_storage/none"
    slurm.utilization_windows.clear()

    result = slurm.usage(since="2025-03", store=tmp_path, previous=True)

    assert (result["waits"]["median_seconds"], result["utilization"]["cpu"]["allocated_hours"]) == (30, 1)
    assert (result["previous"]["available"], slurm.utilization_windows) == (False, [])
