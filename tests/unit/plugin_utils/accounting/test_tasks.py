import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.tasks import accounting_plan

RATES = {"cpu_hour": 1}
SITE = {"slurm_cluster_name": "lab", "slurm_rates": RATES, "slurm_accounts": [{"name": "a", "budget": "5 USD"}]}


def test_nothing_declared_is_nothing_to_do_or_to_purge_by():
    plan = accounting_plan({"slurm_accounts": [], "slurm_qos": None, "slurm_rates": RATES})
    assert (plan["accounts"], plan["qos"], plan["budget_tasks"], plan["declared"]) == (None, None, [], False)


def test_budgets_with_the_same_prices_share_a_task():
    budgets = [{"account": "b", "amount": 6, "padding": 1}, {"account": "c", "amount": 7, "rates": {"cpu_hour": 2}}]
    plan = accounting_plan({**SITE, "slurm_budgets": budgets})
    assert plan["accounts"] == [{"name": "a"}]
    tasks = [(task["rates"], [budget["account"] for budget in task["budgets"]]) for task in plan["budget_tasks"]]
    assert tasks == [(RATES, ["a", "b"]), ({"cpu_hour": 2}, ["c"])]


def test_nothing_is_removed_before_the_configuration_is_live():
    accounts = [{"name": "a", "users": ["ann", {"name": "ben", "state": "absent"}]}, {"name": "b", "state": "absent"}]
    assert accounting_plan({"slurm_accounts": accounts})["early_accounts"] == [{"name": "a", "users": ["ann"]}]


def test_keys_of_an_account_count_in_any_letter_case():
    account = {"Name": "a", "Budget": "5 USD", "Users": ["ann", {"Name": "ben", "State": "absent"}]}
    plan = accounting_plan({**SITE, "slurm_accounts": [account]})
    assert plan["early_accounts"] == [{"name": "a", "users": ["ann"]}]
    assert plan["budget_tasks"][0]["budgets"] == [{"account": "a", "amount": "5 USD", "allow": []}]


@pytest.mark.parametrize(
    ("variables", "check_mode", "allowed"),
    [
        ({"slurm_enforce_limits": True, "slurm_config": {"PriorityDecayHalfLife": 0}}, False, set()),
        ({"slurm_config": {"PriorityDecayHalfLife": "7-0", "PriorityType": "priority/basic"}}, True, {"weights"}),
        ({"slurm_config": {"prioritydecayhalflife": 0}, "slurm_budget_weights": False}, True, {"priority", "decay"}),
        ({"slurm_enforce_limits": True}, True, {"enforcement", "overspent", "priority", "weights"}),
        ({"slurm_enforce_limits": True, "slurm_cluster_name": None}, True, set()),
    ],
)
def test_check_mode_passes_only_what_site_yml_would_mend(variables, check_mode, allowed):
    assert set(accounting_plan({**SITE, **variables}, check_mode)["budget_tasks"][0]["allow"]) == allowed


@pytest.mark.parametrize(
    ("variables", "only", "message"),
    [
        ({"slurm_budgets": [{"account": "A", "amount": 1, "rates": {"cpu_hour": 2}}]}, None, "two budgets"),
        ({"slurm_budgets": [{"account": "b", "amout": 1}]}, None, "unknown key amout"),
        ({"slurm_budgets": {"b": 1}}, None, "not a list"),
        ({"slurm_accounts": [{"name": "a", "budget": "5,000"}]}, None, "thousands separator"),
        ({}, {"account": "a", "amount": ""}, "is missing"),
        ({}, {"amount": 5}, "has no account"),
    ],
)
def test_slip_is_found_on_the_control_node(variables, only, message):
    with pytest.raises(InputError, match=message):
        accounting_plan({**SITE, **variables}, only=only)
