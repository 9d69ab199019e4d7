"""A rehearsal of one changed setting on a real slurmctld with 10,000 nodes, 2,000 running and 20,000 pending jobs.

The cluster is that of the report's benchmark, but its running jobs are from `salloc --no-shell`, which is quicker.
Each job is its own record, and has its own folder in the state.

The work is all of `predict`, timed inside its process: asking the live controller, copying its state, starting an
isolated controller, asking it, comparing, and clearing up. The floor is one slurmctld on the same slurm.conf and a
copy of the same state, from its start until it answers a ping. The copy is made beforehand.
"""

import json
import statistics

from tests.benchmarks.report import LARGE, fill
from tests.benchmarks.timing import Row
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.inside import copy_code_into


def allocate(cluster, count):
    """Such a job runs without a process. salloc gets a slurm.conf without the nodes, which it is slow to read."""
    lines = (cluster.etc / "slurm.conf").read_text().splitlines(keepends=True)
    (cluster.work / "client.conf").write_text("".join(line for line in lines if not line.startswith(("Node", "Part"))))
    script = f"seq {count} | xargs -P 4 -I N salloc --quiet --no-shell --partition=wide"
    cluster.run("sh", "-c", script, env={"SLURM_CONF": "/cluster/work/client.conf"}, timeout=3600)


def measure():
    with SlurmCluster("24.11") as cluster:
        fill(cluster, LARGE, allocate)
        # It would tell each new controller that the running jobs have no process.
        cluster.stop_daemon("wide")
        # A node that slurm.conf gives a state loses its drain at each start, and the change is to lose nothing.
        cluster.run("sed", "-i", "s/ State=IDLE//", "/etc/slurm/slurm.conf")
        copy_code_into(cluster)
        runs = json.loads(cluster.run("python3", "-m", "tests.cluster.harness.timed_rehearsal", timeout=3600))
    assert {run["jobs"] for run in runs} == {LARGE.running + LARGE.pending}
    median = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    notes = f"CPU seconds: {median['work_cpu']:.2f} and {median['floor_cpu']:.2f}"
    floor = "one bare start of slurmctld on that state"
    return [Row("a rehearsal: 10,000 nodes, 22,000 jobs", median["work"], floor, median["floor"], 3, notes)]
