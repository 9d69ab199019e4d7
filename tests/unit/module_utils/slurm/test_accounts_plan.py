import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.changes import make_plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.checks import check_release
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.commands import commands, load_file
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.database import Account, Database, Key
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.declared import Declared
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.drift import find_drift
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.removal import InUse
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release

NOTE = " [budget v1 cluster=lab amount=9 currency=usd padding=1 tres=cpu price=60 since=0 minutes=0 spent=0]"
DATABASE = Database(
    cluster="lab",
    clusters=["lab"],
    associations={
        Key("root"): {"qos": "normal"},
        Key("root", "root"): {},
        Key("paid"): {"grp_tres_mins.cpu": "9", "max_jobs": "1"},
        Key("paid", "ann"): {},
        Key("old"): {},
        Key("old", "ben"): {},
        Key("old", "cat"): {},
    },
    parents={"paid": "root", "old": "root"},
    accounts={"paid": Account("paid", "paid", NOTE, set()), "old": Account("old", "old", "", set())},
    default_accounts={"root": "root", "ann": "paid", "ben": "old", "cat": "old"},
    admin_levels={"root": "administrator", "ann": "none", "ben": "none", "cat": "none"},
    spellings={name: name for name in ("root", "ann", "ben", "cat")},
    qos={"normal": {}, "spare": {}},
    tres={"cpu", "mem"},
)


def plan(accounts=None, qos=None, purge=False, database=DATABASE, in_use=None):
    return make_plan(database, Declared(accounts, qos, purge), in_use or InUse(set(), {}))


def removed(result):
    return [(change.kind, change.name) for change in result.changes if change.action == "remove"]


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ({"MaxJobs": "07"}, {"max_jobs": "7"}),
        ({"max_wall": "90"}, {"max_wall": "01:30:00"}),
        ({"max_wall": "90:01"}, {"max_wall": "01:31:00"}),
        ({"maxwall": "36:00:00"}, {"max_wall": "1-12:00:00"}),
        ({"MaxWallDurationPerJob": "1-2"}, {"max_wall": "1-02:00:00"}),
        ({"max_wall": "UNLIMITED", "fairshare": 1, "priority": None}, {"max_wall": "", "fairshare": ""}),
        ({"GrpTRES": "CPU=4, mem=2g"}, {"grp_tres.cpu": "4", "grp_tres.mem": "2048"}),
        ({"grp_tres": {"cpu": -1, "mem": 500}}, {"grp_tres.cpu": "", "grp_tres.mem": "500"}),
        ({"qos": "Spare, normal"}, {"qos": "normal,spare"}),
    ],
)
def test_spellings_of_a_setting_mean_what_they_mean_to_slurm(entry, values):
    assert Declared([{"name": "a", **entry}], None).associations[Key("a")] == values


@pytest.mark.parametrize(
    ("accounts", "message"),
    [
        ([{"name": "a", "max_wall": 86400}], "a time in quotes"),
        ([{"name": "a", "max_job": 1}], "Did you mean max_jobs"),
        ([{"name": "a", "max_jobs": 1, "MaxJobs": 2}], "max_jobs twice"),
        ([{"name": "a", "max_jobs": 1.5}], "a whole number"),
        ([{"name": "a", "grp_tres": {"cpu": 1.5}}], "a whole number"),
        ([{"name": "a", "grp_tres": 64}], "a count for each TRES"),
        ([{"name": "a':MaxJobs='1"}], "a name of letters"),
        ([{"name": "a", "users": [False]}], "in quotes"),
        ([{"name": "a", "users": ["ann ben"]}], "a comma"),
        ([{"name": "a", "description": "a\x1bb"}], "control characters"),
        ([{"name": "a", "description": f"pasted\nlines{NOTE}"}], "without the .budget"),
        (yaml.safe_load("[{name: a, max_jobs: 1,500}]"), "a number with a comma"),
        (yaml.safe_load("[{name: a, budget: 5,000 USD}]"), "a number with a comma"),
        (yaml.safe_load("[{name: a, grp_tres: {cpu: 1,000}}]"), "a number with a comma"),
        ([{"users": ["ann"]}], "has no name"),
        (["a", "A"], "declared twice"),
        ([{"name": "root", "state": "absent"}], "cannot be absent"),
        ([{"name": "a", "parent": "olde"}], "Did you mean old"),
        ([{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}], "form a loop"),
        ([{"name": "a", "qos": ["spar"]}], "Did you mean spare"),
        ([{"name": "a", "qos": ["+spare", "normal"]}], "either the complete list"),
        ([{"name": "a", "default_qos": "spare"}], "its QOS would be normal"),
        ([{"name": "a", "coordinators": ["zed"]}], '"zed" of account "a" is in no account'),
        ([{"name": n, "users": [{"name": "ann", "default": True}]} for n in "ab"], "two default accounts"),
        ([{"name": "paid", "grp_tres_mins": "cpu=5"}], "has a budget"),
    ],
)
def test_invalid_entry_is_refused_before_anything_is_written(accounts, message):
    with pytest.raises(InputError, match=message):
        plan(accounts)


# From Slurm's source: _str_2_qos_flags in slurmdb_defs.c, acct_policy.c, and preempt_mode_num.
@pytest.mark.parametrize(
    ("setting", "last_without", "first_with"),
    [
        ({"flags": "NoDecay,relative"}, "23.02", "23.11"),
        ({"MaxTRESRunMinsPU": "cpu=0"}, "23.11", "24.05"),
        ({"max_tres_run_mins_per_account": {"cpu": 5}}, "23.11", "24.05"),
        ({"preempt_mode": "requeue,priority"}, "24.11", "25.05"),
    ],
)
def test_setting_is_refused_until_the_release_that_has_it(setting, last_without, first_with):
    declared = Declared(None, [{"name": "a", **setting}])
    with pytest.raises(InputError, match=f"needs Slurm {first_with} or later, and this is {last_without}"):
        check_release(parse_release(last_without), declared)
    check_release(parse_release(first_with), declared)


# preempt_mode_num rejects the first three, and preempt_mode_string prints the last as WITHIN,UNKNOWN.
@pytest.mark.parametrize("mode", ["cancel,requeue", "cluster,suspend", "gang,within", "within,priority,cancel"])
def test_preempt_modes_that_do_not_go_together_are_refused(mode):
    with pytest.raises(InputError, match="at most one of"):
        plan(qos=[{"name": "a", "preempt_mode": mode}])


def test_loop_of_preemption_is_refused():
    with pytest.raises(InputError, match="preempt one another"):
        plan(qos=[{"name": "a", "preempt": "b"}, {"name": "b", "preempt": "a"}])


def test_purge_spares_root_normal_and_budgets():
    result = plan([], [], purge=True)
    assert removed(result) == [("association", "ben"), ("association", "cat"), ("account", "old"), ("qos", "spare")]
    assert 'The account "paid" stays: it has a budget, which must be removed first.' in result.kept
    assert [change.after for change in plan(["paid", "old"], purge=True).changes if change.after] == [{"max_jobs": ""}]


def test_purge_affects_only_the_list_that_is_given():
    assert removed(plan(qos=[], purge=True)) == [("qos", "spare")]
    assert ("qos", "spare") not in removed(plan([], purge=True))


def test_qos_stays_for_a_partition_or_another_cluster():
    assert removed(plan(qos=[], purge=True, in_use=InUse(set(), {"spare": "a partition names it"}))) == []
    assert removed(plan(qos=[], purge=True, database=DATABASE._replace(clusters=["lab", "other"]))) == []
    absent = [{"name": "spare", "state": "absent"}]
    assert removed(plan(qos=absent)) != []
    assert removed(plan(qos=absent, database=DATABASE._replace(clusters=["lab", "other"]))) == []


@pytest.mark.parametrize(
    ("accounts", "qos", "purge", "drift"),
    [
        (None, None, False, []),
        (None, [], False, ['QOS "spare"']),
        (
            ["paid"],
            None,
            False,
            ['account "old", with 2 users', 'max_jobs=1 of account "paid"', 'user "ann" of account "paid"'],
        ),
        ([{"name": "paid", "max_jobs": -1, "users": "ann"}, {"name": "old", "state": "absent"}], ["spare"], False, []),
        ([], [], True, ['account "paid", with 1 user']),
    ],
)
def test_drift_is_what_stays_undeclared_after_the_plan(accounts, qos, purge, drift):
    assert find_drift(plan(accounts, qos, purge).after, Declared(accounts, qos, purge)) == drift


def test_identical_changes_share_a_command():
    changes = plan([{"name": "old", "users": [{"name": name, "max_jobs": 2} for name in ("ben", "cat")]}]).changes
    assert [" ".join(command.words()) for command in commands(changes, DATABASE, DATABASE.spellings)] == [
        'modify user where name=ben,cat cluster=lab account=old partition="" set MaxJobs=2'
    ]


def test_new_user_defaults_to_the_first_account_that_lists_them():
    changes = plan([{"name": "z", "users": ["dan"]}, {"name": "old", "users": ["dan"]}]).changes
    assert load_file(changes, DATABASE, {"dan": "Dan"}).count("User - 'Dan':DefaultAccount='z'\n") == 2
