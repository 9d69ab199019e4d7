"""Rehearsals on a real cluster with slurmdbd, 2,000 users, 10,000 nodes, 2,000 running and 20,000 pending jobs.

The cluster is that of the report's benchmark, but its running jobs are from `salloc --no-shell`, which is quicker.
Each job is its own record, and has its own folder in the state. The pending jobs have 200 kinds of request.

The work is the whole review, timed inside its process. The floor is a start of the daemons that the rehearsal needs,
on a copy of the state that is made beforehand.
"""

import json
import statistics
import time

from tests.benchmarks.report import LARGE, fill
from tests.benchmarks.timing import Row
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.inside import copy_code_into

KINDS = 200
ROWS = {
    "setting": ("`KillWait`", "slurmctld until it answers"),
    "partition": ("a partition's `MaxNodes`", "slurmctld until its scheduler has run"),
    "limit": ("a limit of a QOS", "the same, after an empty MariaDB and slurmdbd"),
}


def allocate(cluster, count):
    """Such a job runs without a process. salloc gets a slurm.conf without the nodes, which it is slow to read."""
    lines = (cluster.etc / "slurm.conf").read_text().splitlines(keepends=True)
    (cluster.work / "client.conf").write_text("".join(line for line in lines if not line.startswith(("Node", "Part"))))
    script = f"seq {count} | xargs -P 4 -I N salloc --quiet --no-shell --partition=wide"
    cluster.run("sh", "-c", script, env={"SLURM_CONF": "/cluster/work/client.conf"}, timeout=3600)


def add_users(cluster):
    lines = ["Cluster - 'lab'", "Parent - 'root'", *(f"Account - 'a{n}'" for n in range(100))]
    lines += [f"Parent - 'a{n % 100}'\nUser - 'u{n}':DefaultAccount='a{n % 100}'" for n in range(2000)]
    (cluster.work / "users").write_text("\n".join([*lines, ""]))
    cluster.run("sacctmgr", "-i", "load", "file=users")


def measure():
    with SlurmCluster("24.11") as cluster:
        fill(cluster, LARGE._replace(pending=LARGE.pending - KINDS), allocate, accounting=True)
        add_users(cluster)
        for minutes in range(1, KINDS + 1):
            cluster.submit("--hold", f"--time={minutes}")
        # It would tell each new controller that the running jobs have no process.
        cluster.stop_daemon("wide")
        # A node that slurm.conf gives a state loses its drain at each start, and the change is to lose nothing.
        cluster.run("sed", "-i", "s/ State=IDLE//; $ a AccountingStorageEnforce=limits,qos", "/etc/slurm/slurm.conf")
        # slurmctld writes its cache of the accounts when it stops, and otherwise every 5 minutes.
        time.sleep(6)
        cluster.stop_daemon("slurmctld")
        cluster.start_daemon("slurmctld")
        copy_code_into(cluster)
        cases = json.loads(cluster.run("python3", "-m", "tests.cluster.harness.timed_rehearsal", timeout=3600))
    rows = []
    for name, (work, floor) in ROWS.items():
        assert {run["jobs"] for run in cases[name]} == {LARGE.running + LARGE.pending}
        median = {key: statistics.median(run[key] for run in cases[name]) for key in cases[name][0]}
        notes = f"CPU seconds: {median['work_cpu']:.2f} and {median['floor_cpu']:.2f}"
        rows.append(Row(f"a rehearsal of {work}", median["work"], floor, median["floor"], 3, notes))
    return rows
