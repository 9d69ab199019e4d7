"""The order of the tests, and which of them one worker runs together because they share a cluster."""

import random

# The longest go first, so that no worker is left alone with one at the end. Files that use `running_site` stand apart,
# since all but the first would wait for its installation.
_LONG = (
    "kernel/test_cgroups.py",
    "cluster/test_scenario.py",
    "cluster/test_site_changes.py",
    "cluster/test_upgrade.py",
    "cluster/test_random_operations.py",
    "cluster/test_backup_and_restore.py",
    "cluster/test_restore_safety.py",
    "cluster/test_site_packages.py",
    "cluster/test_gpu_site_example.py",
    "cluster/test_maintenance.py",
    "cluster/test_site_harm.py",
    "cluster/test_site_budgets.py",
    "cluster/test_site_unknown.py",
    "cluster/test_site_files.py",
    "cluster/test_forecast.py",
    "cluster/test_site_accounts.py",
    "cluster/test_site_first_day.py",
    "cluster/test_rest_api.py",
    "cluster/test_retiring.py",
    "cluster/test_output.py",
    "cluster/test_ssh_access.py",
    "cluster/test_site_reservations.py",
    "cluster/test_site_health_check.py",
    "kernel/test_job_isolation.py",
    "dnf/test_install.py",
    "cluster/test_python36.py",
    "playbooks/test_molecule.py",
    "playbooks/test_ansible_cores.py",
    "cluster/test_site_backup.py",
    "cluster/test_awx_templates.py",
    "cluster/test_site_own_build.py",
    "playbooks/test_packaging.py",
    "playbooks/test_site_files.py",
    "cluster/test_health_check.py",
    "cluster/test_budget_spending.py",
    "cluster/test_verify.py",
    "cluster/test_federation.py",
)
_TIERS = ("cluster", "playbooks", "unit")


def tier_of(nodeid):
    return nodeid.removeprefix("tests/").partition("/")[0]


def group_of(item):
    release = item.callspec.params.get("release", "") if hasattr(item, "callspec") else ""
    return item.nodeid.partition("::")[0], str(release)


def longest_first(groups):
    def rank(group):
        tier, name = tier_of(group[0]), group[0].removeprefix("tests/")
        if name in _LONG:
            return _LONG.index(name)
        return len(_LONG) + (_TIERS.index(tier) if tier in _TIERS else 0)

    return [item for group in sorted(groups, key=rank) for item in groups[group]]


def shuffled(groups, seed):
    """A group stays together, or its cluster would be built again for each test."""
    chance = random.Random(seed)
    return [
        item
        for group in chance.sample(sorted(groups), len(groups))
        for item in chance.sample(groups[group], len(groups[group]))
    ]
