"""Which of `make test`, `make test-ci` and `make test-all` runs each test. docs/testing.md gives the same rules."""

import os

from tests.cluster.harness.roots import RELEASES
from tests.support.ordering import group_of, tier_of

TEST, CI, ALL = SUITES = ("test", "test-ci", "test-all")
# `make test-all` sets this. A test that otherwise tries only some of its cases then tries all of them.
IS_EXHAUSTIVE = bool(os.environ.get("HPCOPS_ALL_TESTS"))

_SUITE_OF_TIER = {"unit": TEST, "playbooks": TEST, "cluster": CI, "kernel": ALL, "dnf": ALL}


def suite_of(item):
    """The first of the three commands that runs this test. `make test-all` also runs those of the other two."""
    path, release = group_of(item)
    if release and release != max(RELEASES) and item.get_closest_marker("ci_on_newest_only"):
        return ALL
    if mark := item.get_closest_marker("suite"):
        return mark.args[0]
    return _SUITE_OF_TIER[tier_of(path)]


def is_selected(item, suite):
    return suite in (ALL, suite_of(item))
