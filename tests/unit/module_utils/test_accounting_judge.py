"""The checks that site.yml runs before its first write, given an old and a new slurm.conf and a database."""

import re
from fractions import Fraction

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.judge import judge
from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.observe import ObservedState, Planned
from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.wanted import read_wanted
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.budget_note import BudgetNote, with_note
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.database import Account, Key, new_database
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.removal import InUse
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.config import planned_setup
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.slurm_conf import read_slurm_conf
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.counters import UsageCounter
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.check import accounting_lines, checked_tasks

RELEASE = Release(24, 11)
CONF = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=associations,limits,qos,safe
PriorityDecayHalfLife=0
PriorityUsageResetPeriod=YEARLY
NodeName=c1
NodeName=g1 Gres=gpu:a100:1
PartitionName=p Nodes=c1 MaxTime=60 TRESBillingWeights="CPU=5000"
"""
RATES = {"cpu_hour": 0.05, "gpu_hour": 2}
# 10 USD are 60,000,000 billing minutes.
NOTE = BudgetNote(Fraction(10), "USD", Fraction(1), "billing", Fraction(1, 100_000), 0, 0, Fraction(0))
LIMIT = 60_000_000


def database(notes):
    return new_database("lab")._replace(
        clusters=["lab"],
        associations={Key("root"): {"qos": "normal"}, Key("a"): {"grp_tres_mins.billing": str(LIMIT)}},
        parents={"a": "root"},
        accounts={"a": Account("a", "a", notes, set())},
        qos={"normal": {}, "pool": {"grp_tres_mins.billing": "5"}},
    )


def setup(text):
    return planned_setup(read_slurm_conf("slurm.conf", accounting_lines(text)), RELEASE)


def verdict(new=CONF, old=CONF, used=1, seen=None, **variables):
    stored = database(with_note("", "lab", NOTE))
    counters = {"a": {"billing": UsageCounter(LIMIT, used)}}
    planned = Planned("slurm.conf", new, RELEASE, True)
    usual = ObservedState("lab", planned, setup(old), setup(new), set(), stored, stored, "", counters, InUse(set(), {}))
    return judge(usual._replace(**(seen or {})), read_wanted(checked_tasks(variables), 60), 1)


def guards(*arguments, **options):
    """Return the `allow` values that the error message suggests."""
    try:
        verdict(*arguments, **options)
    except ClusterError as error:
        return re.search(r"slurm_budget_allow\): (.*)\.$", str(error)).group(1)
    return None


@pytest.mark.parametrize(
    ("new", "guard"),
    [
        (CONF + "KillWait=60\n", None),
        (CONF.replace("CPU=5000", "cpu=5000.0"), None),
        (CONF.replace("YEARLY", "NONE"), None),
        (CONF.replace(",safe", ""), None),
        (CONF + 'PartitionName=q Nodes=c1 TRESBillingWeights="CPU=5000"\n', None),
        (CONF.replace("associations,limits,qos,safe", "qos"), "enforcement"),
        (CONF + "PriorityType=priority/basic\n", "priority"),
        (CONF.replace("HalfLife=0", "HalfLife=7-0"), "decay"),
        (CONF.replace("YEARLY", "NOW"), "decay"),
        (CONF.replace("YEARLY", "MONTHLY"), "decay"),
        (CONF.replace("MaxTime=60", "QOS=pool"), "qos"),
        (CONF.replace(",qos", ""), "qos"),
        (CONF.replace(' TRESBillingWeights="CPU=5000"', ""), "weights"),
        (CONF.replace("CPU=5000", "CPU=5"), "weights"),
        (CONF + "PartitionName=q Nodes=c1\n", "weights"),
        (CONF + "PriorityFlags=MAX_TRES\n", "weights"),
    ],
)
def test_change_that_breaks_a_budget_of_the_database_is_refused_and_no_other(new, guard):
    assert guards(new) == guard
    assert guards(new, slurm_budget_allow=guard) is None
    # A problem that existed before the change is not reported.
    assert guards(new + "KillWait=1\n", new) is None
    assert guards(new, seen={"database": database(""), "old_database": database("")}) is None


@pytest.mark.parametrize(
    ("new", "rates", "guard"),
    [
        (CONF.replace("CPU=5000", "CPU=6000"), {**RATES, "cpu_hour": 0.06}, None),
        (CONF.replace("CPU=5000", "CPU=6000"), {**RATES, "cpu_hour": 0.06, "currency": "EUR"}, "weights"),
        (CONF.replace("CPU=5000", "CPU=6000"), {"cpu_hour": "expensive"}, "weights"),
        (CONF + "KillWait=60\n", {**RATES, "cpu_hour": 0.06}, None),
        (CONF.replace("Nodes=c1", "Nodes=ALL"), RATES, "weights"),
        (CONF.replace("Nodes=c1", "Nodes=ALL").replace("=5000", "=5000,GRES/gpu=200000"), RATES, None),
    ],
)
def test_weights_may_follow_the_prices_while_a_unit_keeps_its_price(new, rates, guard):
    assert guards(new, slurm_rates=rates) == guard


@pytest.mark.parametrize("budget", [None, 1000, "absent"])
def test_safe_cannot_be_dropped_while_a_budget_is_used_up_even_if_the_run_changes_the_budget(budget):
    site = {"slurm_accounts": [{"name": "a", "budget": budget}], "slurm_rates": RATES}
    assert guards(CONF.replace(",safe", ""), used=LIMIT, **site) == "overspent"
    assert guards(CONF.replace(",safe", ""), used=LIMIT - 1, **site) is None


def test_budget_that_is_being_removed_blocks_no_change():
    bare = "AccountingStorageType=accounting_storage/slurmdbd\nNodeName=c1\nPartitionName=p Nodes=c1\n"
    (diff,) = verdict(bare, slurm_accounts=[{"name": "a", "budget": "absent"}]).diffs()
    assert diff["after"] == "a: no budget\n"


def test_qos_of_the_inventory_may_not_undo_a_budget_of_the_database():
    assert guards(slurm_qos=[{"name": "normal", "usage_factor": 0}]) == "qos"


def test_budget_is_not_left_behind_in_another_database():
    assert guards(seen={"database": database("")}) == "enforcement"


def test_note_that_cannot_be_read_still_counts_as_a_budget():
    newer = database(with_note("", "lab", NOTE).replace("v1", "v2"))
    seen = {"database": newer, "old_database": newer}
    assert verdict(seen=seen).undeclared == ["a"]
    assert guards(CONF.replace("YEARLY", "NOW"), seen=seen) == "decay"


@pytest.mark.parametrize(
    ("budget", "guard"),
    [
        ({"amount": 10}, None),
        ({"amount": 5}, "overspent"),
        ({"amount": 10, "rates": {**RATES, "currency": "EUR"}}, "currency"),
    ],
)
def test_change_that_depends_on_usage_is_refused_while_the_controller_is_down(budget, guard):
    unsafe = CONF.replace(",safe", "")
    site = {"slurm_budgets": [{"account": "a", "padding": 1, **budget}], "slurm_rates": RATES}
    assert guards(unsafe, unsafe, seen={"counters": None}, **site) == guard
    assert guards(unsafe, unsafe, used=0, **site) is None


FIRST_RUN = {"before": None, "database": None, "old_database": None, "counters": {}}


@pytest.mark.parametrize(
    ("new", "variables", "message"),
    [
        (CONF, {"slurm_accounts": [{"name": "b", "parent": "c"}]}, "is not an account"),
        (CONF, {"slurm_accounts": [{"name": "b", "qos": "long"}]}, "is not a QOS"),
        (CONF, {"slurm_qos": [{"name": "b", "max_tres": "gres/gpu=1"}]}, "does not track"),
        (CONF, {"slurm_qos": [{"name": "b", "preempt_mode": "priority"}]}, "needs Slurm 25.05"),
        (CONF, {"slurm_budgets": [{"account": "b", "amount": 1}]}, 'no account "b"'),
        (CONF, {"slurm_accounts": [{"name": "b", "budget": 0}]}, "stops all of its jobs"),
        (CONF, {"slurm_accounts": [{"name": "b", "budget": 1, "grp_tres_mins": "billing=1"}]}, "Remove one of the two"),
        (CONF.replace("YEARLY", "NOW"), {"slurm_accounts": [{"name": "b", "budget": 1}]}, "Usage is wiped"),
        ("NodeName=c1\n", {"slurm_accounts": ["b"]}, "need slurmdbd"),
    ],
)
def test_first_run_is_checked_against_an_empty_database(new, variables, message):
    with pytest.raises(ClusterError, match=message):
        verdict(new, seen=FIRST_RUN, slurm_rates=RATES, **variables)


def test_first_run_shows_all_that_it_would_create():
    accounts = [{"name": "b", "budget": 10, "users": ["ann"], "coordinators": ["root"]}]
    diffs = verdict(seen=FIRST_RUN, slurm_rates=RATES, slurm_accounts=accounts).diffs()
    assert "association ann account=b\n" in diffs[0]["after"]
    assert diffs[1]["after"] == "b: 10.00 USD x 0.9, GrpTRESMins=billing=54000000\n"


def test_state_that_is_valid_only_after_the_purge_is_refused():
    looping = database("")._replace(qos={"normal": {}, "x": {"preempt": "y"}, "y": {}})
    site = {"slurm_qos": ["x", {"name": "y", "preempt": "x"}], "slurm_accounts_purge": True}
    with pytest.raises(ClusterError, match="preempt one another"):
        verdict(seen={"database": looping, "old_database": looping}, **site)
