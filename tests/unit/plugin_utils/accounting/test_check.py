import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.check import accounting_lines, checked_tasks

SITE = {"slurm_rates": {"cpu_hour": 1}, "slurm_accounts": [{"name": "a", "budget": 5}]}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"slurm_accounts_purge": "perhaps"}, "Give true or false"),
        ({"slurm_budget_weights": "perhaps"}, "slurm_budget_weights"),
        ({"slurm_budget_prices": [1]}, "Give a mapping"),
        ({"slurm_budget_allow": ["decai"]}, "Did you mean decay"),
        ({"slurm_budget_unit": 0}, "slurm_budget_unit is 0"),
        ({"slurm_rates": None}, "needs prices"),
        ({"slurm_accounts": [{"name": "a", "budget": "5 EUR"}]}, "the prices are in USD"),
        ({"slurm_budgets": [{"account": "b", "state": "gone"}]}, "present or absent"),
        ({"slurm_budgets": [{"account": "b", "amount": 5, 0: None}]}, "a number with a comma"),
        ({"slurm_budgets": [{"account": "b", "amount": 5, "allow": "all"}]}, 'has "all"'),
        ({"slurm_budgets": [{"account": "b", "amount": 5, "rates": {"cpu_hour": 1}, "fleet_config": "/f"}]}, "both"),
    ],
)
def test_invalid_variable_is_refused_without_contacting_a_host(variables, message):
    with pytest.raises(InputError, match=message):
        checked_tasks({**SITE, **variables})


def test_other_settings_are_not_handed_to_the_module():
    text = "ClusterName=lab\nJobCompPass=s3cret\nJobCompLoc=https://a:s3cret@b\nInclude more.conf\nPriorityFlags=X\n"
    assert accounting_lines(text) == "ClusterName=lab\n\n\nInclude more.conf\nPriorityFlags=X\n"
