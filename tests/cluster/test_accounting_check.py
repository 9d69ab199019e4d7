"""The check before site.yml's first write, on real Slurm: it must predict what applying the accounts then does."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.steps import Configuration, check_accounts
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from ansible_collections.hpcops.cluster.plugins.plugin_utils._accounting.check import accounting_lines, checked_tasks
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.test_budgets import ENFORCING, GPU_RATES, UNWEIGHTED, WEIGHTED, budget, counter, writes
from tests.support.run import run_module, run_step

CPU_RATES = {"cpu_hour": 60}


@pytest.fixture
def cluster(release):
    with SlurmCluster(release) as slurm:
        slurm.configure(ENFORCING, lines=[WEIGHTED])
        slurm.start()
        run_module("slurm_accounts", bin_dir=slurm.bin_dir, accounts=[{"name": "paid", "users": ["root"]}])
        yield slurm


def check(cluster, settings=None, lines=(WEIGHTED,), accounting=True, pending=True, **variables):
    """The module's result, or its refusal, for the cluster's slurm.conf with these changes."""
    path = cluster.etc / "slurm.conf"
    current = path.read_text()
    cluster.configure({**(ENFORCING if accounting else {}), **(settings or {})}, lines=lines, accounting=accounting)
    planned = path.read_text()
    path.write_text(current)
    # The module runs outside the sandbox, and Slurm's commands inside. Both can see this path, which is under /tmp.
    folder = cluster.work / "etc"
    folder.mkdir(exist_ok=True)
    (folder / "slurm.conf").write_text(current)
    host = HostOptions("head", [], str(folder), str(cluster.bin_dir), 60)
    conf = Configuration(accounting_lines(planned), cluster.release, pending)
    result = run_step("_accounts_step", check_accounts, host, conf, checked_tasks(variables), None, True, succeeds=None)
    return result["msg"] if result.get("failed") else {**result, **result["value"]._asdict()}


def spend(cluster):
    cluster.wait_for_job(cluster.submit("-A", "paid", "-n", "32", "-t", "1", script="sleep 4"), "COMPLETED")
    wait_until(lambda: counter(cluster, "paid") >= 2, "the usage to be counted")


def test_refusals_and_changes_are_those_of_applying_the_accounts(cluster):
    run_module("slurm_accounts", bin_dir=cluster.bin_dir, qos=[{"name": "free", "usage_factor": 0}])
    before = writes(cluster)
    for accounts in (
        [{"name": "a", "parent": "pain"}],
        [{"name": "a", "qos": ["fre"]}],
        [{"name": "a", "default_qos": "free"}],
        [{"name": "a", "coordinators": ["zed"]}],
        [{"name": "a", "grp_tres": {"license/x": 1}}],
    ):
        late = run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=accounts, succeeds=False)["msg"]
        assert check(cluster, slurm_accounts=accounts) == f"Nothing was changed. {late}"
    tracked = {"AccountingStorageTRES": "gres/gpu,gres/gpu:a100,license/x"}
    assert check(cluster, tracked, slurm_accounts=accounts)["changed"]

    # A budget is checked against the accounts and QOS that the same run creates.
    accounts = [{"name": "a", "parent": "paid", "qos": ["+free"]}]
    site = {"slurm_accounts": accounts, "slurm_rates": CPU_RATES, "slurm_budgets": [{"account": "paid", "amount": 9}]}
    assert "UsageFactor of 0" in check(cluster, **site)
    assert 'no account "b"' in check(cluster, **{**site, "slurm_budgets": [{"account": "b", "amount": 9}]})
    qos = [{"name": "free", "usage_factor": 1}]
    foreseen = check(cluster, **site, slurm_qos=qos)["diff"]
    assert writes(cluster) == before
    applied = run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=accounts, qos=qos, diff=True)
    assert foreseen == [applied["diff"], budget(cluster, "paid", 9, padding=0.9, diff=True)["diff"]]
    assert not check(cluster, **site, slurm_qos=qos)["changed"]


def test_budget_that_only_the_module_set_is_guarded_whichever_daemon_is_stopped(cluster):
    assert check(cluster, lines=[UNWEIGHTED])["undeclared_budgets"] == []
    spend(cluster)
    budget(cluster, "paid", "0.001", GPU_RATES)
    unsafe, monthly = {"AccountingStorageEnforce": "limits,qos"}, {"PriorityUsageResetPeriod": "MONTHLY"}
    for stopped in (None, "slurmctld", "slurmdbd"):
        if stopped:
            cluster.stop_daemon(stopped)
        assert check(cluster, {"KillWait": 61})["awaits_database"] == (stopped == "slurmdbd")
        assert check(cluster, lines=[UNWEIGHTED]).endswith(": weights.")
        assert check(cluster, unsafe).endswith(": overspent.")
        assert check(cluster, monthly).endswith(": decay.")
        assert "Slurm enforces no limits" in check(cluster, accounting=False)
        assert not check(cluster, monthly, slurm_budget_allow="decay")["changed"]
    assert "Check that slurmdbd runs" in check(cluster, monthly)
    # The run that starts slurmdbd again must pass, whatever names it relies on.
    unknown = [{"name": "a", "parent": "paid", "budget": 1}]
    assert check(cluster, pending=False, slurm_accounts=unknown, slurm_rates=GPU_RATES)["awaits_database"]
