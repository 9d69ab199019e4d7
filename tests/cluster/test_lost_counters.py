"""The report, before and after a controller has lost its state."""

import json

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import FIXTURES
from tests.support.run import play, write_inventory

LINES = [
    "NodeName=big NodeAddr=127.0.0.1 Port=17100 Sockets=2 CoresPerSocket=1024 RealMemory=999999",
    "PartitionName=all Nodes=ALL Default=YES",
]
COUNTING = {"PriorityType": "priority/multifactor", "PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE"}


def report(cluster, folder):
    inventory = write_inventory(folder, {"slurm_controller": {"head": cluster.host_vars("bin")}}, report_dir=folder)
    play("report.yml", inventory)
    (written,) = json.loads((folder / "report.json").read_text())["clusters"]
    return written["backup"], {finding["title"].partition(" is ")[0]: finding for finding in written["attention"]}


def test_lost_counters_and_an_old_backup_are_findings(release, tmp_path):
    with SlurmCluster(release) as cluster:
        # With limits, a job is counted as soon as it ends.
        cluster.configure({**COUNTING, "AccountingStorageEnforce": "limits"}, nodes={}, lines=LINES)
        job = cluster.start(nodes=["big"]).submit("-c2000", script="sleep 3")
        wait_until(lambda: cluster.run("sacct", "-nPX", "-j", job, "-o", "State").strip() == "COMPLETED", cluster.logs)
        # Only whole hours are summed.
        earlier = ", ".join(f"time_{name} = time_{name} - 7200" for name in ("submit", "eligible", "start", "end"))
        cluster.edit_job_records(f"UPDATE lab_job_table SET {earlier}")
        cluster.sql("UPDATE lab_event_table SET time_start = time_start - 7200")
        cluster.run("sacctmgr", "-i", "rollup", "now-3hours")
        minutes = int(cluster.run("sacct", "-nPX", "-j", job, "-o", "CPUTimeRaw")) // 60
        (cluster.etc / ".hpcops-backup.json").write_text((FIXTURES / "formats/last-backup-1.json").read_text())

        backup, findings = report(cluster, tmp_path)
        assert (backup["counters"]["recorded_minutes"], backup["counters"]["counted_minutes"]) == (minutes, minutes)
        assert list(findings) == ["The last backup"]
        assert "/srv/backups/lab-20250301T041500Z on vault" in (tmp_path / "report.txt").read_text()
        assert 'hpcops_backup_timestamp_seconds{cluster="lab"} 1740802500' in (tmp_path / "report.prom").read_text()

        cluster.stop_daemon("slurmctld")
        cluster.run("sh", "-c", "rm -r /var/lib/slurm/slurmctld/*")
        cluster.start_daemon("slurmctld")
        lost = report(cluster, tmp_path)[1]["Slurm's usage counters are far below the database"]
        assert lost["severity"] == "warning"
        assert "counts 0.0 CPU-hours" in lost["detail"]
        assert "The state folder was made on" in lost["detail"]
