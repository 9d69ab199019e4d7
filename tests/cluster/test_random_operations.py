"""A careless administrator runs random operations on whole hosts, and an observer checks each.

docs/testing.md has the variables. Each round begins on a newly booted cluster.
"""

import collections
import contextlib
import os

import pytest

from tests.cluster.careless.administrator import SITE, Administrator
from tests.cluster.careless.inventories import GROUPS, HOSTS, VARIABLES
from tests.cluster.careless.losses import ViolationError
from tests.cluster.careless.shrinking import shortest
from tests.cluster.careless.steps import steps_of
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.shared import SharedSite, saved_once
from tests.cluster.harness.site import Site

OPERATIONS = int(os.environ.get("HPCOPS_RANDOM_OPERATIONS", 4))
SEED = int(os.environ.get("HPCOPS_RANDOM_SEED", 1))
REPLAYS = int(os.environ.get("HPCOPS_RANDOM_REPLAYS", 8))
KNOWN = os.environ.get("HPCOPS_RANDOM_KNOWN", "")
ONLY = os.environ.get("HPCOPS_RANDOM_ONLY", "").replace(",", " ").split()
ROUND = 10
ROUNDS = {SEED + number: min(ROUND, OPERATIONS - done) for number, done in enumerate(range(0, OPERATIONS, ROUND))}


@contextlib.contextmanager
def installed_site(release):
    with Hosts(release, HOSTS, preinstalled=True) as hosts:
        site = Site(hosts, GROUPS, **VARIABLES)
        played = SITE.run(site.inventory())
        assert played.rc == 0, played.output
        yield site


def first_violation(saved, steps, outcomes):
    """Return the steps up to the first that fails, its violation and its log; or None."""
    with SharedSite(saved) as shared:
        administrator = Administrator(shared.boot(), KNOWN)
        for count, step in enumerate(steps, 1):
            try:
                outcome = administrator.take(step)
                outcomes[f"{step.operation} {outcome}"] += 1
                print(f"{step}: {outcome}", *administrator.errors, sep="\n    ")
            except ViolationError as violation:
                return steps[:count], violation, "\n\n".join([*administrator.log, administrator.daemons_logs()])
    return None


@pytest.mark.ci_on_newest_only
@pytest.mark.parametrize("seed", ROUNDS)
def test_careless_administrator_loses_nothing(release, run_folder, seed):
    saved, outcomes = (
        saved_once(run_folder / f"careless-{release}", lambda: installed_site(release)),
        collections.Counter(),
    )
    found = first_violation(saved, steps_of(seed, ROUNDS[seed], ONLY), outcomes)
    print(f"Seed {seed}: {dict(sorted(outcomes.items()))}")
    if not found:
        return
    steps, violation, log = found

    def fails_alike(fewer):
        again = first_violation(saved, fewer, collections.Counter())
        return bool(again) and again[1].kind == violation.kind

    sequence = "".join(f"\n  {step}" for step in shortest(steps, fails_alike, REPLAYS))
    print(log)
    pytest.fail(f"Seed {seed}, step {len(steps)}: {violation}\nThe shortest sequence found:{sequence}", pytrace=False)
