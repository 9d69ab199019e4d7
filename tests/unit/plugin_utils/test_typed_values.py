"""Values that YAML or Ansible's -e would cut short."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.plugin_utils._typos.numbers import check_typed_values


def check(tmp_path, text):
    (tmp_path / "group_vars/all").mkdir(parents=True)
    (tmp_path / "group_vars/all/money.yml").write_text(text)
    (tmp_path / "hosts.ini").write_text("[all]\nhead\n")
    check_typed_values({"ansible_inventory_sources": [str(tmp_path / "hosts.ini"), "a,b"]}, reads_money=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slurm_accounts:\n- {name: a, budget: 1.500}", r"line 2: budget is 1\.500, which YAML reads as 1\.5\."),
        ("slurm_accounts: [{name: a, budget: {amount: 0500}}]", "reads as 320"),
        ("slurm_adjustments: [{amount: -12.250}]", r"reads as -12\.25"),
        ("slurm_accounts: [{name: a, cost_centre: 0123}]", "Put it in quotes"),
        ("slurm_accounts: [{name: a, cost_centre: 4711.10}]", "Put it in quotes"),
    ],
)
def test_number_that_yaml_changes_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"money.yml, .*{message}"):
        check(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "slurm_adjustments: [{amount: -120.50}, {amount: 1500}, {amount: 0.500}]",
        'slurm_accounts: [{name: a, cost_centre: "0123", budget: 5}]  # budget: 1.500',
        "another_role: {amount: 1.500}",
    ],
)
def test_number_that_is_read_whole_passes(tmp_path, text):
    assert check(tmp_path, text) is None
