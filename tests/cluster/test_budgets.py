"""Budgets on real Slurm: jobs are held and released, and every refusal matches real Slurm behaviour."""

import struct
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import play, run_module, write_inventory

ENFORCING = {
    "AccountingStorageEnforce": "associations,limits,qos,safe",
    "PriorityType": "priority/multifactor",
    "PriorityDecayHalfLife": 0,
    "PriorityUsageResetPeriod": "NONE",
}
WEIGHTS = "CPU=5000,GRES/gpu=400000,GRES/gpu:a100=-200000"
UNWEIGHTED = "PartitionName=all Nodes=ALL Default=YES MaxTime=7-00:00:00"
WEIGHTED = f'{UNWEIGHTED} TRESBillingWeights="{WEIGHTS}"'
# A dollar for a CPU-minute.
CPU_RATES = {"currency": "USD", "cpu_hour": 60}
GPU_RATES = {"currency": "USD", "cpu_hour": 0.05, "gpu_types": {"a100": 2, "h100": 4}}
ACCOUNTS = ("cpu", "gpu", "used", "limits", "guards")


@pytest.fixture
def cluster(release):
    """A new cluster for each test, because Slurm's recorded usage cannot be fully erased."""
    with SlurmCluster(release) as slurm:
        slurm.configure(ENFORCING, lines=[WEIGHTED])
        slurm.start()
        accounts = [{"name": name, "users": ["root"]} for name in ACCOUNTS]
        below = {"name": "below", "parent": "used", "users": ["root"]}
        run_module("slurm_accounts", bin_dir=slurm.bin_dir, accounts=[*accounts, below])
        yield slurm


@pytest.fixture
def restart(cluster):
    """Restarts the controller with other settings, or with the usual ones."""

    def with_settings(partition=WEIGHTED, meanwhile=lambda: None, **settings):
        cluster.stop_daemon("slurmctld")
        meanwhile()
        cluster.configure({**ENFORCING, **settings}, lines=[partition])
        cluster.start_daemon("slurmctld")

    return with_settings


def budget(cluster, account, amount, rates=CPU_RATES, **options):
    options = {"account": account, "amount": amount, "rates": rates, "padding": 1, **options}
    return run_module("slurm_budget", bin_dir=cluster.bin_dir, **options)


def info(cluster, account):
    bin_dir = cluster.wrappers(["sacct", "sacctmgr", "scontrol", "squeue", "sreport"], "nobody")
    (found,) = (
        each for each in run_module("slurm_budget_info", bin_dir=bin_dir)["budgets"] if each["account"] == account
    )
    return found


def stored(cluster, account):
    columns = "format=GrpTRESMins,MaxJobs"
    return cluster.run("sacctmgr", "-nP", "show", "assoc", f"account={account}", "user=", columns).strip()


def counter(cluster, account):
    """Return the CPU-minutes that sshare reports."""
    row = cluster.run("sshare", "-nP", "-A", account, "-o", "GrpTRESRaw").splitlines()[0]
    return int(row.split(",")[0].removeprefix("cpu="))


def writes(cluster):
    return cluster.sql("SELECT COUNT(*) FROM txn_table")


def wait_for_reason(cluster, job, reason):
    wait_until(
        lambda: cluster.run("squeue", "-h", "-j", job, "-o", "%r").strip() == reason, f"{job} to wait for {reason}"
    )


def end(cluster, *jobs):
    cluster.run("scancel", *jobs)
    wait_until(lambda: not cluster.run("squeue", "-h"), "the jobs to end")


def cost(cluster, rates, jobs):
    ended = ("sacct", "-nXP", "-j", ",".join(jobs), "-o", "End")
    wait_until(lambda: [line[:2] for line in cluster.run(*ended).split()] == ["20"] * len(jobs), "the jobs' records")
    return Decimal(run_module("slurm_usage_info", bin_dir=cluster.bin_dir, rates=rates, job_ids=jobs)["totals"]["cost"])


@pytest.fixture
def spending(cluster):
    """The job with which the account below `used` spends at least two CPU-minutes."""
    job = cluster.submit("-A", "below", "-n", "32", "-t", "1", script="sleep 4")
    cluster.wait_for_job(job, "COMPLETED")
    wait_until(lambda: counter(cluster, "used") >= 2, "the usage to be counted")
    return job


def test_cpu_budget_holds_the_job_that_does_not_fit_until_it_is_raised(cluster):
    assert budget(cluster, "cpu", "100 USD")["limit"] == {"tres": "cpu", "minutes": 100, "used_minutes": 0}
    fits = cluster.submit("-A", "cpu", "-n", "2", "-t", "40")
    cluster.wait_for_job(fits, "RUNNING")
    too_much = cluster.submit("-A", "cpu", "-n", "2", "-t", "11")
    wait_for_reason(cluster, too_much, "AssocGrpCPUMinutesLimit")
    budget(cluster, "cpu", "103 USD")
    cluster.wait_for_job(too_much, "RUNNING")
    # With `safe`, even a budget of zero kills no job.
    assert "stops all of its jobs" in budget(cluster, "cpu", 0, succeeds=False)["msg"]
    budget(cluster, "cpu", 0, allow=["zero"])
    assert stored(cluster, "cpu") == "cpu=0|"
    assert cluster.job_state(fits) == "RUNNING"
    end(cluster, fits, too_much)


def test_billing_budget_tells_two_gpu_prices_apart_and_agrees_with_the_usage_report(cluster):
    result = budget(cluster, "gpu", "6 USD", GPU_RATES)
    assert result["weights"] == {"all": WEIGHTS}
    # An hour with a CPU costs 2.05 on an A100, and 4.05 on an H100.
    cheap = cluster.submit("-A", "gpu", "--gres=gpu:a100:1", "-t", "60")
    cluster.wait_for_job(cheap, "RUNNING")
    dear = cluster.submit("-A", "gpu", "--gres=gpu:h100:1", "-t", "60")
    untyped = cluster.submit("-A", "gpu", "--gres=gpu:1", "-w", "g02", "-t", "60")
    for job in (dear, untyped):
        wait_for_reason(cluster, job, "AssocGrpBillingMinutes")
    budget(cluster, "gpu", "10.20 USD", GPU_RATES)
    for job in (dear, untyped):
        cluster.wait_for_job(job, "RUNNING")
    time.sleep(2)
    end(cluster, cheap, dear, untyped)

    billed = cost(cluster, GPU_RATES, [cheap, dear, untyped])
    assert billed > Decimal("0.005")
    assert result["rounding"] == {"relative": "0", "absolute": "0.000000166667"}
    # Both figures are given to six places.
    assert abs(Decimal(info(cluster, "gpu")["spent"]) - billed) <= Decimal("0.000001")


def test_limit_is_the_documented_one_and_leaves_the_rest_alone(cluster):
    cluster.run(
        "sacctmgr", "-i", "modify", "account", "limits", "set", "MaxJobs=5", "GrpTRESMins=node=77", "Descr=ours"
    )
    options = {"rates": {"cpu_hour": "0.0555"}, "padding": 0.9}
    before = writes(cluster)
    planned = budget(cluster, "limits", 1000, check_mode=True, diff=True, **options)
    assert planned["diff"]["after"] == "limits: 1000.00 USD x 0.9, GrpTRESMins=cpu=972972\n"
    assert writes(cluster) == before

    assert budget(cluster, "limits", 1000, **options)["changed"]
    accounts = [{"name": "limits", "description": "still ours"}]
    assert run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=accounts)["changed"]
    assert stored(cluster, "limits") == "cpu=972972,node=77|5"
    before = writes(cluster)
    assert not budget(cluster, "limits", "USD 1000.00", **options)["changed"]
    assert not run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=accounts)["changed"]
    assert writes(cluster) == before

    assert budget(cluster, "limits", None, rates=None, state="absent")["changed"]
    assert stored(cluster, "limits") == "node=77|5"
    assert cluster.run("sacctmgr", "-nP", "show", "account", "limits", "format=Descr") == "still ours\n"


def test_description_of_several_lines_is_kept_intact_with_a_budget(cluster):
    # The later lines look like sacctmgr's rows, and one like that of another account.
    text = "fusion group\npi: a. smith | room 4\n\nused|ask first\n\tgrant 12"

    def described(kind, name):
        return cluster.run("sacctmgr", "-nP", "show", kind, name, "format=Description")

    cluster.run("sacctmgr", "-i", "modify", "account", "cpu", "set", f"Description={text}")
    cluster.run("sacctmgr", "-i", "add", "qos", "byhand", f"Description={text}")
    budget(cluster, "cpu", 100)
    assert described("account", "cpu").startswith(f"{text} [budget v2 ")
    assert not budget(cluster, "cpu", 100)["changed"]
    assert info(cluster, "cpu")["amount"] == "100.00"

    exported = run_module("slurm_accounts_info", bin_dir=cluster.bin_dir)
    lists = {kind: exported[kind] for kind in ("accounts", "qos")}
    texts = {each["name"]: each["description"] for kind in lists.values() for each in kind if "description" in each}
    assert texts == {"cpu": text, "byhand": text}
    assert not run_module("slurm_accounts", bin_dir=cluster.bin_dir, purge=True, **lists)["changed"]

    # As YAML's | gives it, from a file with Windows line ends.
    typed = [{"name": name, "description": f"{text}\nNew\n".replace("\n", "\r\n")} for name in ("cpu", "new")]
    run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=typed, qos=typed[1:])
    assert info(cluster, "cpu")["amount"] == "100.00"
    budget(cluster, "cpu", None, rates=None, state="absent")
    assert {described("account", "cpu"), described("account", "new"), described("qos", "new")} == {f"{text}\nnew\n"}


def test_settings_under_which_slurm_would_not_enforce_are_refused_together(cluster, restart):
    restart(UNWEIGHTED, AccountingStorageEnforce=None, PriorityType="priority/basic", PriorityDecayHalfLife=None)
    before = writes(cluster)
    refused = budget(cluster, "guards", 1, GPU_RATES, succeeds=False)
    assert refused["settings"] == [
        "AccountingStorageEnforce=associations,limits,qos,safe",
        "PriorityType=priority/multifactor",
        "PriorityDecayHalfLife=0",
        "PriorityUsageResetPeriod=NONE",
        f'PartitionName=all TRESBillingWeights="{WEIGHTS}"',
    ]
    assert writes(cluster) == before
    budget(cluster, "guards", 1, GPU_RATES, allow=["enforcement", "priority", "decay", "weights"])
    assert not info(cluster, "guards")["enforced"]
    # As the refusal predicted, Slurm runs a job that exceeds the budget.
    job = cluster.submit("-A", "guards", "-n", "8", "-t", "7-0")
    cluster.wait_for_job(job, "RUNNING")
    end(cluster, job)


def test_qos_that_overrides_the_limit_is_refused(cluster):
    qos = [{"name": "pool", "grp_tres_mins": {"cpu": 10**6}}]
    run_module("slurm_accounts", bin_dir=cluster.bin_dir, qos=qos, accounts=[{"name": "guards", "qos": ["+pool"]}])
    assert 'the QOS "pool", whose GrpTRESMins' in budget(cluster, "guards", 9, succeeds=False)["msg"]
    budget(cluster, "guards", 9, allow=["qos"])
    job = cluster.submit("-A", "guards", "--qos=pool", "-t", "60")
    cluster.wait_for_job(job, "RUNNING")
    end(cluster, job)


def test_spent_agrees_with_the_usage_report_and_keeps_its_value_when_prices_change(cluster, spending):
    used = counter(cluster, "used")
    result = budget(cluster, "used", 100)
    assert (Decimal(result["spent"]), Decimal(result["remaining"])) == (used, 100 - used)
    assert (
        0
        <= cost(cluster, CPU_RATES, [spending]) + Decimal("0.000001") - used
        <= Decimal(result["rounding"]["absolute"])
    )

    halved = budget(cluster, "used", 100, {"cpu_hour": 30})
    assert (Decimal(halved["spent"]), Decimal(halved["remaining"])) == (used, 100 - used)
    assert stored(cluster, "used") == f"cpu={used + 2 * (100 - used)}|"
    assert (
        "in EUR unconverted" in budget(cluster, "used", 100, {"cpu_hour": 30, "currency": "EUR"}, succeeds=False)["msg"]
    )

    budget(cluster, "used", 100, GPU_RATES)
    assert stored(cluster, "used").startswith("billing=")
    assert "cpu" not in stored(cluster, "used")
    seen = info(cluster, "used")
    assert (Decimal(seen["spent"]), Decimal(seen["remaining"]), seen["enforced"]) == (used, 100 - used, True)
    budget(cluster, "used", None, state="absent")


def test_date_follows_the_last_thirty_days(cluster, spending):
    budget(cluster, "used", 20_000)
    cost(cluster, CPU_RATES, [spending])
    # As if its 32 CPUs had run for 15 hours a week ago: 28,800 CPU-minutes, or 960 a day.
    start = int(time.time()) - 7 * 86400
    times = f"time_submit={start}, time_eligible={start}, time_start={start}, time_end={start + 15 * 3600}"
    cluster.edit_job_records(f"UPDATE lab_job_table SET {times} WHERE id_job={spending}")
    cluster.sql(f"UPDATE lab_event_table SET time_start={start - 86400} WHERE node_name='' ORDER BY time_start LIMIT 1")
    cluster.run("sacctmgr", "-i", "rollup", str(date.today() - timedelta(8)), str(date.today() - timedelta(5)))
    seen = info(cluster, "used")
    assert seen["daily_spend"] == "960.00"
    assert (date.fromisoformat(seen["runs_out"]) - date.today()).days in (20, 21)


@pytest.mark.usefixtures("spending")
def test_purge_keeps_a_budget_and_what_a_removed_account_spent(cluster, restart):
    spent = budget(cluster, "used", 100)["spent"]
    accounts = [{"name": name, "users": ["root"]} for name in ACCOUNTS]
    run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=accounts, purge=True)
    assert stored(cluster, "below") == ""
    restart(AccountingStorageEnforce="associations,limits,qos")
    again = budget(cluster, "used", 100)
    assert (again["changed"], again["spent"]) == (False, spent)

    assert "Slurm kills running jobs" in str(again["warnings"])
    assert "Slurm would kill its running jobs" in budget(cluster, "used", 1, succeeds=False)["msg"]


@pytest.mark.usefixtures("spending")
def test_monthly_reset_restores_the_full_budget(cluster, restart):
    budget(cluster, "used", 100)
    budget(cluster, "used", 100, {"cpu_hour": 30})
    state = cluster.root / "var/lib/slurm/slurmctld/priority_last_decay_ran"

    def last_reset_was_long_ago():
        state.write_bytes(struct.pack(">qq", int(time.time()), int(time.time()) - 40 * 86400))

    restart(meanwhile=last_reset_was_long_ago, PriorityUsageResetPeriod="MONTHLY")
    wait_until(lambda: counter(cluster, "used") == 0, "the reset")
    seen = info(cluster, "used")
    assert (seen["spent"], seen["resets"]) == (
        "0.00",
        str((date.today().replace(day=28) + timedelta(4)).replace(day=1)),
    )
    assert "Set the budget again" in seen["problems"][0]
    assert budget(cluster, "used", 100, {"cpu_hour": 30})["remaining"] == "100.00"
    assert stored(cluster, "used") == "cpu=200|"


def test_role_and_playbook_set_a_budget_from_the_inventory(cluster, restart, tmp_path):
    variables = {
        "slurm_cluster_name": "lab",
        "slurm_enforce_limits": True,
        "slurm_config": {"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE"},
        "slurm_rates": GPU_RATES,
        "slurm_accounts": [{"name": "physics", "budget": "5000 USD", "users": ["daemon"]}],
        "ansible_become": False,
    }
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": cluster.host_vars()}}, **variables)
    playbook = tmp_path / "accounting.yml"
    playbook.write_text("- {hosts: all, gather_facts: false, roles: [hpcops.cluster.accounting]}")
    restart(UNWEIGHTED, AccountingStorageEnforce=None, PriorityDecayHalfLife="7-0")
    before = writes(cluster)
    assert "Slurm enforces no limits" in play(playbook, inventory, "--check", succeeds=False).text
    both = tmp_path / "both.yml"
    both.write_text("- {hosts: all, gather_facts: false, roles: [hpcops.cluster.slurm, hpcops.cluster.accounting]}")
    files_only = {
        "slurm_manage_packages": False,
        "slurm_manage_services": False,
        "slurm_config_dir": f"{cluster.work}/planned",
        "slurm_config": {**variables["slurm_config"], "AccountingStorageType": "accounting_storage/slurmdbd"},
        "slurm_nodes": [{"name": "g01", "CPUs": 8, "RealMemory": 16000}],
        "slurm_partitions": [{"name": "main", "Nodes": "ALL", "Default": True, "DefaultTime": "60"}],
    }
    assert "+physics: 5000.00 USD x 0.9" in play(both, inventory, "--check", "--diff", variables=files_only).output
    unweighted = {**files_only, "slurm_budget_weights": False}
    assert "do not match the prices" in play(both, inventory, "--check", variables=unweighted, succeeds=False).text
    assert writes(cluster) == before

    restart()
    first = play(playbook, inventory).text
    assert "add account physics" in first
    assert "set the budget of physics" in first
    assert stored(cluster, "physics") == "billing=27000000000|"
    assert play(playbook, inventory).changed == 0
    played = play("playbooks/budget.yml", inventory, "-e", "budget_account=physics budget_amount=10 budget_padding=")
    assert "the next site.yml puts it back" in played.text
    assert stored(cluster, "physics") == "billing=54000000|"
