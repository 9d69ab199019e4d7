"""Dated prices, shares of GPUs, departments, closing and adjustments."""

import errno
import os
import tempfile

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.effective_user import as_user
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.isolation import NOBODY_ID
from tests.support.fake_accounting import HOUR, FakeAccounting, Job, utc

RATES = {"currency": "EUR", "cpu_hour": 1}
DEARER = {"currency": "EUR", "cpu_hour": 5}
EXPORT = "JobID|Account|Partition|Start|ElapsedRaw|AllocTRES\n1|a|gpu|2025-03-09T22:00:00|18000|{}\n"


def job(number, day, hours, **more):
    return Job(number, utc(day), utc(day) + round(hours * HOUR), **more)


def charges(result, table="accounts"):
    return {row["account"]: row["charge"] for row in result[table]}


@pytest.fixture
def slurm():
    jobs = [
        job(1, "2025-03-02", 10),
        job(2, "2025-03-03", 4, account="biology"),
        job(3, "2025-03-04", 2, account="arts"),
    ]
    return FakeAccounting(utc("2025-06-10"), [*jobs, job(4, "2025-04-02", 1)])


def test_each_hour_of_an_export_has_its_own_price(usage):
    rates = {"cpu_hour": 1, "changes": [{"from": "2025-03-10", "cpu_hour": 10}]}

    result = usage(EXPORT.format("cpu=1"), rates=rates, timezone="Asia/Tokyo")

    assert (result["totals"]["jobs"], result["totals"]["charge"]) == (1, "32.00")
    assert [row["cost"] for row in result["days"]] == ["2.00", "30.00"]
    with pytest.raises(InputError, match="Start"):
        usage("JobID|ElapsedRaw|AllocTRES\n1|5|cpu=1\n", rates=rates)


@pytest.mark.parametrize(
    ("rates", "note"),
    [
        (
            {"gpu_types": {"h100": 9}},
            '"h100" matches nothing that Slurm has, and is not used. Did you mean h100_80gb_hbm3?',
        ),
        (
            {"partitions": {"GPU": {"gpu_hour": 9}}},
            '"GPU" matches nothing that Slurm has, and is not used. Did you mean gpu?',
        ),
        ({"changes": [{"from": "2025-03-05", "gpu_types": {"zz": 9}}]}, "AccountingStorageTRES has gres/gpu:zz."),
    ],
)
def test_price_that_matches_nothing_is_named(usage, slurm, rates, note):
    tres = "cpu=1,gres/gpu=1,gres/gpu:h100_80gb_hbm3=1"
    slurm.jobs = [job(1, "2025-03-09", 5, partition="gpu", tres=tres)]
    rates = {"cpu_hour": 0, "gpu_hour": 1, **rates}

    for result in (usage(EXPORT.format(tres), rates=rates), slurm.usage(since="2025-03", rates=rates)):
        assert result["totals"]["charge"] == "5.00"
        assert [one[-len(note) :] for one in result["notes"]] == [note]


def test_price_that_is_only_unused_or_of_another_time_is_not_named(slurm):
    rates = {
        **RATES,
        "gpu_types": {"a100": 1},
        "changes": [{"from": "2025-04-01", "partitions": {"new": {"cpu_hour": 2}}}],
    }

    assert slurm.usage(since="2025-03", rates=rates)["notes"] == []


@pytest.mark.parametrize(
    ("tres", "nodes", "hours_by_type", "charge"),
    [
        ("gres/shard=2", "n1", {"a100": 2}, "6.00"),
        ("gres/shard=2,gres/shard:a100=2", "n1", {"a100": 2}, "6.00"),
        ("gres/shard=1", "n2", {"h100": 0.75}, "7.50"),
        ("gres/shard=2", "n[1-2]", {"a100": 1, "h100": 0.75}, "10.50"),
        ("gres/mps=50", "n3", {"a100": 3}, "9.00"),
        ("gres/mps=50", "gone", {"a100": 3}, "9.00"),
        ("gres/shard=1,gres/shard:h100=1", "n4", {"h100": 1.5}, "15.00"),
        ("gres/shard=3", "n4", {"untyped": 3}, "3.00"),
        ("gres/shard=1", "gone", {}, "0.00"),
    ],
)
def test_shards_and_mps_cost_their_share_of_a_gpu(slurm, tmp_path, tres, nodes, hours_by_type, charge):
    slurm.settings["AccountingStorageTRES"] = "gres/gpu,gres/gpu:a100,gres/gpu:h100,gres/shard,gres/mps"
    slurm.gres = {"n1": "gpu:a100:2,shard:a100:12", "n2": "gpu:h100:1,shard:8", "n3": "gpu:a100:4,mps:400"}
    slurm.gres["n4"] = "gpu:a100:1,gpu:h100:1,shard:a100:8,shard:h100:4"
    slurm.jobs = [job(1, "2025-03-02", 6, tres=f"cpu=1,{tres}", nodes=nodes)]
    rates = {"cpu_hour": 0, "gpu_hour": 1, "gpu_types": {"a100": 3, "h100": 10}}

    for store in (None, tmp_path):
        result = slurm.usage(since="2025-03-02", until="2025-03-03", rates=rates, store=store)
        assert (result["accounts"][0]["gpu_hours_by_type"], result["totals"]["charge"]) == (hours_by_type, charge)
        assert (
            [row["resource"] for row in result["unpriced"]]
            == ["shard"] * len(result["notes"])
            == ([] if hours_by_type else ["shard"])
        )


def test_shards_that_cannot_be_charged_say_so(usage, slurm):
    slurm.settings["GresTypes"] = "gpu,shard"

    assert "Add gres/shard to AccountingStorageTRES" in slurm.usage(since="2025-03")["notes"][0]
    assert "gres/shard is neither counted" in usage(EXPORT.format("cpu=1,gres/shard=2"), rates=RATES)["notes"][0]


def test_totals_roll_up_the_tree(slurm):
    slurm.tree |= {"faculty": "root", "science": "faculty"}
    slurm.jobs.append(job(9, "2025-03-09", 100, account="science"))

    result = slurm.usage(since="2025-03", rates=RATES)

    rows = [(row["account"], row["parent"], row["jobs"], row["charge"]) for row in result["departments"]]
    assert rows == [("faculty", "root", 3, "114.00"), ("science", "faculty", 3, "114.00")]
    branch = slurm.usage(since="2025-03", rates=RATES, accounts=[" Science"], statements=True)
    assert charges(branch) == {"science": "100.00", "physics": "10.00", "biology": "4.00"}
    assert not any(name in str(branch) for name in ("arts", "faculty"))
    with pytest.raises(InputError, match="Did you mean science"):
        slurm.usage(since="2025-03", accounts=["sience"])


def test_correction_is_billed_once_in_the_next_open_month_at_the_old_price(slurm, tmp_path):
    def bill(month, **options):
        return slurm.usage(
            since=month, store=tmp_path, rates=DEARER, statements=True, accept_corrections=["1"], **options
        )

    assert slurm.close("2025-03", tmp_path, RATES)["charge"] == "16.00"
    march = bill("2025-03")
    slurm.jobs[0].end -= 3 * HOUR
    slurm.jobs.append(job(9, "2025-03-20", 7, account="arts"))

    assert bill("2025-03") == march
    assert charges(bill("2025-04")) == {"physics": "2.00", "arts": "7.00"}
    assert [tuple(row.values())[:4] for row in bill("2025-04")["adjustments"]] == [
        ("2025-03", "arts", "7.00", 7),
        ("2025-03", "physics", "-3.00", -3),
    ]
    assert bill("2025-05")["adjustments"] == bill("2025-04-02")["adjustments"] == []
    assert bill("2025-03", until="2025-06")["totals"]["charge"] == "25.00"

    assert slurm.close("2025-04", tmp_path, DEARER)["adjustment"] == "4.00"
    assert bill("2025-05")["adjustments"] == []
    slurm.jobs[0].end += 3 * HOUR
    slurm.jobs[-1].account = "biology"
    assert charges(bill("2025-04")) == {"physics": "2.00", "arts": "7.00"}
    assert charges(bill("2025-05", reread=True)) == {"physics": "3.00", "arts": "-7.00", "biology": "7.00"}
    assert charges(bill("2025-05"), "departments") == {"science": "10.00"}
    previous = {row["account"]: row["previous_charge"] for row in bill("2025-05")["statements"]["accounts"]}
    assert (previous["physics"], previous["arts"], previous["biology"]) == ("2.00", "7.00", "0.00")


def test_running_job_is_billed_up_to_the_end_of_the_month_and_needs_no_adjustment(slurm, tmp_path):
    slurm.jobs.append(running := Job(9, utc("2025-03-31"), None))
    assert slurm.close("2025-03", tmp_path, RATES)["charge"] == "40.00"

    for running.end in (None, utc("2025-04-03")):
        assert slurm.usage(since="2025-04", store=tmp_path, rates=RATES)["adjustments"] == []


def test_lost_day_of_a_purged_month_causes_no_refund(slurm, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    del slurm.jobs[:3]
    (tmp_path / "day-2025-03-02.jsonl").unlink()

    assert slurm.usage(since="2025-04", store=tmp_path, rates=RATES)["adjustments"] == []


def test_closing_twice_changes_nothing(slurm, tmp_path):
    first = slurm.close("2025-03", tmp_path, RATES)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert first["changed"]
    assert slurm.close("2025-03", tmp_path, DEARER) == {**first, "changed": False}
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_closing_reads_the_month_again(slurm, tmp_path):
    slurm.usage(since="2025-03", store=tmp_path)
    slurm.jobs[0].account = "arts"
    slurm.close("2025-03", tmp_path, RATES)

    assert charges(slurm.usage(since="2025-03", store=tmp_path)) == {"arts": "12.00", "biology": "4.00"}


def test_check_mode_gives_the_charge_and_closes_nothing(slurm, tmp_path):
    assert slurm.close("last-month", tmp_path / "store", RATES, check_mode=True)["month"] == "2025-05"
    assert slurm.close("2025-03", tmp_path / "store", RATES, check_mode=True)["charge"] == "16.00"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("month", "rates", "message"),
    [
        ("2025-06", RATES, "has not ended"),
        ("2025-05", RATES, "runaway jobs: 9"),
        ("2025-03-01", RATES, "Give one month"),
        ("last-quarter", RATES, "Give one month"),
        ("", RATES, "Give one month"),
        ("2025-03", None, "Set slurm_rates"),
    ],
)
def test_refusal_closes_nothing(slurm, tmp_path, month, rates, message):
    slurm.jobs.append(Job(9, utc("2025-05-31"), None, lost=True))

    with pytest.raises(ClusterError, match=message):
        slurm.close(month, tmp_path, rates)
    assert list(tmp_path.glob("closed-*")) == []


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("subfolder", ["", "new/store"])
def test_store_that_cannot_be_written_is_refused(slurm, subfolder, check_mode):
    # Other users cannot enter tmp_path, and root may write anywhere.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o555)
        with as_user(NOBODY_ID), pytest.raises(ClusterError, match=r"2025-03 is not closed\. Cannot write in"):
            slurm.close("2025-03", os.path.join(folder, subfolder), RATES, check_mode)


def test_month_stays_open_if_the_disk_fills_up(slurm, tmp_path, monkeypatch):
    def replace(source, target, real=os.replace):
        if target.endswith("closed-2025-03-20.jsonl"):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        with pytest.raises(ClusterError, match=r"not closed.*No space left"):
            slurm.close("2025-03", tmp_path, RATES)

    assert slurm.usage(since="2025-03", store=tmp_path)["closed_months"] == []
    assert slurm.close("2025-03", tmp_path, DEARER)["charge"] == "80.00"


def test_currencies_are_not_mixed(slurm, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    dollars = {"store": tmp_path, "rates": {"currency": "USD", "cpu_hour": 2}}

    assert slurm.usage(since="2025-03", **dollars)["currency"] == "EUR"
    with pytest.raises(InputError, match="closed in EUR"):
        slurm.usage(since="2025-03", until="2025-05", **dollars)
