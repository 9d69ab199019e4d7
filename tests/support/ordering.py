"""The order of the tests, and which of them one worker runs together because they share a cluster."""

import random

# The longest go first, so that no worker is left alone with one at the end.
_LONG = (
    "running_site",
    "test_site_packages.py",
    "test_maintenance.py",
    "test_ansible_cores.py",
    "test_site_backup.py",
    "test_site_own_build.py",
    "test_site_first_day.py",
    "test_molecule.py",
    "test_awx_templates.py",
)
_TIERS = ("cluster", "playbooks", "unit")


def tier_of(nodeid):
    return nodeid.removeprefix("tests/").partition("/")[0]


def group_of(item):
    shared = "running_site" if "running_site" in item.fixturenames else item.nodeid.partition("::")[0]
    release = item.callspec.params.get("release", "") if hasattr(item, "callspec") else ""
    return shared, str(release)


def longest_first(groups):
    def rank(group):
        tier, name = tier_of(group[0]), group[0].rpartition("/")[2]
        if name in _LONG and tier != "unit":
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
