"""A month's chargeback from real slurmdbd, beside the bare sacct call that it makes.

The jobs are rows written into MariaDB under Slurm 24.11: 2,000 users in 100 accounts, 4 partitions, 2 GPU types and
thousands of different allocations, waiting up to a day and running from a minute to three days. The work is the
module's whole process, with prices and grouped by account and user. The floor is the same sacct command with its output
discarded.
Memory is the peak of the module's own process; sacct holds all its jobs at once, in the floor as in the work.

The million jobs have no steps, since Slurm takes many minutes over those, and steps are turned off for them.
A smaller month has two steps for each job, and measures the default. USAGE_JOBS sets the larger size.

The store is filled with the million. Its year is that month's days copied into the other eleven, so that each month
has as many rows to add up.
"""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.history import BATCH_STEP, History
from tests.support.paths import ROOT

sys.path.append(str(ROOT / "collections"))
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.collector import Query
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.period import Period
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.sacct import sacct_argv
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.summary import Summary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.zone import Zone

JOBS = int(os.environ.get("USAGE_JOBS", 1_000_000))
MARCH = Period(*(int(datetime(2025, month, 1, tzinfo=UTC).timestamp()) for month in (3, 4)))
FLOOR = "the bare `sacct` call"
RATES = {"cpu_hour": 0.02, "gpu_types": {"a100": 1.5, "h100": 3.2}, "partitions": {"p0": {"cpu_hour": 0.01}}}
GPU_TYPES = {"AccountingStorageTRES": "gres/gpu,gres/gpu:a100,gres/gpu:h100", "GresTypes": "gpu"}  # for add_jobs
MODULE_THEN_PEAK = """
import atexit, re, runpy, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
runpy.run_module("ansible_collections.hpcops.cluster.plugins.modules.slurm_usage_info", run_name="__main__")
"""


def add_users(cluster):
    """Returns the first of their associations' ids."""
    cluster.run("sacctmgr", "-i", "add", "account", ",".join(f"account{number}" for number in range(100)))
    cluster.sql(
        "INSERT INTO lab_assoc_table (creation_time, id_parent, id_assoc, acct, user) "
        "SELECT 1, 1, 1000 + seq, CONCAT('account', seq % 100), CONCAT('user', seq) FROM seq_0_to_1999"
    )
    return 1000


def add_jobs(history, first_association, numbers, with_steps, users=2000):
    ids = history.tres_ids
    gpus = f"CONCAT(',{ids['gres/gpu']}=', 1 + seq % 4, ',', {ids['gres/gpu:a100']} + seq % 2, '=', 1 + seq % 4)"
    start = f"{MARCH.since} + seq * 7919 % {MARCH.until - MARCH.since}"
    run = {
        "job": "seq",
        "start": start,
        "end": f"{start} + 60 + seq * 31 % IF(seq % 20, 14400, 259200)",
        "tres": f"CONCAT('1=', 1 + seq % 64, ',2=', 1000 * (1 + seq % 61), ',4=1,5=1', IF(seq % 3, '', {gpus}))",
        "source": f"seq_{numbers[0]}_to_{numbers[-1]}",
    }
    history.add_jobs(
        association=f"{first_association} + seq % {users}",
        partition=f"CONCAT('p', seq DIV {users} % 4)",
        state="ELT(1 + seq % 11, 5, 6, 3, 3, 3, 3, 3, 3, 3, 3, 3)",
        waited="seq * 17 % IF(seq % 10, 3600, 86400)",
        timelimit="IF(seq % 20, 240 + seq % 5 * 300, 5760)",
        **run,
    )
    for step in (BATCH_STEP, 0) if with_steps else ():
        usage = f"CONCAT('1=1000,2=', 100000 * (1 + seq % 9973), ',{ids['gres/gpuutil']}=', seq % 100)"
        history.add_steps(step=step, usage=usage, user_sec="seq % 7919", **run)


class Module:
    """Runs slurm_usage_info, and keeps the peak of its memory."""

    def __init__(self, cluster, with_steps):
        self.options = {"since": "2025-03", "timezone": "UTC", "rates": RATES, "group_by": ["account", "user"]}
        self.options |= {"bin_dir": str(cluster.bin_dir), "low_gpu_utilization": 10 if with_steps else 0}
        self.peak = 0

    def totals(self, **options):
        done = subprocess.run(
            [sys.executable, "-c", MODULE_THEN_PEAK],
            input=json.dumps({"ANSIBLE_MODULE_ARGS": self.options | options}),
            env={**os.environ, "PYTHONPATH": str(ROOT / "collections")},
            capture_output=True,
            text=True,
            check=False,
        )
        self.peak = max(self.peak, int(done.stderr.split()[-1]) / 1024)
        result = json.loads(done.stdout)
        assert result.get("notes") == [], done.stdout[-1000:]
        return result["totals"]

    def memory(self):
        peak, self.peak = self.peak, 0
        return f"module {peak:.0f} MB (target 100, {'met' if peak <= 100 else '**missed**'})"


def bare_sacct(cluster, with_steps):
    command, *words = sacct_argv(MARCH, Summary(Query([], None, (), 10, 0, Zone("UTC"), steps=with_steps)).columns())
    env = {**os.environ, "TZ": "UTC", "SLURM_TIME_FORMAT": "%s"}
    subprocess.run([cluster.bin_dir / command, *words], env=env, stdout=subprocess.DEVNULL, check=True)


def compare(cluster, jobs, with_steps):
    module = Module(cluster, with_steps)

    def work():
        assert module.totals()["jobs"] == jobs

    seconds, floor_seconds = medians(work, lambda: bare_sacct(cluster, with_steps))
    name = f"a month's chargeback, {jobs:,} jobs{' and their steps' if with_steps else ''}"
    return Row(name, seconds, FLOOR, floor_seconds, 1.5, module.memory())


def compare_store(cluster, jobs):
    module, other = Module(cluster, with_steps=False), Module(cluster, with_steps=False)
    store, totals = cluster.base / "store", []

    def month(**options):
        totals.append(module.totals(**options))

    def fill():
        shutil.rmtree(store, ignore_errors=True)
        month(store=str(store))

    def without_a_store():
        totals.append(other.totals())

    floor, plain, filling = medians(lambda: bare_sacct(cluster, with_steps=False), without_a_store, fill)
    yield Row(f"a month's chargeback, {jobs:,} jobs", plain, FLOOR, floor, 1.5, other.memory())
    size = sum(path.stat().st_size for path in store.iterdir()) / 1e6
    yield Row("filling the store with it", filling, FLOOR, floor, 1.5, f"{module.memory()}; store {size:.0f} MB")

    for day in (date(2025, 1, 1) + timedelta(days=number) for number in range(365)):
        if day.month != 3:
            shutil.copy(store / f"day-{day.replace(month=3)}.jsonl", store / f"day-{day}.jsonl")

    def year():
        assert module.totals(store=str(store), since="2025-01", until="2026-01")["jobs"] > 11 * jobs

    year()  # adds up the copied months, as filling them would have
    again, twelve = medians(lambda: month(store=str(store)), year)
    assert totals[0]["jobs"] == jobs
    assert all(one == totals[0] for one in totals)
    yield Row("that month again, from the store", again, FLOOR, floor, 0.05)
    yield Row("a year of such months, from the store", twelve, "one month", again, 2, module.memory())


def measure():
    with SlurmCluster("24.11") as cluster:
        cluster.configure()
        history = History(cluster.start(nodes=[]))
        association, tenth = add_users(cluster), JOBS // 10
        add_jobs(history, association, range(1, tenth + 1), with_steps=True)
        yield compare(cluster, tenth, with_steps=True)
        yield compare(cluster, tenth, with_steps=False)
        add_jobs(history, association, range(tenth + 1, JOBS + 1), with_steps=False)
        yield from compare_store(cluster, JOBS)
