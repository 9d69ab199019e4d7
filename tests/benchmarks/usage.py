"""A month's chargeback from real slurmdbd, beside the bare sacct call that it makes.

The jobs are rows written into MariaDB under Slurm 24.11: 2,000 users in 100 accounts, 4 partitions, 2 GPU types and
thousands of different allocations, running from a minute to three days. The work is the module's whole process, with
prices and grouped by account and user. The floor is the same sacct command with its output discarded.
Memory is the peak of the module's own process; sacct holds all its jobs at once, in the floor as in the work.

The million jobs have no steps, since Slurm takes many minutes over those, and GPU utilization is turned off for them.
A smaller month has two steps for each job, and measures the default. USAGE_JOBS sets the larger size.
"""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.history import BATCH_STEP, History
from tests.support.paths import ROOT

sys.path.append(str(ROOT / "collections"))
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.live import sacct_argv
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.period import Period
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.records import Column

JOBS = int(os.environ.get("USAGE_JOBS", 1_000_000))
MARCH = Period(*(int(datetime(2025, month, 1, tzinfo=UTC).timestamp()) for month in (3, 4)))
RATES = {"cpu_hour": 0.02, "gpu_types": {"a100": 1.5, "h100": 3.2}, "partitions": {"p0": {"cpu_hour": 0.01}}}
MODULE_THEN_PEAK = """
import atexit, re, runpy, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
runpy.run_module("ansible_collections.hpcops.cluster.plugins.modules.slurm_usage_info", run_name="__main__")
"""


def add_users(cluster):
    """Returns the first of their associations' ids."""
    cluster.sql(
        "INSERT INTO lab_assoc_table (creation_time, id_parent, id_assoc, acct, user) "
        "SELECT 1, 1, 1000 + seq, CONCAT('account', seq % 100), CONCAT('user', seq) FROM seq_0_to_1999"
    )
    return 1000


def add_jobs(history, first_association, numbers, with_steps):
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
        association=f"{first_association} + seq % 2000",
        partition="CONCAT('p', seq DIV 2000 % 4)",
        state="ELT(1 + seq % 11, 5, 6, 3, 3, 3, 3, 3, 3, 3, 3, 3)",
        **run,
    )
    for step in (BATCH_STEP, 0) if with_steps else ():
        history.add_steps(step=step, usage=f"CONCAT('1=1000,2=1000,{ids['gres/gpuutil']}=', seq % 100)", **run)


def compare(cluster, jobs, with_steps):
    options = {"since": "2025-03", "timezone": "UTC", "rates": RATES, "group_by": ["account", "user"]}
    options |= {"bin_dir": str(cluster.bin_dir), "low_gpu_utilization": 10 if with_steps else 0}
    command, *words = sacct_argv(MARCH, (), [Column("TRESUsageInTot", of_steps=True)] if with_steps else [])
    peaks = []

    def work():
        done = subprocess.run(
            [sys.executable, "-c", MODULE_THEN_PEAK],
            input=json.dumps({"ANSIBLE_MODULE_ARGS": options}),
            env={**os.environ, "PYTHONPATH": str(ROOT / "collections")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert json.loads(done.stdout).get("totals", {}).get("jobs") == jobs, done.stdout[:1000]
        peaks.append(int(done.stderr.split()[-1]) / 1024)

    def floor():
        env = {**os.environ, "TZ": "UTC", "SLURM_TIME_FORMAT": "%s"}
        subprocess.run([cluster.bin_dir / command, *words], env=env, stdout=subprocess.DEVNULL, check=True)

    seconds, floor_seconds = medians(work, floor)
    memory = f"module {max(peaks):.0f} MB (target 100, {'met' if max(peaks) <= 100 else '**missed**'})"
    name = f"a month's chargeback, {jobs:,} jobs{' and their steps' if with_steps else ''}"
    return Row(name, seconds, "the bare `sacct` call", floor_seconds, 1.5, memory)


def measure():
    with SlurmCluster("24.11") as cluster:
        cluster.configure()
        history = History(cluster.start(nodes=[]))
        association, tenth = add_users(cluster), JOBS // 10
        add_jobs(history, association, range(1, tenth + 1), with_steps=True)
        yield compare(cluster, tenth, with_steps=True)
        yield compare(cluster, tenth, with_steps=False)
        add_jobs(history, association, range(tenth + 1, JOBS + 1), with_steps=False)
        yield compare(cluster, JOBS, with_steps=False)
