"""Prices for memory and billing units, factors, free states, and the exports that were once billed wrongly."""

import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.fake_accounting import HOUR, FakeAccounting, Job, utc
from tests.support.paths import FIXTURES
from tests.unit.module_utils.slurm.usage.test_billing import charges, job

EXPORTS = FIXTURES / "exports"
TRES = "billing=7,cpu=2,mem=3072M,node=1"


@pytest.fixture
def slurm():
    jobs = [
        job(1, "2025-03-02", 10, tres=TRES),
        job(2, "2025-03-09T20:00:00", 8, tres=TRES, account="biology", qos="scavenger"),
        job(3, "2025-03-04", 5, tres=TRES, account="arts", state="NODE_FAIL"),
    ]
    return FakeAccounting(utc("2025-06-10"), jobs)


@pytest.mark.parametrize(
    ("rates", "physics", "biology", "arts"),
    [
        ({"memory_gb_hour": "0.5"}, "35.00", "28.00", "17.50"),
        ({"billing_hour": "0.1", "gpu_hour": 99}, "7.00", "5.60", "3.50"),
        ({"billing_hour": "0.1", "partitions": {"cpu": {"cpu_hour": 3}}}, "60.00", "48.00", "30.00"),
        ({"qos": {"Scavenger": {"factor": "0.25"}}}, "20.00", "4.00", "10.00"),
        ({"accounts": {"science": {"factor": 3}, "physics": {"factor": 2}}}, "40.00", "48.00", "10.00"),
        ({"accounts": {"science": {"factor": 3}}, "qos": {"scavenger": {"factor": "0.5"}}}, "60.00", "24.00", "10.00"),
        ({"free_states": ["node_fail"]}, "20.00", "16.00", "0.00"),
        ({"changes": [{"from": "10 Mar 2025", "qos": {"scavenger": {"factor": 0}}}]}, "20.00", "8.00", "10.00"),
        ({"changes": [{"from": "2025-03-10", "billing_hour": 1}]}, "20.00", "36.00", "10.00"),
    ],
)
def test_price_is_the_same_live_stored_and_closed(slurm, tmp_path, rates, physics, biology, arts):
    rates = {"cpu_hour": 1, **rates}
    options = {"since": "2025-03", "statements": True, "statement_jobs": True, "group_by": ["day"]}
    results = [slurm.usage(rates=rates, store=store, **options) for store in (None, tmp_path, tmp_path)]
    slurm.close("2025-03", tmp_path, rates)
    slurm.tree["biology"] = "root"
    results.append(slurm.usage(rates={"cpu_hour": 77}, store=tmp_path, **options))

    for result in results:
        expected = {"physics": physics, "biology": biology, "arts": arts}
        assert (charges(result), result["notes"]) == (expected, [])
        for table in ("days", "groups", "users", "partitions"):
            assert sum(float(row["cost"]) for row in result[table]) == pytest.approx(sum(map(float, expected.values())))
        for row in (row for row in result["statements"]["accounts"] if row["account"] in expected):
            jobs = result["statements"]["jobs"][row["account"]]
            assert sum(float(item["charge"]) for item in row["items"]) == float(row["charge"]) == float(jobs[0]["cost"])
        assert [(row["account"], row["cpu_hours"]) for row in result["node_failures"]["by_account"]] == [("arts", 10)]


def test_job_that_a_node_failure_ends_in_the_next_month_is_refunded(slurm, tmp_path):
    rates = {"cpu_hour": 1, "free_states": "NODE_FAIL"}
    slurm.now, slurm.jobs = utc("2025-04-02"), [running := Job(9, utc("2025-03-31"), None)]
    assert slurm.close("2025-03", tmp_path, rates)["charge"] == "24.00"
    slurm.now, running.end, running.state = utc("2025-05-02"), utc("2025-04-03"), "NODE_FAIL"

    assert slurm.close("2025-04", tmp_path, rates)["charge"] == "-24.00"


def test_price_that_returns_has_a_line_for_each_time(slurm):
    slurm.jobs = [job(1, "2025-03-01", 72)]
    rates = {"cpu_hour": 1, "changes": [{"from": "2025-03-02", "cpu_hour": 2}, {"from": "2025-03-03", "cpu_hour": 1}]}

    rows = slurm.usage(since="2025-03", rates=rates, statements=True, accounts=["physics"])["statements"]["accounts"]

    assert [(item["since"][-2:], item["charge"]) for item in rows[0]["items"]] == [
        *(("01", "24.00"), ("02", "48.00"), ("03", "24.00"))
    ]


@pytest.mark.parametrize("key", ["qos", "accounts"])
def test_factor_that_matches_nothing_is_named_but_not_on_statements(slurm, key):
    result = slurm.usage(since="2025-03", rates={"cpu_hour": 1, key: {"scavanger": {"factor": 0}}}, statements=True)

    assert '"scavanger" matches nothing' in result["notes"][0]
    assert result["statements"]["notes"] == []


@pytest.mark.parametrize(
    ("rates", "charge", "note"),
    [
        ({"billing_hour": 1}, "0.00", "lack billing units, so their usage is not charged"),
        ({"cpu_hour": 100, "free_states": ["NODE_FAIL"]}, "7200.00", "lack the jobs' states"),
    ],
)
def test_days_of_the_first_format_say_what_they_lack(tmp_path, rates, charge, note):
    shutil.unpack_archive(FIXTURES / "formats/usage-store-1/store.tar.gz", tmp_path)
    slurm = FakeAccounting(utc("2031-01-01"))

    result = slurm.usage(since="2025-03-01", until="2025-03-03", store=tmp_path, rates={"currency": "EUR", **rates})

    assert result["totals"]["charge"] == charge
    assert any(note in one for one in result["notes"])
    assert not result["node_failures"]["known"]


@pytest.mark.parametrize(
    ("rates", "bigmem", "small", "unlucky"),
    [
        ({"cpu_hour": 1, "gpu_hour": 1, "memory_gb_hour": "0.01"}, "6.12", "1.08", "166.40"),
        ({"billing_hour": 1}, "64.00", "1.00", "80.00"),
        ({"billing_hour": 1, "free_states": ["NODE_FAIL"]}, "64.00", "1.00", "0.00"),
    ],
)
def test_export_prices_memory_or_billing_units_and_lists_node_failures(usage, rates, bigmem, small, unlucky):
    result = usage(EXPORTS / "memory-and-node-failure.txt", rates=rates)

    assert charges(result) == {"bigmem": bigmem, "small": small, "unlucky": unlucky}
    assert (result["node_failures"]["gpu_hours"], result["notes"]) == (80, [])


@pytest.mark.parametrize(
    ("rates", "missing"), [({"qos": {"a": {"factor": 1}}}, "QOS"), ({"free_states": ["FAILED"]}, "State")]
)
def test_export_without_the_column_that_a_price_needs_is_refused(usage, rates, missing):
    with pytest.raises(InputError, match=f"lacks the column {missing}"):
        usage("JobID|ElapsedRaw|AllocTRES\n1|5|cpu=1\n", rates={"cpu_hour": 1, **rates})


@pytest.mark.parametrize(("key", "words"), [("billing_hour", "no billing units"), ("memory_gb_hour", "no memory")])
def test_job_without_the_priced_quantity_is_noted(usage, key, words):
    assert words in usage("JobID|ElapsedRaw|AllocTRES\n1|5|cpu=1\n", rates={"cpu_hour": 1, key: 1})["notes"][-1]


@pytest.mark.parametrize("period", [{}, {"since": "2025-03"}])
def test_job_that_only_waited_or_ran_away_is_not_billed(usage, period):
    waited, runaway = (
        usage(EXPORTS / name, **period) for name in ("waits-over-month-end.txt", "runaway-in-export.txt")
    )

    assert (waited["totals"]["cpu_hours"], waited["totals"]["jobs"], waited["notes"]) == (100, 1, [])
    assert (runaway["totals"]["cpu_hours"], runaway["runaway_jobs"]["ids"]) == (100, ["102"])
    assert "Runaway jobs are not counted: 102" in runaway["notes"][0]


def test_job_that_runs_for_weeks_without_a_known_limit_is_billed_and_named(usage):
    result = usage("JobID|State|ElapsedRaw|AllocTRES\n102|RUNNING|2592000|cpu=10\n")

    assert (result["totals"]["cpu_hours"], "RUNNING for over 14 days: 102" in result["notes"][0]) == (7200, True)


@pytest.mark.parametrize("period", [{}, {"since": "2025-03"}])
def test_job_that_an_export_has_cut_counts_in_no_wait_and_no_efficiency(usage, period):
    march, header = utc("2025-03-01"), "JobID|State|Eligible|Start|End|ElapsedRaw|TotalCPU|AllocTRES"
    cut = f"1|COMPLETED|{march - 9 * HOUR}|{march}|{march + HOUR}|3600|09:00:00|cpu=1"
    whole = f"2|COMPLETED|{march + 40}|{march + 100}|{march + 100 + HOUR}|3600|00:30:00|cpu=1"

    result = usage(f"{header}\n{cut}\n{whole}\n", **period)

    assert (result["totals"]["jobs"], result["totals"]["cpu_hours"]) == (2, 2)
    assert (result["waits"]["max_seconds"], result["efficiency"]["total"]["cpu_efficiency"]) == (60, 0.5)
