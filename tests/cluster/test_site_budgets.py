"""site.yml on a busy cluster with a budget. Jobs, a drain, a reservation and what is spent must outlive every run."""

import datetime
import json
import re

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.running import FOR_BUDGETS
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.price_list import AWS_ENV, price_list, row
from tests.support.run import play

SECRET = "hunter2hunter2"
PHYSICS = {"name": "physics", "users": ["admin"]}
# Prices that differ by partition are counted in billing units.
RATES = {"currency": "USD", "cpu_hour": 0.05, "partitions": {"closed": {"cpu_hour": 0.07}}}


def with_budget(budget, **keys):
    return [{**PHYSICS, "budget": budget, **keys}]


def spent(site):
    """Billing minutes, by sshare."""
    shown = site.slurm("sshare", "-nP", "-A", "physics", "-o", "GrpTRESRaw").splitlines()[0]
    return int(re.search(r"billing=(\d+)", shown).group(1))


def weights(site):
    return re.findall(r"TRESBillingWeights=(\S+)", site.slurm("scontrol", "show", "partitions"))


def limit(site):
    return site.slurm("sacctmgr", "-nP", "show", "assoc", "account=physics", "user=", "format=GrpTRESMins")


def work(site):
    return (
        [site.job_state(job) for job in (site.job, site.waiting)],
        site.slurm("sinfo", "-h", "-n", "n2", "-p", "main", "-o", "%E"),
        site.slurm("sinfo", "-h", "-p", "closed", "-o", "%a"),
        re.findall(r"ReservationName=(\S+)|Nodes=(\S+)", site.slurm("scontrol", "show", "reservations")),
    )


def written(site):
    """All that a run could have changed."""
    files = {
        (host, path.name): path.read_bytes()
        for host in ("ctl1", "n1")
        for path in site.file(host).parent.glob("*")
        if path.is_file()
    }
    return (
        files,
        site.slurm("mariadb", "-N", "slurm_acct_db", "-e", "SELECT COUNT(*) FROM txn_table"),
        site.pid("ctl1", "slurmctld"),
        site.slurm("scontrol", "show", "config").partition("\n")[2],
    )


def refused(site, *options, **changes):
    """What a run says that fails with nothing written, and fails alike in check mode."""
    before = written(site)
    runs = [site.run(*mode, *options, succeeds=False, **changes) for mode in (["--check"], [])]
    assert written(site) == before
    checked, real = (
        re.findall(r"Nothing was changed\..*?slurm_budget_allow\): [a-z, ]+", run.text)[-1] for run in runs
    )
    assert checked == real
    return real


@pytest.fixture
def site(running_site):
    site = running_site
    booking = ("Reservation=talk", "StartTime=now+1days", "Duration=60", "Users=root", "Nodes=n3")
    site.slurm("scontrol", "create", "reservation", *booking)
    before = work(site)
    assert before == (["RUNNING", "PENDING"], "bad fan", "down", [("talk", ""), ("", "n3")])
    site.change(
        slurm_enforce_limits=True,
        slurm_config={"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE", "JobCompPass": SECRET},
        slurm_partitions=FOR_BUDGETS,
        slurm_rates=RATES,
        slurm_accounts=with_budget("$5,000.00"),
    )
    site.run()
    assert (weights(site), limit(site)) == (["CPU=5000", "CPU=7000"], "billing=27000000000")
    site.wait_for_job(site.submit("-A", "physics", "-w", "n3", "-t", "1", script="sleep 2", user="admin"), "COMPLETED")
    wait_until(lambda: spent(site) > 0, "the usage to be counted")
    used = spent(site)
    yield site
    assert work(site) == before
    assert spent(site) >= used


@on_one_release
def test_settings_that_undo_a_budget_are_refused_before_they_go_live(site):
    text = refused(
        site,
        slurm_enforce_limits=False,
        slurm_config={"PriorityUsageResetPeriod": "NOW"},
        slurm_budget_weights=False,
        # An account would be written before slurm.conf is.
        slurm_accounts=[*with_budget(5000), {"name": "new"}],
    )
    assert "Slurm enforces no limits" in text
    assert "Usage is wiped whenever slurmctld starts" in text
    assert "(none) do not match the prices" in text
    assert text.endswith("enforcement, decay, weights")

    site.slurm("sacctmgr", "-i", "add", "account", ",".join(f"stray{number:02}" for number in range(25)))
    for mode in (["--check"], []):
        played = site.run(*mode, "-vvv")
        assert played.changed == 0
        assert "stray19" in played.text
        assert "And 5 more. The module slurm_accounts" in played.text
        # At this verbosity, each module's whole answer is printed.
        assert "steps:Checked" in played.output
        assert SECRET not in played.output


@on_one_release
def test_weights_stay_while_a_budget_is_in_the_database(site):
    site.change(slurm_accounts=[PHYSICS])
    text = refused(site)
    assert (
        'The budget of physics: Partition "main" would have no TRESBillingWeights in place of CPU=5000'
        in text.replace('\\"', '"')
    )
    assert "slurm_budget_weights: true" in text
    assert "budget: absent" in text

    # The first way out. The budget is now budget.yml's, and the prices may still change.
    site.change(slurm_budget_weights=True, slurm_rates={"cpu_hour": 0.06})
    play("playbooks/budget.yml", site.inventory(slurm_rates=RATES), "-e", "budget_account=physics budget_amount=10")
    assert "not in the inventory: physics" in site.run().text
    assert (weights(site), limit(site)) == (["CPU=6000", "CPU=7000"], "billing=54000000")

    # The second.
    ending = {"slurm_budget_weights": False, "slurm_accounts": with_budget("absent")}
    assert "+physics: no budget" in site.run("--check", "--diff", **ending).output
    site.run(**ending)
    assert (weights(site), limit(site)) == ([], "")


@on_one_release
@pytest.mark.keeps_state
def test_prices_of_a_fleet_are_looked_up_before_the_first_write(running_site):
    site = running_site
    fleet = {"q": {"big": {"Instances": [{"InstanceType": "m5.xlarge"}]}}}
    (site.hosts.root("ctl1") / "tmp/fleet.json").write_text(json.dumps(fleet))
    before = written(site)
    with price_list([row("m5.xlarge", "0.192", 4)]) as aws:
        inventory = site.inventory(
            slurm_nodes=[{"name": "q-dy-big-1", "CPUs": 4, "RealMemory": 1000, "State": "FUTURE"}],
            slurm_accounts=with_budget(100),
            slurm_budget_fleet_config="/tmp/fleet.json",
            slurm_budget_region="eu-west-1",
            slurm_budget_endpoint_url=aws.url,
        )
        played = play("site.yml", inventory, env=AWS_ENV, succeeds=False)
        allowed = {"slurm_budget_allow": ["enforcement", "decay", "weights"]}
        checked = play("site.yml", inventory, "--check", "--diff", variables=allowed, env=AWS_ENV)
    # 0.192 an hour for four CPUs.
    assert "CPU=4800" in played.text
    assert "+physics: 100.00 USD x 0.9" in checked.output
    assert written(site) == before


@on_one_release
def test_stopped_slurmdbd_is_started_and_asked_before_slurm_conf_is_written(running_site):
    site = running_site
    site.slurm("sacctmgr", "-i", "add", "qos", "free", "UsageFactor=0")
    site.slurm("systemctl", "stop", "slurmdbd")
    before = site.file("ctl1").read_text()
    # The cluster's name may stand in slurm_config alone.
    del site.variables["slurm_cluster_name"]
    site.change(slurm_config={"ClusterName": "lab", "KillWait": 61}, slurm_rates=RATES)
    site.change(slurm_accounts=with_budget(1, qos=["+free"]), slurm_budget_allow=["enforcement", "decay"])
    site.change(slurm_enforce_limits=False)
    assert "UsageFactor of 0 makes them free" in site.run(succeeds=False).text
    assert (site.file("ctl1").read_text(), site.slurm("sacctmgr", "-nP", "show", "account", "physics")) == (before, "")
    site.run(slurm_qos=[{"name": "free", "usage_factor": 1}])
    assert limit(site) == "billing=5400000"


@on_one_release
def test_hosts_without_slurm_are_judged_by_the_inventory(release):
    with Hosts(release, ["ctl1"]) as hosts:
        site = Site(hosts, {f"slurm_{role}": ["ctl1"] for role in ("controller", "database", "compute")})
        site.change(slurm_rates=RATES, slurm_accounts=with_budget(5000), slurm_budget_allow=["decay"])
        site.change(slurm_partitions=FOR_BUDGETS[:2])
        assert 'Write 5000 or "5.0000"' in site.run(succeeds=False, slurm_accounts=with_budget("5,000")).text
        assert hosts.attempt("ctl1", "id", "slurm").returncode
        assert "Slurm enforces no limits" in site.run("--check", succeeds=False).text
        shown = site.run("--check", "--diff", slurm_enforce_limits=True).output
        assert "+physics: 5000.00 USD x 0.9, GrpTRESMins=billing=27000000000" in shown


@on_one_release
def test_inventory_sets_a_grant_while_usage_decays_and_takes_it_away(running_site):
    site, today = running_site, datetime.date.today()
    grant = {"amount": 5000, "from": today - datetime.timedelta(days=2), "until": today + datetime.timedelta(days=9)}
    accounts = [*with_budget(grant, cost_centre="0471"), {"name": "team", "parent": "physics", "users": ["admin"]}]
    site.change(slurm_enforce_limits=True, slurm_partitions=FOR_BUDGETS, slurm_rates=RATES, slurm_accounts=accounts)

    def qos_of_a_new_job():
        return site.slurm("squeue", "-h", "-o", "%q", "-j", site.submit("-A", "team", "-t1", "--hold", user="admin"))

    assert site.run("--check").changed
    site.run()

    assert re.search(r"PriorityDecayHalfLife += 7-00:00:00", site.slurm("scontrol", "show", "config"))
    shown = site.slurm("sacctmgr", "-nP", "show", "qos", qos_of_a_new_job(), "format=Flags,GrpTRESMins")
    assert shown == "NoDecay|billing=27000000000"
    assert site.run().changed == 0

    site.run(slurm_accounts=[*with_budget("absent"), accounts[1]], slurm_budget_weights=True)
    assert (qos_of_a_new_job(), site.job_state(site.job)) == ("normal", "RUNNING")
