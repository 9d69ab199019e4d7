from datetime import date
from decimal import Decimal

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._rates import parse_rates


def test_partition_inherits_what_it_does_not_set():
    rates = parse_rates(
        {"cpu_hour": 0.1, "gpu_types": {"A100": "2"}, "partitions": {"big": {"cpu_hour": 1}, "free": {"gpu_hour": 0}}}
    ).today()
    assert rates.prices("other").cpu_hour == Decimal("0.1")
    assert (rates.prices("big").cpu_hour, rates.prices("big").gpu("a100")) == (1, 2)
    assert rates.prices("free").gpu("a100") == 0
    assert rates.prices("big").gpu("h100") is None


@pytest.mark.parametrize("price", [-1, "1,50", "$2", "nan", "inf", True, ""])
def test_price_that_is_no_plain_number_is_refused(price):
    with pytest.raises(InputError, match=r"rates\.cpu_hour"):
        parse_rates({"cpu_hour": price})


def test_misspelt_key_is_refused():
    with pytest.raises(InputError, match="unknown key gpu_hours"):
        parse_rates({"gpu_hours": 1})


DATED = {
    "cpu_hour": 1,
    "gpu_hour": 5,
    "gpu_types": {"A100": 2, "h100": 3},
    "partitions": {"big": {"gpu_hour": 7}, "debug": {"cpu_hour": 0}},
    "changes": [
        {"from": "2999-01", "cpu_hour": 9},
        {"from": date(2025, 3, 1), "cpu_hour": 4, "gpu_types": {"a100": 6}, "partitions": {"debug": None}},
    ],
}


def test_change_holds_from_its_date_and_inherits_the_rest():
    rates = parse_rates(DATED)
    before, after = rates.on(date(2025, 2, 28)), rates.on(date(2025, 3, 1))
    assert [before.prices(name).cpu_hour for name in ("other", "big", "debug")] == [1, 1, 0]
    assert [after.prices(name).cpu_hour for name in ("other", "big", "debug")] == [4, 4, 4]
    assert [after.default.gpu(name) for name in ("a100", "h100", "t4")] == [6, 3, 5]
    assert (before.default.gpu("a100"), after.prices("big").gpu("a100")) == (2, 7)
    assert rates.change_dates() == [date(2025, 3, 1), date(2999, 1, 1)]


def test_without_a_date_the_prices_are_those_of_today():
    assert parse_rates(DATED).today().default.cpu_hour == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"from": "2025-03-01"}, "Give a list"),
        ([{"cpu_hour": 1}], r"changes\[0\].from is missing"),
        ([{"from": "2025-02-30"}], "first day of the new prices"),
        ([{"from": "3/1/2025"}], "first day of the new prices"),
        ([{"from": "2025-03-01T08:00"}], "without a time of day"),
        ([{"from": "2025-03-01"}, {"from": "2025-03"}], "both from 2025-03-01"),
        ([{"from": "2025-03-01", "currency": "EUR"}], "Use one currency"),
        ([{"from": "2025-03-01", "cpu_hours": 1}], "unknown key cpu_hours"),
        ([{"from": "2025-03-01", "partitions": {"a": {"cpu_hour": "x"}}}], r"changes\[0\].partitions.a.cpu_hour"),
    ],
)
def test_bad_change_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        parse_rates({"cpu_hour": 1, "changes": changes})


@pytest.mark.parametrize(
    "text",
    [
        "{gpu_types: {h100: 2,90}}",
        "{cpu_hour: 0,08}",
        "{qos: {low: {factor: 0,5}}}",
        "{gpu_types: {h100: 3}, changes: [{from: 2025-03-01, gpu_types: {h100: 2,90}}]}",
        "{changes: [{from: 2025-03-01, partitions: {big: {cpu_hour: 1,50}}}]}",
    ],
)
def test_price_that_yaml_has_split_at_a_comma_is_refused(text):
    with pytest.raises(InputError, match="number with a comma"):
        parse_rates(yaml.safe_load(text))


def test_gpu_type_whose_name_is_a_number_can_lose_its_price():
    rates = parse_rates({"gpu_types": {3090: 1}, "changes": [{"from": "21 Mar 2025", "gpu_types": {3090: None}}]})
    assert [rates.on(date(2025, 3, day)).default.gpu("3090") for day in (20, 21)] == [1, None]


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ({"qos": {"low": 0.5}}, "as in {factor: 0.5}"),
        ({"accounts": {"a": {"factor": -1}}}, "accounts.a.factor"),
        ({"free_states": ["NODEFAIL"]}, "Did you mean NODE_FAIL"),
        ({"free_states": ["COMPLETED"]}, "The states that can be free"),
        ({"billing_hour": 1, "changes": [{"from": "2025-03", "cpu_hour": 2}]}, "which billing_hour replaces"),
    ],
)
def test_bad_factor_or_state_is_refused(rates, message):
    with pytest.raises(InputError, match=message):
        parse_rates(rates)
