"""An upgrade from Debian's Slurm to the user's own, with a large database and while jobs keep ending.

The past jobs are those of the benchmark `usage`, without steps. UPGRADE_JOBS sets their number. `-s` shows the times.
"""

import os

import pytest

from tests.benchmarks.usage import GPU_TYPES, add_jobs, add_users
from tests.cluster.harness.history import History
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.repeating import Repeated
from tests.cluster.harness.roots import MARIADB_SHORTCUTS
from tests.cluster.harness.site import Site
from tests.cluster.harness.upgrading import Upgrading, own_packages, release_before_own
from tests.cluster.harness.waiting import wait_until

JOBS = int(os.environ.get("UPGRADE_JOBS", 1_000_000))
PAST_JOBS = f"""
SELECT COUNT(*), SUM(CRC32(CONCAT_WS('|', id_job, id_assoc, `partition`, state, time_start, time_end, tres_alloc)))
FROM lab_job_table WHERE id_job <= {JOBS}
"""
SUBMIT = "sbatch --parsable --time=1 --mem=1 --output=/dev/null --partition=main --wrap='sleep 3'"


@pytest.mark.suite("test-all")
def test_no_record_is_lost_while_a_large_database_is_converted(release):
    old = release_before_own(release)
    with Hosts(old, ["ctl1", "n1", "n2"], preinstalled=True) as hosts:
        (hosts.root("ctl1") / MARIADB_SHORTCUTS).write_text("")
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]},
            slurm_partitions=[{"name": "main", "Nodes": "n1", "Default": True}],
            slurm_config={"SlurmdParameters": "config_overrides", "FirstJobId": JOBS + 1, **GPU_TYPES},
            slurm_hardware={"sockets": 1, "cores_per_socket": 32, "threads_per_core": 1, "memory_mb": 2000},
        )
        site.run()
        history = History.on_site(site)
        add_jobs(history, add_users(history.cluster), range(1, JOBS + 1), with_steps=False)
        before, upgrade = history.cluster.sql(PAST_JOBS), Upgrading(site, own_packages(release, old), release)

        # The user's host is left out, so that its commands are never missing.
        with Repeated(site, "n2", SUBMIT) as submissions, Repeated(site, "n2", "sacctmgr -n show cluster") as queries:
            played = upgrade.run("--limit=!n2")
        print(played.output.rpartition("Report what was found")[2], submissions, queries, sep="\n")

        def unrecorded():
            rows = site.slurm("sacct", "-anP", "--starttime=now-1day", "--format=JobID,State,Start,End").splitlines()
            complete = {row.split("|")[0] for row in rows if "|COMPLETED|" in row and "Unknown" not in row}
            return [name for job in submissions.outputs for name in (job, f"{job}.batch") if name not in complete]

        wait_until(lambda: not unrecorded(), lambda: f"the records of {unrecorded()}", timeout=300)
        assert len(submissions.outputs) > 20
        assert (history.cluster.sql(PAST_JOBS), before.split()[0]) == (before, str(JOBS))
        assert upgrade.has_new_packages("ctl1", "slurmdbd")
