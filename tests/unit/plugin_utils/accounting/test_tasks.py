import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.spec import read_accounting
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.tasks import plan_tasks

RATES = {"cpu_hour": 1}
SITE = {"slurm_rates": RATES, "slurm_accounts": [{"name": "a", "budget": "5 USD"}]}


def accounting_plan(variables, **options):
    return plan_tasks(read_accounting(variables), **options)


def test_empty_lists_cause_no_tasks_and_no_purge():
    plan = accounting_plan({"slurm_accounts": [], "slurm_qos": None, "slurm_rates": RATES})
    assert (plan["accounts"], plan["qos"], plan["budget_tasks"]) == (None, None, [])


def test_budgets_with_the_same_prices_share_a_task():
    budgets = [{"account": "b", "amount": 6, "padding": 1}, {"account": "c", "amount": 7, "rates": {"cpu_hour": 2}}]
    plan = accounting_plan({**SITE, "slurm_budgets": budgets})
    assert plan["accounts"] == [{"name": "a"}]
    tasks = [(task["options"]["rates"], [each["account"] for each in task["budgets"]]) for task in plan["budget_tasks"]]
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
    ("variables", "may_be_missing"), [(SITE, True), ({}, False), ({**SITE, "slurm_budget_fleet_config": "/f"}, False)]
)
def test_check_mode_looks_for_a_database_only_where_site_yml_would_set_it_up(variables, may_be_missing):
    assert accounting_plan(variables, previews_site=True)["database_may_be_missing"] == may_be_missing


def test_fleet_replaces_the_rates_except_for_a_budget_with_its_own():
    own = {"account": "b", "amount": 1, "rates": RATES}
    tasks = accounting_plan({**SITE, "slurm_budget_fleet_config": "/f", "slurm_budgets": [own]})["budget_tasks"]
    sources = [(task["options"].get("fleet_config"), task["options"].get("rates")) for task in tasks]
    assert sources == [("/f", None), (None, RATES)]
    assert [task["needs_fleet_prices"] for task in tasks] == [True, False]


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
def test_mistake_is_found_on_the_control_node(variables, only, message):
    with pytest.raises(InputError, match=message):
        accounting_plan({**SITE, **variables}, only=only)


def test_top_up_in_the_inventory_is_refused_since_each_run_would_add_it():
    with pytest.raises(InputError, match="every run would add again"):
        accounting_plan({**SITE, "slurm_accounts": [{"name": "a", "budget": "+500"}]})
