"""A run whose tags skip the accounts."""

from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.check import checked_tasks
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.spec import read_accounting

SITE = {
    "slurm_accounts": [{"name": "physics", "users": ["ann"], "budget": 100}],
    "slurm_qos": ["long"],
    "slurm_rates": {"cpu_hour": 0.02, "gpu_hour": 1},
}


def test_checks_do_not_rely_on_entries_that_the_run_will_not_create():
    spec, tasks = read_accounting(SITE, is_skipped=True), checked_tasks(SITE, is_skipped=True)
    assert (spec.qos_names, spec.user_accounts) == ((), ())
    assert (tasks["accounts"], tasks["qos"], tasks["budget_tasks"]) == (None, None, [])


def test_weights_are_the_same_as_in_a_complete_run():
    weights = read_accounting(SITE).billing_weights("p", [])
    assert weights
    assert read_accounting(SITE, is_skipped=True).billing_weights("p", []) == weights
