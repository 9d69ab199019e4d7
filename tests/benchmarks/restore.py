"""restore.yml on a database of a million jobs, beside a bare load of the same dump.

The cluster is two whole hosts with Slurm 24.11, and the jobs are those of the benchmark `usage`, without steps. The
work is the whole playbook over SSH, with all parts: verifying, two rehearsals, the load, a dump of the replaced
database, and restarting the daemons. The floor is `gunzip` of the backup's dump into `mariadb`, for an empty database
on the same server. Memory is the peak of the largest module or command on the controller. BACKUP_JOBS sets the size.
"""

import shutil

from tests.benchmarks.backup import JOBS
from tests.benchmarks.timing import Row, medians
from tests.benchmarks.usage import GPU_TYPES, add_jobs, add_users
from tests.cluster.harness.history import History
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import MARIADB_SHORTCUTS
from tests.cluster.harness.site import Site
from tests.support.run import play

MEASURED_PYTHON = """#!/usr/bin/python3
import resource, subprocess, sys
status = subprocess.call([sys.executable, *sys.argv[1:]])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024, file=open("/root/peaks", "a"))
sys.exit(status)
"""
BARE_LOAD = "mariadb -e 'CREATE DATABASE bare'; gunzip < /root/dump.gz | mariadb bare; mariadb -e 'DROP DATABASE bare'"


def measure():
    with Hosts("24.11", ["ctl1", "n1"], preinstalled=True, quick_start=False) as hosts:
        groups = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]}
        disk, backups = hosts.root("ctl1"), hosts.base / "backups"
        (disk / MARIADB_SHORTCUTS).write_text("")
        site = Site(hosts, groups, backup_dir=str(backups), backup_keep=1, restore_confirm="lab")
        site.change(slurm_config=GPU_TYPES)
        site.run()
        history, peaks = History.on_site(site), []
        association = add_users(history.cluster)
        (disk / "usr/local/bin/measured").write_text(MEASURED_PYTHON)
        (disk / "usr/local/bin/measured").chmod(0o755)

        def restore():
            (disk / "root/peaks").unlink(missing_ok=True)
            play("restore.yml", site.inventory())
            peaks.append(max(map(int, (disk / "root/peaks").read_text().split())))

        add_jobs(history, association, range(1, JOBS // 10 + 1), with_steps=False)
        site.host_variables["ctl1"] = {"ansible_python_interpreter": "/usr/local/bin/measured"}
        play("backup.yml", site.inventory())
        restore()
        add_jobs(history, association, range(JOBS // 10 + 1, JOBS + 1), with_steps=False)
        play("backup.yml", site.inventory())
        with (disk / "root/dump.gz").open("wb") as dump:
            for path in sorted(max(backups.glob("lab-*")).glob("database.sql.gz.*")):
                with path.open("rb") as piece:
                    shutil.copyfileobj(piece, dump)
        seconds = medians(restore, lambda: site.slurm("bash", "-eo", "pipefail", "-c", BARE_LOAD))
        assert int(history.cluster.sql("SELECT COUNT(*) FROM lab_job_table")) == JOBS
        notes = f"largest process {max(peaks[1:])} MB, and {peaks[0]} MB at a tenth"
        yield Row(f"`restore.yml`, {JOBS:,} jobs", seconds[0], "`gunzip` into `mariadb`", seconds[1], 1.5, notes)
