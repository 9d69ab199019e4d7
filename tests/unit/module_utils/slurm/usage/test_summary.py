import json
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError

HEADER = "JobID|Account|User|Partition|State|Start|End|ElapsedRaw|AllocTRES|TRESUsageInTot\n"
START = 1740787200  # 2025-03-01 UTC
RATES = {"cpu_hour": 0.1, "gpu_types": {"A100": 2}, "partitions": {"free": {"cpu_hour": 0, "gpu_hour": 0}}}


def job(number, tres="cpu=1", *, start=0, hours=1, account="a", user="u", partition="p", state="COMPLETED", idle=0):
    begin, seconds = START + round(start * 3600), round(hours * 3600)
    return f"{number}|{account}|{user}|{partition}|{state}|{begin}|{begin + seconds + idle}|{seconds}|{tres}|\n"


def step(name, tres, utilization):
    return f"{name}|a|||COMPLETED|{START}|{START + 60}|60|{tres}|cpu=00:00:01,gres/gpuutil={utilization}\n"


@pytest.mark.parametrize("more", ["", ",gres/gpu=2", ",gres/gpu=2,gres/gpumem=4G,gres/gpuutil=90"])
def test_typed_gpus_count_once(usage, more):
    result = usage(HEADER + job(1, f"cpu=8,gres/gpu:l40s=2{more}"))
    assert [(row["gpu_type"], row["gpu_hours"]) for row in result["gpu_types"]] == [("l40s", 2)]


def test_each_run_of_a_requeued_job_counts(usage):
    runs = job(5, "cpu=1,gres/gpu=2", hours=2, state="REQUEUED") + job(5, "cpu=1,gres/gpu=2", start=3)
    assert usage(HEADER + runs)["totals"]["gpu_hours"] == 6


def test_job_id_used_again_is_another_job(usage):
    assert usage(HEADER + job(77, start=-6 * 365 * 24) + job(77))["totals"]["jobs"] == 2


def test_array_tasks_and_components_are_jobs_and_waiting_ones_are_not(usage):
    waiting = "500_[3-6,9%2]|a|u|p|PENDING|Unknown|Unknown|0||\n"
    export = HEADER + job("500_1") + job("500_2") + waiting + job("600+0") + job("600+1") + step("600+1.0", "cpu=1", 0)
    assert usage(export)["totals"]["jobs"] == 4
    assert [row["id"] for row in usage(export, job_ids=["600"])["jobs"]] == ["600+0", "600+1"]
    assert usage(export, job_ids=["600+1"])["jobs"][0]["steps"] == [{"id": "0", "gpus_allocated": 0}]


def test_hour_that_the_clocks_skip_is_not_counted(usage):
    export = "JobID|Start|End|AllocTRES\n1|2025-03-30T01:30:00|2025-03-30T03:30:00|cpu=1\n"
    assert usage(export, timezone="Europe/Berlin")["totals"]["cpu_hours"] == 1


def test_elapsed_time_settles_the_hour_that_repeats(usage):
    export = "JobID|Start|End|Elapsed|AllocTRES\n1|2025-10-26T02:30:00|2025-10-26T04:00:00|01:30:00|cpu=1\n"
    result = usage(export, timezone="Europe/Berlin", until="2025-10-26T03:00")
    assert result["totals"]["cpu_hours"] == 0.5


def test_prices_follow_type_and_partition_and_the_rest_is_unpriced(usage):
    mixed = "cpu=3,node=2,gres/gpu=4,gres/gpu:a100=2,gres/gpu:t4=1"
    result = usage(HEADER + job(1, mixed) + job(2, mixed, partition="free"), rates=RATES, group_by=["gpu_type"])

    assert [result["totals"][key] for key in ("jobs", "cost", "unpriced_gpu_hours", "node_hours")] == [2, "4.30", 2, 4]
    assert [(row["gpu_type"], row["hours"]) for row in result["unpriced"]] == [("t4", 1), ("untyped", 1)]
    assert [(row["gpu_type"], row["cost"]) for row in result["groups"]] == [
        ("a100", "4.00"),
        (None, "0.30"),
        ("t4", "0.00"),
        ("untyped", "0.00"),
    ]


def test_charges_round_half_up_once_and_the_bill_adds_up(usage):
    export = HEADER + "".join(job(n, hours=1 / 3, account=name) for n, name in enumerate("aaabbb", 1))
    result = usage(export, rates={"cpu_hour": 1.005})
    assert [row["charge"] for row in result["accounts"]] == ["1.01", "1.01"]
    assert (result["totals"]["charge"], result["totals"]["cost"]) == ("2.02", "2.01")


def test_without_rates_cost_is_null(usage):
    result = usage(HEADER + job(1))
    assert (result["totals"]["cost"], result["accounts"][0]["charge"], result["currency"]) == (None, None, None)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.tuples(*[st.integers(0, 200_000)] * 3), max_size=6), st.integers(1, 400_000))
def test_adjoining_periods_and_days_add_up(usage, runs, cut):
    rows = (job(n, "cpu=3600", start=a / 3600, hours=b / 3600, idle=idle) for n, (a, b, idle) in enumerate(runs, 1))
    export = HEADER + "".join(rows)
    parts = [usage(export, rates={"cpu_hour": 0.01}, **{edge: str(START + cut)}) for edge in ("since", "until")]

    seconds = sum(run[1] for run in runs)
    assert sum(part["totals"]["cpu_hours"] for part in parts) == seconds
    assert sum(day["cpu_hours"] for part in parts for day in part["days"]) == seconds
    assert sum(Decimal(part["totals"]["cost"]) for part in parts) == Decimal(seconds) / 100


def test_clipping_a_suspended_job_says_that_it_is_an_estimate(usage):
    result = usage(HEADER + job(1, "cpu=1,gres/gpu=2", hours=2, idle=7200), until="2025-03-01T02:00")
    assert (result["totals"]["gpu_hours"], result["totals"]["suspended_gpu_hours"]) == (2, 2)
    assert "estimated" in result["notes"][0]


def test_lists_are_capped_but_the_bill_is_not(usage):
    rows = (job(n, f"cpu={n},gres/gpu:a100=1", start=24 * n, account=f"a{n}", user=f"u{n}") for n in range(1, 801))
    result = usage(HEADER + "".join(rows), rates=RATES, group_by=["account", "user", "day"])

    assert result["omitted"] == {"users": 300, "days": 300, "groups": 300}
    assert (len(result["accounts"]), result["totals"]["cpu_hours"]) == (800, 800 * 801 / 2)
    assert (result["users"][0]["user"], result["days"][-1]["cpu_hours"]) == ("u800", 800)
    assert len(json.dumps(result)) < 700_000


def test_waste_is_the_gpu_time_of_jobs_that_ended_badly(usage):
    states = ["FAILED", "TIMEOUT", "OUT_OF_MEMORY", "CANCELLED by 0", "COMPLETED"]
    export = HEADER + "".join(job(n, f"cpu=1,gres/gpu:a100={n}", state=state) for n, state in enumerate(states, 1))
    waste = usage(export, rates=RATES)["waste"]
    assert (waste["jobs"], waste["gpu_hours"], waste["cost"]) == (3, 6, "12.00")


def test_waste_without_states_is_unknown(usage):
    assert usage("JobID|ElapsedRaw|AllocTRES\n1|60|cpu=1,gres/gpu=1\n")["waste"]["gpu_hours"] is None


def test_gpus_that_only_ever_show_zero_are_unknown_not_idle(usage):
    mig, a100 = "cpu=1,gres/gpu:1g.10gb=1", "cpu=1,gres/gpu:a100=2"
    export = HEADER + job(1, mig) + step("1.0", mig, 0)
    assert usage(export)["waste"]["low_utilization"]["jobs"] is None

    export += job(2, a100) + step("2.batch", a100, 0) + step("2.0", a100, 150)
    export += job(3, a100) + step("3.0", a100, 0) + job(4, a100, state="RUNNING") + step("4.0", a100, 0)
    idle = usage(export)["waste"]["low_utilization"]
    assert (idle["measured_jobs"], [row["id"] for row in idle["worst"]]) == (2, ["3"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job_ids": ["1;ls"]}, "is not a job id"),
        ({"job_ids": []}, "leave it out for all jobs"),
        ({"max_rows": -1}, "max_rows is -1"),
        ({"low_gpu_utilization": 101}, "Give a percentage"),
        ({"since": "2999-01"}, "in the future"),
        ({"until": "today"}, "without since"),
    ],
)
def test_wrong_option_is_refused_before_slurm_is_asked(usage, options, message):
    with pytest.raises(InputError, match=message):
        usage(**options)
