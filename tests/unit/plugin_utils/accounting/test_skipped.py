"""A run whose tags leave the accounts out."""

from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.check import checked_tasks
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.spec import read_accounting

SITE = {
    "slurm_accounts": [{"name": "physics", "users": ["ann"], "budget": 100}],
    "slurm_qos": ["long"],
    "slurm_rates": {"cpu_hour": 0.02, "gpu_hour": 1},
}
SKIPPED = {**SITE, "__slurm_skips_accounts": "True"}


def test_guards_count_on_nothing_that_it_will_not_create():
    spec, tasks = read_accounting(SKIPPED), checked_tasks(SKIPPED)
    assert (spec.qos_names, spec.user_accounts) == ((), ())
    assert (tasks["accounts"], tasks["qos"], tasks["budget_tasks"]) == (None, None, [])


def test_it_writes_the_same_weights_as_a_whole_run():
    weights = read_accounting(SITE).billing_weights("p", [])
    assert weights
    assert read_accounting(SKIPPED).billing_weights("p", []) == weights
