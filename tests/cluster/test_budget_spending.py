"""What a budget has spent, on real Slurm, while accounts, counters and prices are changed around it."""

import re
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.test_budgets import ENFORCING, budget, counter, end, info, stored
from tests.support.run import run_module

NODE = "NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=16 RealMemory=16000"
NODES = {"g1": "gpu:a100:2,shard:a100:6", "g2": "gpu:h100:2,shard:h100:16", "g3": "gpu:a100:2,mps:200"}
GRES_CONF = """\
NodeName=g1,g3 Name=gpu Type=a100 File=/dev/nvidia[0-1]
NodeName=g2 Name=gpu Type=h100 File=/dev/nvidia[0-1]
NodeName=g1 Name=shard Type=a100 Count=6
NodeName=g2 Name=shard Type=h100 Count=16
NodeName=g3 Name=mps Count=200
"""
TRES = ",".join(f"gres/{name}{kind}" for name in ("gpu", "shard", "mps") for kind in ("", ":a100", ":h100"))
RATES = {"cpu_hour": 36, "gpu_types": {"a100": 2000, "h100": 4000}}
GPUS = "GRES/gpu=400000000,GRES/gpu:a100=-200000000"
# A hundredth of an A100, a third of an A100 rounded up, and an eighth of an H100.
SHARES = "GRES/mps=2000000,GRES/shard=66666667,GRES/shard:h100=-16666667"


def configure(cluster, weights):
    lines = [f"NodeName={name} {NODE} Port=1700{name[1]} Gres={gres}" for name, gres in NODES.items()]
    lines.append(f'PartitionName=all Nodes=ALL Default=YES MaxTime=60 TRESBillingWeights="{weights}"')
    cluster.configure({**ENFORCING, "GresTypes": "gpu,shard,mps", "AccountingStorageTRES": TRES}, {}, lines)
    (cluster.etc / "gres.conf").write_text(GRES_CONF)


def reweigh(cluster, weights):
    cluster.stop_daemon("slurmctld")
    configure(cluster, weights)
    cluster.start_daemon("slurmctld")


@pytest.fixture(scope="module")
def cluster(release):
    """Each test has accounts of its own."""
    with SlurmCluster(release) as slurm:
        configure(slurm, f"CPU=3600000,{GPUS},{SHARES}")
        slurm.start(list(NODES))
        names = ("dept", "other", "hourly", "shares", "dated")
        accounts = [{"name": name, "users": ["root"]} for name in names]
        accounts.append({"name": "lab", "parent": "dept", "users": ["root"]})
        run_module("slurm_accounts", bin_dir=slurm.bin_dir, accounts=accounts)
        yield slurm


def modify(cluster, account, *settings):
    cluster.run("sacctmgr", "-i", "modify", "account", account, "set", *settings)


def seconds_of(cluster, *jobs):
    """Return the elapsed seconds of each job, once the end times are in the database and in the past."""
    asked = ("sacct", "-nXP", "-j", ",".join(jobs), "-o", "End,ElapsedRaw")
    wait_until(lambda: [line[:2] for line in cluster.run(*asked).split()] == ["20"] * len(jobs), "the jobs' records")
    time.sleep(1)
    return [int(line.partition("|")[2]) for line in cluster.run(*asked).split()]


def spend(cluster, account):
    """The CPU-seconds of a job that takes at least four CPU-minutes."""
    job = cluster.submit("-A", account, "-N", "3", "-n", "96", "-t", "1", script="sleep 3")
    cluster.wait_for_job(job, "COMPLETED")
    return job, 96 * seconds_of(cluster, job)[0]


def backdate(cluster, account, days, more=""):
    """Make the budget look as if it had been set that many days ago."""
    text = cluster.run("sacctmgr", "-nP", "show", "account", account, "format=Descr").strip()
    text = re.sub("since=[0-9]+", f"since={int(time.time()) - days * 86400}", text)
    modify(cluster, account, f"Description={text[:-1]}{more}]")


def figures(result):
    return Decimal(result["spent"]), Decimal(result["remaining"])


def test_spending_stays_with_its_budget(cluster):
    for account in ("dept", "other"):
        budget(cluster, account, 200)
    used = spend(cluster, "lab")[1] // 60
    right = (used, 200 - used)

    modify(cluster, "dept", "Description=Physics")
    assert figures(info(cluster, "dept")) == right
    purged = run_module("slurm_accounts", bin_dir=cluster.bin_dir, accounts=["other"], purge=True, check_mode=True)
    assert 'The account "dept" stays: it has a budget, which must be removed first.' in purged["kept"]

    modify(cluster, "lab", "Parent=other")
    wait_until(lambda: counter(cluster, "other") == used, "the move")
    left, joined = info(cluster, "dept"), info(cluster, "other")
    assert (figures(left), figures(joined)) == (right, (0, 200))
    assert f'"lab" was moved away from it, with {used}.00 USD' in left["problems"][0]
    assert '"lab" was moved under it' in joined["problems"][0]
    assert [figures(budget(cluster, account, 200)) for account in ("dept", "other")] == [right, (0, 200)]
    assert (stored(cluster, "dept"), stored(cluster, "other")) == (f"cpu={200 - used}|", f"cpu={200 + used}|")
    assert cluster.run("sacctmgr", "-nP", "show", "account", "dept", "format=Descr").startswith("physics [budget v2 ")

    # Creating a sub-account does not count as a move.
    cluster.run("sacctmgr", "-i", "add", "account", "new", "parent=dept")
    cluster.run("sacctmgr", "-i", "add", "user", "root", "account=new")
    wait_until(
        lambda: "UserName=root" in cluster.run("scontrol", "show", "assoc_mgr", "flags=assoc", "accounts=new"), "it"
    )
    used += spend(cluster, "new")[1] // 60
    seen = info(cluster, "dept")
    assert (figures(seen), seen["problems"]) == ((used, 200 - used), [])

    modify(cluster, "new", "RawUsage=0")
    wait_until(lambda: counter(cluster, "dept") == 0, "the wipe")
    seen = info(cluster, "dept")
    assert figures(seen) == (used, 200 - used)
    assert "RawUsage was set to 0" in seen["problems"][0]
    assert figures(budget(cluster, "dept", 200)) == (used, 200 - used)
    assert stored(cluster, "dept") == f"cpu={200 - used}|"
    assert not budget(cluster, "dept", 200)["changed"]

    # A limit that the site set itself is not a budget, even if it equals the limit of a removed budget.
    budget(cluster, "dept", None, state="absent")
    modify(cluster, "dept", f"GrpTRESMins=cpu={200 - used}")
    assert [each["account"] for each in run_module("slurm_budget_info", bin_dir=cluster.bin_dir)["budgets"]] == [
        "other"
    ]


def test_older_budget_is_checked_against_the_hourly_sums(cluster):
    budget(cluster, "hourly", 20_000)
    job, _ = spend(cluster, "hourly")
    # As if its 96 CPUs had run for an hour three days ago.
    start = int(time.time()) - 3 * 86400
    times = f"time_submit={start}, time_eligible={start}, time_start={start}, time_end={start + 3600}"
    cluster.edit_job_records(f"UPDATE lab_job_table SET {times} WHERE id_job={job}")
    cluster.sql(f"UPDATE lab_event_table SET time_start={start - 86400} WHERE node_name='' ORDER BY time_start LIMIT 1")
    cluster.run("sacctmgr", "-i", "rollup", date.today() - timedelta(4), date.today() - timedelta(1))
    backdate(cluster, "hourly", 5)
    modify(cluster, "hourly", "RawUsage=0")
    assert figures(info(cluster, "hourly")) == (5760, 14_240)

    cluster.sql(f"DELETE FROM lab_job_table WHERE id_job={job}")
    assert "may have spent up to 5760.00 USD more" in info(cluster, "hourly")["notes"][0]


def test_new_cpu_price_counts_from_its_date(cluster):
    budget(cluster, "dated", 200)
    backdate(cluster, "dated", 2, f" until={int(time.mktime(date.today().timetuple()))}")
    _, seconds = spend(cluster, "dated")
    assert f"Prices changed on {date.today()}" in info(cluster, "dated")["problems"][0]
    rates = {"cpu_hour": 60, "changes": [{"from": str(date.today()), "cpu_hour": 120}]}
    # The counter's whole minutes at the old price, and the difference for each second.
    assert abs(figures(budget(cluster, "dated", 200, rates))[0] - seconds // 60 - Decimal(seconds) / 60) < 0.001
    assert not budget(cluster, "dated", 200, rates)["changed"]
    assert info(cluster, "dated")["problems"] == []


def test_shares_cost_their_part_of_a_gpu_and_running_jobs_take_a_new_price(cluster):
    # Room for an hour of the first three jobs, at 1369.33, 1036 and 1036, and not for a fourth.
    assert budget(cluster, "shares", 4000, RATES)["weights"] == {"all": f"CPU=3600000,{GPUS},{SHARES}"}
    backdate(cluster, "shares", 2)
    asks = (("g1", "shard:2"), ("g2", "shard:2"), ("g3", "mps:50"), ("g1", "shard:2"))
    jobs = []
    for node, gres in asks:
        jobs.append(cluster.submit("-A", "shares", "-t", "60", "-w", node, f"--gres={gres}"))
        state = "RUNNING None" if len(jobs) < 4 else "PENDING AssocGrpBillingMinutes"
        wait_until(lambda: cluster.run("squeue", "-h", "-j", jobs[-1], "-o", "%T %r").strip() == state, state)  # noqa: B023
    cluster.run("scancel", jobs.pop())

    rates = {**RATES, "changes": [{"from": str(date.today()), "cpu_hour": 72}]}
    assert "do not match the prices" in budget(cluster, "shares", 4000, rates, succeeds=False)["msg"]
    reweigh(cluster, f"CPU=7200000,{GPUS},{SHARES}")
    assert budget(cluster, "shares", 4000, rates)["changed"]
    assert not budget(cluster, "shares", 4000, rates)["changed"]
    assert "when the weights changed, at the old prices" in info(cluster, "shares")["problems"][0]
    end(cluster, *jobs)
    hourly = (72 + Decimal(4000) / 3, 72 + 1000, 72 + 1000)
    cost = sum(
        price * Decimal(seconds) / 3600 for price, seconds in zip(hourly, seconds_of(cluster, *jobs), strict=True)
    )
    assert abs(figures(budget(cluster, "shares", 4000, rates))[0] - cost) < 0.001
    assert info(cluster, "shares")["problems"] == []

    reweigh(cluster, f"CPU=7200000,{GPUS}")
    assert "Shards or MPS in all cost nothing" in info(cluster, "shares")["problems"][-1]
