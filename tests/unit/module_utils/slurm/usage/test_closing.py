"""The comparison with Slurm's sums, manual adjustments, and what a closing refuses, finds and records."""

import shutil
import time

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from tests.support.fake_accounting import DAY, HOUR, FakeAccounting, utc
from tests.unit.module_utils.slurm.usage.test_billing import RATES, charges, job

CREDIT = {"account": "Physics", "month": "2025-03", "amount": "-2.50", "reason": "Outage"}


@pytest.fixture
def slurm():
    jobs = [job(1, "2025-03-02", 10), job(2, "2025-03-03", 4, account="biology"), job(3, "2025-04-02", 1)]
    return FakeAccounting(utc("2025-07-10"), jobs)


@pytest.fixture
def bill(slurm, tmp_path):
    return lambda month, **options: slurm.usage(**{"since": month, "store": tmp_path, "rates": RATES, **options})


def hours_of(result):
    names = ("slurm", "billed", "idle_reservation", "explained", "unexplained")
    return [result["reconciliation"][f"{name}_hours"] for name in names]


def archive_a_job(slurm):
    slurm.summed = list(slurm.jobs)
    del slurm.jobs[0]


@pytest.mark.parametrize("store", [{}, {"store": None}])
def test_comparison_tells_idle_reservations_and_known_causes_from_missing_jobs(slurm, bill, store):
    slurm.reservations = [(7, utc("2025-03-10"), utc("2025-03-12"), 2)]
    slurm.jobs += [job(4, "2025-03-11", 6, reservation="7"), job(5, "2025-03-20", 3, eligible=False)]
    assert (hours_of(bill("2025-03", **store)), bill("2025-03", **store)["notes"]) == ([110, 23, 90, -3, 0], [])

    slurm.summed = [*slurm.jobs, job(6, "2025-03-10", 5)]

    result = bill("2025-03", statements=True, **store)
    assert hours_of(result) == [115, 23, 90, -3, 5]
    assert "5.00 CPU-hours that no job record explains, on 2025-03-10" in result["notes"][1]
    branch = bill("2025-03", statements=True, accounts=["biology"], **store)
    assert branch["notes"] == branch["statements"]["notes"] == result["statements"]["notes"] == result["notes"][:1]


@pytest.mark.parametrize(
    ("fault", "cause", "on_statement"),
    [
        (archive_a_job, "10.00 CPU-hours that no job record explains", "an unexplained difference"),
        (lambda slurm: setattr(slurm, "summed", []), "14.00 CPU-hours that Slurm's sums lack", "an unexplained"),
        (lambda slurm: setattr(slurm, "sreport_fails", True), "Problem talking", "could not be compared"),
        (lambda slurm: slurm.settings.update(AccountingStorageEnforce="nojobs"), "Remove nojobs", "may lack some"),
        (lambda slurm: setattr(slurm, "backlog", 70), "has not yet sent all job records", "may lack some"),
    ],
)
def test_doubtful_month_is_closed_only_with_an_override_that_its_statements_mention(
    slurm, bill, tmp_path, fault, cause, on_statement
):
    fault(slurm)
    with pytest.raises(RefusedError, match=f"{cause}.*add unexplained to allow"):
        slurm.close("2025-03", tmp_path, RATES)
    assert list(tmp_path.glob("closed-*")) == []

    closed = slurm.close("2025-03", tmp_path, RATES, allow=["unexplained"])

    notes = " ".join(bill("2025-03", statements=True)["statements"]["notes"])
    assert cause in " ".join(closed["notes"])
    assert on_statement in notes.partition("The administrators closed this month although")[2]
    assert "sreport" not in notes


def test_jobs_that_are_archived_after_they_were_stored_are_no_difference(slurm, bill, tmp_path):
    bill("2025-03")
    archive_a_job(slurm)

    assert hours_of(slurm.close("2025-03", tmp_path, RATES)) == hours_of(bill("2025-03")) == [14, 14, 0, 0, 0]


def test_older_database_erases_nothing_and_refunds_nothing(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    bill("2025-04")
    slurm.jobs.clear()

    closed = slurm.close("2025-04", tmp_path, RATES)

    assert (closed["charge"], closed["adjustment"], hours_of(closed)) == ("1.00", "0.00", [0, 1, 0, -1, 0])


def test_closing_finds_a_move_in_any_earlier_closed_month(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    slurm.jobs[0].account = "arts"

    slurm.close("2025-05", tmp_path, RATES)

    assert charges(bill("2025-05")) == {"arts": "10.00", "physics": "-10.00"}
    assert bill("2025-04")["adjustments"] == bill("2025-06")["adjustments"] == []
    assert slurm.close("2025-04", tmp_path, RATES)["adjustment"] == "0.00"


def test_reduction_is_reported_until_a_closing_has_reported_it(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    slurm.jobs[0].end -= HOUR

    assert "less usage than the store for 1" in slurm.close("2025-04", tmp_path, RATES)["notes"][0]
    assert bill("2025-05")["notes"] == []
    assert charges(bill("2025-05", accept_corrections=["1"])) == {"physics": "-1.00"}


def test_correction_in_an_earlier_currency_is_listed_once_and_added_to_nothing(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, {"currency": "USD", "cpu_hour": 2})
    slurm.close("2025-04", tmp_path, RATES)
    slurm.jobs += [job(8, "2025-03-20", 3), job(9, "2025-05-20", 1)]

    assert slurm.close("2025-05", tmp_path, RATES)["charge"] == "1.00"
    assert [(row["charge"], row["currency"]) for row in bill("2025-05")["adjustments"]] == [("6.00", "USD")]
    assert bill("2025-06")["adjustments"] == []


def test_manual_adjustment_cost_centre_and_closer_are_frozen(slurm, bill, tmp_path):
    terms = {"adjustments": [CREDIT, {**CREDIT, "account": "arts", "amount": 40}], "cost_centres": {"science": 4711}}
    assert charges(bill("2025-03", store=None, **terms)) == {"physics": "7.50", "biology": "4.00", "arts": "40.00"}
    slurm.close("2025-03", tmp_path, RATES, closed_by="treasurer", **terms)

    result = bill("2025-03", adjustments=[{**CREDIT, "amount": -9}], cost_centres={"science": "other"})

    rows = [(row["account"], row["department"], row["cost_centre"], row["charge"]) for row in result["accounts"]]
    assert rows == [
        *(("physics", "science", "4711", "7.50"), ("biology", "science", "4711", "4.00"), ("arts", None, None, "40.00"))
    ]
    assert result["closings"] == [{"month": "2025-03", "by": "treasurer", "at": "2025-07-10T00:00:00+00:00"}]
    assert '-9.00 for the account "physics" is in no bill' in result["notes"][0]
    april = bill("2025-04", previous=True, **terms)
    assert (april["adjustments"], april["notes"], april["previous"]["totals"]["charge"]) == ([], [], "51.50")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"account": "phisics"}, "Did you mean physics"),
        ({"reason": " "}, "has no reason"),
        ({"month": "3/4/2025"}, "Give a month"),
        ({"month": 2025.1}, "Give a month"),
        ({"amount": "-5 USD"}, "prices are in EUR"),
        ({"amount": "-1,500"}, "thousands separator or a decimal mark"),
        ({"amount": -5.0}, "also what YAML makes of 5.000"),
        ({"amount": "0.001"}, "at most two decimals"),
        ({50: None}, "number with a comma"),
    ],
)
def test_bad_adjustment_is_refused(bill, change, message):
    with pytest.raises(InputError, match=message):
        bill("2025-03", adjustments=[{**CREDIT, **change}])


@pytest.mark.parametrize("month", ["Mar 2025", "2025/3", "2025-03-12", "12 March 2025"])
@pytest.mark.parametrize("amount", ["-2,50", "- 2.5 EUR", "€-2.50", "\u22122.50", -2.5])
def test_adjustment_is_read_as_people_type_it(bill, month, amount):
    assert (
        charges(bill("2025-03", store=None, adjustments=[{**CREDIT, "month": month, "amount": amount}]))["physics"]
        == "7.50"
    )


def test_closed_month_of_another_cluster_is_not_taken(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)
    slurm.settings["ClusterName"] = "other"

    for ask in (lambda: bill("2025-03"), lambda: slurm.close("2025-03", tmp_path, RATES)):
        with pytest.raises(InputError, match="belongs to the cluster lab"):
            ask()


@pytest.mark.parametrize("is_in_slurmdbd", [True, False])
def test_deleted_account_stays_in_its_department_for_the_month_before(slurm, bill, tmp_path, is_in_slurmdbd):
    slurm.close("2025-03", tmp_path, RATES)
    parent = slurm.tree.pop("biology")
    slurm.deleted = {"biology": parent} if is_in_slurmdbd else {}

    for options in ({}, {"accounts": ["science"]}):
        rows = bill("2025-04", statements=True, **options)["statements"]["accounts"]
        assert sum(float(row["previous_charge"]) for row in rows if row["parent"] == "science") == 14


def test_statement_in_another_zone_says_that_it_lacks_adjustments(slurm, bill, tmp_path):
    slurm.close("2025-03", tmp_path, RATES)

    notes = bill("2025-04", timezone="Asia/Tokyo", statements=True)["statements"]["notes"]

    assert "adjustments and purged jobs are missing" in notes[0]
    assert str(tmp_path) not in notes[0]


@pytest.mark.parametrize("zone", ["America/New_York", "America/Los_Angeles"])
def test_store_keeps_summer_time_if_the_zone_file_is_a_copy(slurm, tmp_path, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", shutil.copy(f"/usr/share/zoneinfo/{zone}", str(tmp_path / "localtime")))
        time.tzset()
        periods = [slurm.usage(since="2025-03", timezone=None, store=tmp_path / "store")["period"] for _ in range(2)]
    time.tzset()

    assert periods[0] == periods[1] == slurm.usage(since="2025-03", timezone=zone)["period"]


def test_jobs_of_a_closed_month_outlive_the_purge(slurm, bill, tmp_path):
    slurm.jobs[0].end += 2 * DAY
    slurm.close("2025-03", tmp_path, RATES)
    slurm.jobs.clear()

    (row,) = bill("2025-03", statement_jobs=True, accounts=["physics"])["statements"]["jobs"]["physics"]

    assert [row[key] for key in ("job", "start", "end", "hours", "cost")] == [
        *("1", "2025-03-02T00:00:00+00:00", "2025-03-04T10:00:00+00:00", 58, "58.00")
    ]
