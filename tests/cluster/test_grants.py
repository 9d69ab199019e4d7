"""Grants, and budgets under factors and other prices, on real Slurm."""

import struct
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.test_budget_spending import modify, seconds_of
from tests.cluster.test_budgets import CPU_RATES, ENFORCING, budget, counter
from tests.support.run import play, run_module, write_inventory

# The shortest half-life and the shortest time between two decays that Slurm accepts.
DECAYING = {**ENFORCING, "PriorityDecayHalfLife": "00:01:00", "PriorityCalcPeriod": 1}
NODE = "NodeName=n1 NodeAddr=127.0.0.1 Port=17001 Sockets=2 CoresPerSocket=60 RealMemory=16000"
PARTITION = "PartitionName=all Nodes=ALL Default=YES MaxTime=60"
TODAY = date.today()
DATES = {"from": str(TODAY - timedelta(days=9)), "until": str(TODAY + timedelta(days=9))}
ACCOUNTS = [
    {"name": "physics", "qos": ["normal", "high"], "users": ["root"]},
    {"name": "lab", "parent": "physics", "users": ["root", {"name": "daemon", "qos": ["high"], "default_qos": "high"}]},
    {"name": "team", "parent": "lab", "users": ["root"]},
    {"name": "arts", "qos": ["normal", "high"], "users": ["root"]},
]
QOS = [{"name": "normal", "priority": 7}, {"name": "high"}]


@pytest.fixture
def start(release):
    """Starts a cluster with these settings and partitions, or restarts its controller with them."""
    with SlurmCluster(release) as cluster:

        def with_settings(settings, *partitions):
            cluster.configure(settings, {}, [NODE, *(partitions or [PARTITION])])
            if cluster.pids:
                cluster.stop_daemon("slurmctld")
                cluster.start_daemon("slurmctld")
            else:
                declare(cluster.start(["n1"]))
            return cluster

        yield with_settings


def declare(cluster, **options):
    return run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=ACCOUNTS, qos=QOS, **options)


def status(cluster, account, **options):
    budgets = run_module("slurm_budget_info", bin_dir=cluster.bin_dir, **options)["budgets"]
    return next(one for one in budgets if one["account"] == account)


def spend(cluster, account, *options):
    """Run a job on 120 CPUs, and return its CPU-minutes."""
    job = cluster.submit("-A", account, "-n120", "-t1", *options, script="sleep 5")
    cluster.wait_for_job(job, "COMPLETED")
    return 2 * seconds_of(cluster, job)[0]


def default_qos(cluster, account):
    return cluster.run("squeue", "-h", "-j", cluster.submit("-A", account, "-t1", "--hold"), "-o", "%q").strip()


def reason(cluster, job):
    return cluster.run("squeue", "-h", "-j", job, "-o", "%r").strip()


def wait_until_held(cluster, job):
    wait_until(lambda: reason(cluster, job) == "QOSGrpCPUMinutesLimit", lambda: reason(cluster, job))


@pytest.mark.ci_on_newest_only
def test_grant_holds_a_job_after_several_half_lives_while_fair_share_decays(start):
    cluster = start(DECAYING)
    budget(cluster, "physics", 125, **DATES)
    spent = spend(cluster, "lab")
    # This job needs 120 of the 125 dollars, so it would fit once the usage had halved twice.
    job = cluster.submit("-A", "physics", "-n120", "-t1")

    wait_until(lambda: counter(cluster, "physics") <= spent // 8, "three half-lives", timeout=400)

    wait_until_held(cluster, job)
    found = status(cluster, "physics", rates=CPU_RATES)
    assert (Decimal(found["spent"]), found["enforced"], found["until"]) == (spent, True, DATES["until"])
    assert budget(cluster, "physics", "+50")["amount"] == "175.00"
    cluster.wait_for_job(job, "RUNNING")


def test_grant_counts_from_its_first_day_and_leaves_no_other_qos(start):
    cluster = start({**DECAYING, "PriorityDecayHalfLife": "7-0"})
    spent = spend(cluster, "lab")
    waiting = [
        cluster.submit("-A", "physics", "--qos=high", "-t1", "--begin=now+1day", *more)
        for more in ([], ["--array=1-5%2"])
    ]

    first = budget(cluster, "physics", 1000, **DATES)

    assert (Decimal(first["spent"]), first["qos"]) == (spent, "grant-lab-physics")
    assert set(cluster.run("squeue", "-h", "-o", "%q").split()) == {"grant-lab-physics"}
    assert cluster.run("sacctmgr", "-nP", "show", "qos", "grant-lab-physics", "format=Priority,Flags") == "7|NoDecay\n"
    evasion = cluster.attempt("sbatch", "-A", "lab", "-t1", "--qos=high", "--wrap=true", user="daemon")
    assert "Invalid qos" in evasion.stderr
    own = cluster.submit("-A", "lab", "-t1", "--hold", "-o", "/dev/null", user="daemon")
    assert cluster.run("squeue", "-h", "-j", own, "-o", "%q") == "grant-lab-physics\n"
    assert [default_qos(cluster, account) for account in ("physics", "lab", "team")] == ["grant-lab-physics"] * 3
    assert "Invalid qos" in cluster.attempt("sbatch", "-A", "team", "-t1", "--qos=normal", "--wrap=true").stderr
    assert not declare(cluster, purge=True)["changed"]
    assert not budget(cluster, "physics", 1000)["changed"]
    assert "cannot be combined" in budget(cluster, "lab", 5, succeeds=False, until=DATES["until"])["msg"]

    cluster.run("sacctmgr", "-i", "modify", "user", "daemon", "set", "qos+=high")
    modify(cluster, "physics", "Description=Replaced")
    assert "avoid the grant" in status(cluster, "physics")["problems"][0]
    assert Decimal(budget(cluster, "physics", 1000)["spent"]) == spent
    assert status(cluster, "physics")["enforced"]

    cluster.run("sacctmgr", "-i", "modify", "account", "team", "set", "parent=arts")
    budget(cluster, "physics", 1000)
    assert default_qos(cluster, "team") == "normal"

    budget(cluster, "physics", None, state="absent")
    assert default_qos(cluster, "lab") == "normal"
    assert cluster.run("squeue", "-h", "-j", waiting[0], "-o", "%q") == "normal\n"
    assert cluster.attempt("sbatch", "-A", "physics", "-t1", "--qos=high", "--hold", "--wrap=true").returncode == 0


@on_one_release
def test_grant_holds_every_job_outside_its_dates(start, tmp_path):
    cluster = start(DECAYING)
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars()}}, slurm_rates=CPU_RATES)
    command = ("hpcops.cluster.budget", inventory, "-e", "budget_account=arts")

    play(*command, "-e", f"budget_amount=500 budget_from={TODAY + timedelta(days=2)}")
    job = cluster.submit("-A", "arts", "-t1")
    wait_until_held(cluster, job)
    assert not budget(cluster, "arts", 500, padding=0.9)["changed"]

    play(*command, "-e", f"budget_amount=500 budget_from={TODAY}")
    cluster.wait_for_job(job, "RUNNING")
    assert "arts has a budget of 1000.00 USD" in play(*command, "-e", "budget_amount=+500").text
    assert "belongs to no variable" in play(*command, "-e", "budget_amount=5 000", succeeds=False).text

    ended = budget(cluster, "arts", 1000, **{**DATES, "until": str(TODAY - timedelta(days=1))})
    wait_until_held(cluster, cluster.submit("-A", "arts", "-t1"))
    assert (ended["active"], cluster.job_state(job)) == (False, "RUNNING")


def test_reset_of_usage_wipes_a_grant_so_it_is_refused_and_made_up_for(start):
    settings = {**ENFORCING, "PriorityUsageResetPeriod": "YEARLY"}
    cluster = start(settings)
    assert "also wipes a grant's usage" in budget(cluster, "arts", 1000, succeeds=False, **DATES)["msg"]
    budget(cluster, "arts", 1000, allow=["decay"], **DATES)
    spent = spend(cluster, "arts")

    cluster.stop_daemon("slurmctld")
    long_ago = struct.pack(">qq", int(time.time()), int(time.time()) - 800 * 86400)
    cluster.run("python3", "-c", f"open('/var/lib/slurm/slurmctld/priority_last_decay_ran', 'wb').write({long_ago!r})")
    cluster.start_daemon("slurmctld")

    wait_until(lambda: status(cluster, "arts")["limit"]["used_minutes"] == 0, "the reset")
    assert Decimal(status(cluster, "arts")["spent"]) == spent
    assert budget(cluster, "arts", 1000, allow=["decay"])["limit"]["minutes"] == 1000 - spent


def test_budget_follows_memory_and_factors_or_names_the_price(start):
    rates = {
        "cpu_hour": 60,
        "memory_gb_hour": 600,
        "qos": {"high": {"factor": 0.5}},
        "accounts": {"arts": {"factor": 3}},
    }
    cluster = start(ENFORCING, f'{PARTITION} TRESBillingWeights="CPU=600,Mem=6000G"')
    options = {"rates": rates, "unit": "0.1"}
    assert 'the factor 0.5 of the QOS "high"' in budget(cluster, "arts", 9000, succeeds=False, **options)["msg"]
    cluster.run("sacctmgr", "-i", "modify", "qos", "high", "set", "UsageFactor=0.5")
    free = {"rates": {**rates, "free_states": ["NODE_FAIL"]}, "unit": "0.1"}
    assert "cannot enforce free_states (NODE_FAIL)" in budget(cluster, "arts", 9000, succeeds=False, **free)["msg"]
    budget(cluster, "arts", 9000, **options)

    seconds = spend(cluster, "arts", "--qos=high", "--mem=12G") // 2

    # 120 CPUs and 12 GiB cost 4 dollars a second, times 0.5 and 3.
    found = status(cluster, "arts", rates=rates)
    assert (Decimal(found["spent"]), found["problems"]) == (pytest.approx(6 * seconds, abs=0.01), [])
    bill = run_module("slurm_usage_info", bin_dir=cluster.bin_dir, since="now-1hour", rates=rates)
    assert Decimal(bill["totals"]["charge"]) == 6 * seconds

    own = budget(cluster, "physics", 500, rates={"billing_hour": "0.5"})
    assert (own["limit"]["tres"], own["limit"]["minutes"], own["weights"]) == ("billing", 60000, {})


def test_spending_agrees_with_the_bill_whether_the_counter_is_too_low_or_too_high(start):
    rates, weighted = {"cpu_hour": 60, "memory_gb_hour": "0.1"}, f'{PARTITION} TRESBillingWeights="CPU=600,Mem=1G"'
    cluster, options = start(ENFORCING, weighted), {"rates": rates, "unit": "0.1"}
    for account in ("arts", "physics"):
        budget(cluster, account, 900, **options)
    cluster.run("scontrol", "create", "PartitionName=cheap", "Nodes=ALL", "MaxTime=60", "TRESBillingWeights=CPU=1")
    cluster.run("sacctmgr", "-i", "modify", "qos", "high", "set", "UsageFactor=3")
    assert "TRESBillingWeights of cheap are not" in status(cluster, "arts")["problems"][0]

    low, high = spend(cluster, "arts", "-pcheap", "--mem=1"), spend(cluster, "physics", "--qos=high", "--mem=1")
    cluster.run("scontrol", "delete", "PartitionName=cheap")

    for account, cost, words in (("arts", low, "is missing"), ("physics", high, "more than the bill")):
        found = status(cluster, account, rates=rates)
        assert (float(found["spent"]), words in found["problems"][0]) == (pytest.approx(cost, abs=0.01), True)
        assert float(budget(cluster, account, 900, **options)["remaining"]) == pytest.approx(900 - cost, abs=0.01)
        assert status(cluster, account, rates=rates)["enforced"]


@on_one_release
def test_overtime_is_not_enforced_and_usage_before_the_weights_is_charged(start):
    cluster = start(ENFORCING)
    spent = spend(cluster, "arts", "--mem=1")
    rates, weighted = {"cpu_hour": 60, "memory_gb_hour": "0.1"}, f'{PARTITION} TRESBillingWeights="CPU=600,Mem=1G"'
    start({**ENFORCING, "OverTimeLimit": "UNLIMITED"}, weighted)
    assert "OverTimeLimit lets jobs in all" in budget(cluster, "arts", 900, rates, unit="0.1", succeeds=False)["msg"]

    start(ENFORCING, f"{weighted} OverTimeLimit=10")

    assert float(budget(cluster, "arts", 900, rates, unit="0.1")["spent"]) == pytest.approx(spent, abs=0.01)
    assert "OverTimeLimit lets jobs in all" in status(cluster, "arts")["problems"][0]
