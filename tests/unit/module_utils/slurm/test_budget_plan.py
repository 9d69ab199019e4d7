from datetime import datetime
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._rates import parse_rates
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.budget_note import (
    BudgetNote,
    find_note,
    split_description,
    with_note,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.database import Account, Database, Key
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget import cluster as live
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.amounts import parse_amount
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.config import live_config
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.limits import make_plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.pricing import from_cpu_prices, from_rates
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.request import parse_requests
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.status import budget_status
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.weights import HourlyPrices, weights_match
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.partitions import parse_partitions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from tests.support.paths import FIXTURES

UNIT = Fraction(1, 100_000)
NOW = int(datetime(2025, 5, 14, 12).timestamp())
DAY = 86400
NOTE = BudgetNote(Fraction(100), "USD", Fraction(1), "cpu", Fraction(60), NOW - 90 * DAY, 0, Fraction(0))
PARTITION = "PartitionName=p State=UP Default=YES Hidden=NO Nodes=n1 MaxTime=01:00:00"


def cluster(used=0, note=None, limit=None, qos=None, partition_qos=None, **settings):
    usual = {
        "SLURM_VERSION": "24.11.5",
        "AccountingStorageEnforce": "associations,limits,qos,safe",
        "PriorityType": "priority/multifactor",
        "PriorityDecayHalfLife": "00:00:00",
    }
    associations = {Key("root"): {"qos": "normal"}, Key("a"): {"grp_tres_mins.cpu": str(limit)} if limit else {}}
    accounts = {"a": Account("a", "a", with_note("", "lab", note), set())}
    database = Database("lab", ["lab"], associations, {"a": "root"}, accounts, {}, {}, {}, qos or {}, set())
    shown = "".join(f"{key} = {value}\n" for key, value in {**usual, **settings}.items())
    return live.BudgetCluster(
        live_config(Settings(shown), parse_partitions(f"{PARTITION} QoS={partition_qos or 'N/A'}")),
        database,
        {"a": {"cpu": live.UsageCounter(limit, used)}},
        NOW,
    )


def plan(state, amount=100, price=60, **options):
    usual = {"account": "a", "amount": amount, "padding": 1}
    requests = parse_requests({**usual, **options}, options.get("budgets"))
    return make_plan(state, requests, from_cpu_prices("USD", {"p": Fraction(price)}, UNIT, []), check_mode=False)


@pytest.mark.parametrize(
    ("written", "amount", "currency"),
    [
        (5000, 5000, None),
        (0.1, "1/10", None),
        ("5000 USD", 5000, "USD"),
        ("usd12.50", "12.5", "usd"),
        ("1e3", 1000, None),
        *((written, 5000, None) for written in ("5 000", "5\u202f000", "5'000", "5_000", "5,000.00", "5.000,00", "5k")),
        *((written, 1_250_000, None) for written in ("1,250,000", "1.250.000", "12,50,000", "1.25M", "1 250 000,0")),
        ("12,50 €", "12.5", "€"),
        ("$1,234.56", "1234.56", "$"),
        ("2.5k USD", 2500, "USD"),
        ("500kr", 500, "kr"),
        ("500MXN", 500, "MXN"),
        ("0.125", "1/8", None),
    ],
)
def test_amount_is_read_exactly(written, amount, currency):
    assert parse_amount(written, "amount") == (Fraction(amount), currency)


@pytest.mark.parametrize(
    "options",
    [
        *({"amount": bad} for bad in (-5, "-5 USD", "plenty", "", None, True, [1], "nan", float("inf"), "1e30")),
        *({"amount": unclear} for unclear in ("5,0000", "1,2,3", "1,000,00", "5 00", "5m", "$5 USD", "50 EUR", "€5")),
        *({"padding": bad} for bad in (0, 90, -1, "90%")),
        {"account": "root"},
        {"account": "b"},
        {"budgets": [{"account": "a"}, {"account": "A"}]},
    ],
    ids=str,
)
def test_bad_request_is_refused(options):
    with pytest.raises(InputError):
        plan(cluster(), **options)


@pytest.mark.parametrize("written", ["5,000", "5.000 USD", "$5,000"])
def test_ambiguous_amount_is_refused_with_both_readings(written):
    with pytest.raises(InputError, match=r"thousands separator or a decimal mark\. Write 5000 or .5\.0000.\."):
        parse_amount(written, "amount")


def test_currency_symbol_means_the_currency_of_the_prices():
    assert plan(cluster(), amount="$1,200.00").changes[0].limits == {("a", "cpu"): 1200}


def test_limit_is_exact_where_floats_would_lose_a_minute():
    assert plan(cluster(), amount=4.35, price="0.6").changes[0].limits == {("a", "cpu"): 435}


@given(
    st.integers(1, 10**6), st.lists(st.tuples(st.fractions("1/100", 50), st.integers(0, 999)), min_size=1, max_size=5)
)
def test_each_minute_is_charged_at_the_price_in_effect(amount, periods):
    used, spent, note, limit = 0, Fraction(0), None, None
    for price, minutes in periods:
        (change,) = plan(cluster(used, note, limit), amount, price, allow=["zero"]).changes
        note, limit = change.after, change.limits["a", "cpu"]
        assert abs(Fraction(change.result["spent"]) - spent) <= Fraction(1, 10**6)
        if spent <= amount:
            assert 0 <= amount - spent - (limit - used) * price / 60 < price / 60
        used, spent = used + minutes, spent + minutes * price / 60


@pytest.mark.parametrize(
    ("state", "guard"),
    [
        (cluster(AccountingStorageEnforce="associations,qos"), "enforcement"),
        (cluster(PriorityType="priority/basic"), "priority"),
        (cluster(PriorityDecayHalfLife="7-00:00:00"), "decay"),
        (cluster(PriorityUsageResetPeriod="NOW"), "decay"),
        (cluster(qos={"normal": {"usage_factor": "0"}}), "qos"),
        (cluster(qos={"q": {"grp_tres_mins.cpu": "5"}}, partition_qos="q"), "qos"),
        (cluster(qos={"q": {"grp_tres_mins.cpu": "5"}}, AccountingStorageEnforce="limits,safe"), "qos"),
        (cluster(used=101, AccountingStorageEnforce="limits"), "overspent"),
    ],
)
def test_each_check_is_overridden_by_its_allow_value(state, guard):
    with pytest.raises(RefusedError, match=rf"slurm_budget_allow\): {guard}\.$"):
        plan(state)
    assert plan(state, allow=[guard]).warnings


def test_qos_that_the_account_cannot_use_is_no_reason_to_refuse():
    assert plan(cluster(qos={"q": {"grp_tres_mins.cpu": "5"}, "normal": {"grp_tres_mins.mem": "5"}})).warnings == []


def test_budget_that_ran_out_does_not_fail_the_next_run():
    note = NOTE._replace(period="none", under=())
    assert not plan(cluster(105, note, 100, AccountingStorageEnforce="limits")).changes[0].changed


@pytest.mark.parametrize(
    ("weights", "matches"),
    [
        ("CPU=5,GRES/gpu=400,GRES/gpu:a=-200", True),
        ("cpu=5.0,Mem=0G,gres/gpu:A=200,gres/gpu:h=400,gres/gpu:absent=1", True),
        ("CPU=5,GRES/gpu=400", False),
        ("CPU=5,Mem=0.25G,GRES/gpu=400,GRES/gpu:a=-200", False),
        ("CPU=5,Node=1,GRES/gpu=400,GRES/gpu:a=-200", False),
        (None, False),
    ],
)
def test_weights_are_compared_by_what_they_charge(weights, matches):
    assert (
        weights_match(weights, HourlyPrices(Fraction(5), {"a": Fraction(200), "h": Fraction(400)}), Fraction(1))
        == matches
    )


def test_largest_rounding_error_is_reported():
    rates = parse_rates({"cpu_hour": 0.05, "partitions": {"cheap": {"cpu_hour": 0.000125}}})
    assert from_rates(rates, {"p": set(), "cheap": set()}, UNIT).rounding()["relative"] == "0.04"


def test_notes_of_two_clusters_share_a_description():
    euros = NOTE._replace(currency="€", price=Fraction(1, 3), spent=Fraction(-1, 8))
    text = with_note(with_note("", "lab", NOTE), "other", euros)
    assert (find_note(text, "lab", "a"), find_note(text, "other", "a")) == (NOTE, euros)
    assert find_note(with_note(text, "lab", None), "lab", "a") is None


def test_note_written_by_the_first_release_is_continued():
    """5000 EUR, of which 3 CPU-minutes were spent at 0.05 an hour before the price fell to 0.04."""
    description, notes = split_description((FIXTURES / "formats/budget-note-1.txt").read_text().strip())
    note = find_note(notes, "lab", "physics")
    assert (description, with_note("", "lab", note)) == ("department of physics", notes)
    requests = parse_requests({"account": "a", "amount": "5000 EUR", "padding": 0.9}, None)
    pricing = from_cpu_prices("EUR", {"p": Fraction("0.04")}, UNIT, [])
    (change,) = make_plan(cluster(63, note, 6_749_999), requests, pricing, check_mode=False).changes
    assert (change.limits, change.result["spent"]) == (change.old_limits, "0.0425")
    assert change.after == note._replace(period="none", under=())


def test_version_2_note_survives_reading_and_writing():
    _, notes = split_description((FIXTURES / "formats/budget-note-2.txt").read_text().strip())
    note = find_note(notes, "lab", "physics")
    assert note[8:13] == ("yearly", ("astro", "nuclear physics"), 1798502400, 1803859200, 1798507777)
    assert (note.limit, with_note("", "lab", note)) == (26_999_986_000, notes)


def test_version_3_note_survives_reading_and_writing():
    _, notes = split_description((FIXTURES / "formats/budget-note-3.txt").read_text().strip())
    note = find_note(notes, "lab", "physics")
    assert note[13:] == (("1a2b3c4d",), 1798507000, 2, "grant-lab-physics", 1798502400, 1869696000, "", ("", "+high"))
    assert (note.limit, with_note("", "lab", note)) == (13_500_000_000, notes)


@pytest.mark.parametrize(("old", "new", "message"), [("v1", "v4", "newer release"), ("=60", "=1e999999999", "damaged")])
def test_note_that_cannot_be_trusted_is_refused(old, new, message):
    with pytest.raises(ClusterError, match=message):
        find_note(with_note("", "lab", NOTE).replace(old, new), "lab", "a")


@pytest.mark.parametrize(
    ("period", "last", "following"),
    [
        ("DAILY", "2025-05-14", "2025-05-15"),
        ("WEEKLY", "2025-05-11", "2025-05-18"),
        ("MONTHLY", "2025-05-01", "2025-06-01"),
        ("QUARTERLY", "2025-04-01", "2025-07-01"),
        ("YEARLY", "2025-01-01", "2026-01-01"),
    ],
)
def test_resets_follow_the_calendar(period, last, following):
    assert live.resets(period, NOW) == tuple(datetime.fromisoformat(day).timestamp() for day in (last, following))


@pytest.mark.parametrize(
    ("used", "age", "minutes_in_30_days", "period", "runs_out"),
    [
        (40, 90, 60, "NONE", "2025-06-13"),
        (40, 90, 0, "NONE", None),
        (40, 4, 40, "NONE", "2025-05-20"),
        (10, 90, 30, "MONTHLY", None),
        (100, 90, 0, "MONTHLY", "2025-05-14"),
    ],
)
def test_date_on_which_a_budget_runs_out(used, age, minutes_in_30_days, period, runs_out):
    note = NOTE._replace(since=NOW - age * DAY)
    state = cluster(used, note, 100, PriorityUsageResetPeriod=period)
    assert budget_status(state, "a", note, set(), {("a", "cpu"): minutes_in_30_days * 60}, 30)["runs_out"] == runs_out
