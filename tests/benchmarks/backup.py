"""backup.yml on a database of a million jobs, beside a bare compressed dump.

The jobs are those of the benchmark `usage`, without steps, in MariaDB under a running Slurm 24.11. The work is the
whole playbook over a local connection: Ansible's start, the state and its proof, the files, the dump, moving it and
verifying it. The floor is `mariadb-dump --single-transaction | gzip` into a file. Memory is the peak of the largest
process, among Ansible's on the control node and among the modules and their commands. BACKUP_JOBS sets the size.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.timing import Row, medians
from tests.benchmarks.usage import add_jobs, add_users
from tests.cluster.harness.daemons import DATABASE, SlurmCluster
from tests.cluster.harness.history import History
from tests.support.paths import ROOT
from tests.support.run import ansible_env, playbook_argv, write_inventory

JOBS = int(os.environ.get("BACKUP_JOBS", 1_000_000))
# The kernel hands the largest peak of all that a process has waited for up to its parent.
THEN_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, file=open(sys.argv[1], "w"))
sys.exit(status)
"""


def backing_up(cluster, folder):
    """A function that takes a backup, and returns its peak in MB."""
    host = {**cluster.host_vars(), "ansible_become": False, "backup_work_dir": folder / "work"}
    groups = {"slurm_controller": {"head": host}, "slurm_database": {"head": host}}
    inventory = write_inventory(folder, groups, backup_dir=folder / "backups", backup_keep=1, report_dir=folder)

    def work():
        argv = [sys.executable, "-c", THEN_PEAK, folder / "peak", *playbook_argv("backup.yml", inventory)]
        done = subprocess.run(argv, cwd=ROOT, env=ansible_env(), input="", capture_output=True, text=True, check=False)
        assert "has loaded its state" in " ".join(done.stdout.split()), done.stdout + done.stderr
        return int((folder / "peak").read_text())

    return work


def measure():
    with SlurmCluster("24.11") as cluster, tempfile.TemporaryDirectory() as name:
        cluster.configure()
        history, folder = History(cluster.start(nodes=[])), Path(name)
        association, tenth, work, peaks = add_users(cluster), JOBS // 10, backing_up(cluster, folder), []
        add_jobs(history, association, range(1, tenth + 1), with_steps=False)
        small = work()
        add_jobs(history, association, range(tenth + 1, JOBS + 1), with_steps=False)
        dump = f"mariadb-dump --single-transaction {DATABASE} | gzip > bare.sql.gz"
        seconds = medians(lambda: peaks.append(work()), lambda: cluster.run("bash", "-eo", "pipefail", "-c", dump))
        size = sum(path.stat().st_size for path in folder.glob("backups/*/*"))
        notes = (
            f"largest process {max(peaks)} MB, and {small} MB at a tenth; "
            f"{size / 1e6:.0f} MB stored, the floor {(cluster.work / 'bare.sql.gz').stat().st_size / 1e6:.0f} MB"
        )
        yield Row(f"`backup.yml`, {JOBS:,} jobs", seconds[0], "`mariadb-dump` into `gzip`", seconds[1], 1.5, notes)
