import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.spec import read_accounting

BUDGET = {"slurm_accounts": [{"name": "physics", "budget": "5000 USD"}]}
GPU_RATES = {"cpu_hour": 0.05, "gpu_types": {"A100": 2, "h100": 4}}


@pytest.mark.parametrize(
    ("rates", "gpu_types", "weights"),
    [
        ({"cpu_hour": 0.05}, ["a100"], None),
        ({"cpu_hour": 0.05, "gpu_hour": 0, "partitions": {"p": {"cpu_hour": "0.050"}}}, ["a100"], None),
        ({"cpu_hour": 0.05, "partitions": {"p": {"cpu_hour": 0.07}}}, ["a100"], "CPU=7000"),
        (GPU_RATES, [], "CPU=5000"),
        (GPU_RATES, ["a100"], "CPU=5000,GRES/gpu=200000"),
        (GPU_RATES, ["h100", "A100"], "CPU=5000,GRES/gpu=400000,GRES/gpu:a100=-200000"),
        ({**GPU_RATES, "gpu_hour": 1}, ["", "h100"], "CPU=5000,GRES/gpu=100000,GRES/gpu:h100=300000"),
        ({"gpu_hour": 1}, [""], "CPU=0,GRES/gpu=100000"),
        ({"cpu_hour": "1e-9", "gpu_hour": 0.000011}, [""], "CPU=1,GRES/gpu=2"),
    ],
)
def test_weights_are_prices_in_hundred_thousandths(rates, gpu_types, weights):
    assert read_accounting({**BUDGET, "slurm_rates": rates}).billing_weights("p", gpu_types) == weights


@pytest.mark.parametrize(
    ("variables", "weights"),
    [
        ({}, None),
        ({"slurm_accounts": [{"name": "physics", "budget": "absent"}]}, None),
        ({"slurm_budgets": [{"account": "physics", "amount": 1}]}, "CPU=5000"),
        ({"slurm_budget_weights": "yes"}, "CPU=5000"),
        ({**BUDGET, "slurm_budget_weights": False}, None),
        ({**BUDGET, "slurm_budget_unit": 0.01}, "CPU=5"),
    ],
)
def test_weights_are_written_only_for_budgets(variables, weights):
    assert read_accounting({"slurm_rates": GPU_RATES, **variables}).billing_weights("p", []) == weights


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        (GPU_RATES, 'no price for the l40s GPUs of partition "p"'),
        ({"partitions": {"other": {"cpu_hour": 1}}}, 'no price for partition "p"'),
    ],
)
def test_missing_price_is_an_error_and_not_zero(rates, message):
    with pytest.raises(InputError, match=message):
        read_accounting({**BUDGET, "slurm_rates": rates}).billing_weights("p", ["a100", "l40s"])


def test_absent_users_and_qos_are_not_listed():
    accounts = [
        {"name": "Physics", "users": ["Ben", {"name": "ann", "partition": "gpu"}, {"name": "cy", "state": "absent"}]},
        {"name": "old", "state": "absent", "users": ["dee"]},
    ]
    qos = ["short", {"Name": "Long"}, {"name": "gone", "state": "absent"}]
    spec = read_accounting({"slurm_accounts": accounts, "slurm_qos": qos})
    assert (spec.qos_names, spec.user_accounts) == (("short", "long"), ("ann:physics", "ben:physics"))


def test_prices_are_not_checked_where_no_budget_needs_them():
    spec = read_accounting({"slurm_rates": {"cpu_hour": "high"}, "slurm_budget_unit": 0, "slurm_budget_padding": 7})
    assert spec.billing_weights("p", []) is None
