"""Real jobs that are resized, requeued, suspended and so on, whose records can then be copied into any month.

The jobs run for seconds, while six events happen. A copy of the records has each event at a chosen time.
"""

import time
from typing import NamedTuple

from tests.cluster.harness.daemons import ACCOUNTING, NODES
from tests.cluster.harness.sandbox import wait_until

EVENTS = 6
_SETTINGS = {
    "GresTypes": "gpu,shard",
    "AccountingStorageTRES": f"{ACCOUNTING['AccountingStorageTRES']},gres/shard",
    "PreemptType": "preempt/partition_prio",
    "PreemptMode": "CANCEL",
}
_PARTITIONS = [
    "PartitionName=all Nodes=ALL Default=YES PriorityTier=2 PreemptMode=OFF",
    "PartitionName=low Nodes=g02 PriorityTier=1",
]
_TIMES = ("time_submit", "time_eligible", "time_start", "time_end")


class Part(NamedTuple):
    """What a job held between two events. Each CPU comes with 100 MiB."""

    first: int
    last: int
    cpus: int
    a100: int = 0
    shards: int = 0
    qos: str = "normal"
    state: str = ""


PARTS = {
    "resized": [Part(0, 1, 2), Part(1, 5, 1)],
    "requeued": [Part(0, 2, 1), Part(3, 5, 1)],
    "suspended": [Part(0, 1, 1), Part(3, 5, 1)],
    "heterogeneous": [Part(0, 5, 1), Part(0, 5, 2, a100=1)],
    "preempted": [Part(0, 3, 8, qos="scavenger")],
    "preempting": [Part(3, 5, 8)],
    "failing": [Part(0, 4, 3, state="NODE_FAIL")],
    "sharing": [Part(0, 5, 1, shards=1)],
    "held": [Part(0, 5, 1)],
}


def configure(cluster, shards):
    """g01 has four A100 and this many shards."""
    cluster.configure(_SETTINGS, {**NODES, "c03": None}, _PARTITIONS)
    conf, gres = cluster.etc / "slurm.conf", cluster.etc / "gres.conf"
    conf.write_text(conf.read_text().replace("gpu:a100:4", f"gpu:a100:4,shard:{shards}"))
    gres.write_text(f"{gres.read_text()}NodeName=g01 Name=shard Count={shards}\n")


class EventfulJobs:
    def __init__(self, cluster):
        """Run the jobs, and move their records into tables of their own."""
        self._cluster, self._jobs, self._moments = cluster, {}, []
        self._play()
        complete = "SELECT COUNT(*) FROM lab_job_table WHERE time_start AND time_end AND tres_req != ''"
        wait_until(lambda: int(cluster.sql(complete)) == 12, cluster.logs)
        for table in ("job", "suspend"):
            cluster.sql(f"CREATE TABLE model_{table} SELECT * FROM lab_{table}_table; DELETE FROM lab_{table}_table")
        cluster.sql("DELETE FROM lab_step_table")

    def copy(self, name, serial, times, account):
        """Insert the records of one job, with the events at `times`. Return the ids of the copy."""
        numbers = self._numbers(name)

        def moved(column):
            cases = " ".join(f"WHEN {column} >= {real} THEN {new}" for real, new in self._latest_first(times))
            return f"{column} = CASE {cases} ELSE 0 END"

        association = f"(SELECT id_assoc FROM lab_assoc_table WHERE acct='{account}' AND user='root')"
        chosen, offset = f"id_job IN ({','.join(map(str, numbers))})", serial * 100
        suspended = times[3] - times[1] if name == "suspended" else 0
        self._cluster.sql(
            f"CREATE TEMPORARY TABLE jobs SELECT * FROM model_job WHERE {chosen};"
            "CREATE TEMPORARY TABLE pauses SELECT * FROM model_suspend"
            " WHERE job_db_inx IN (SELECT job_db_inx FROM jobs);"
            f"UPDATE jobs SET job_db_inx=job_db_inx + {offset}, id_job=id_job + {offset}, id_assoc={association},"
            f" account='{account}', het_job_id=IF(het_job_id, het_job_id + {offset}, 0), time_suspended={suspended},"
            f" {', '.join(map(moved, _TIMES))};"
            f"UPDATE pauses SET job_db_inx=job_db_inx + {offset}, {', '.join(map(moved, _TIMES[2:]))};"
            "INSERT INTO lab_job_table SELECT * FROM jobs; INSERT INTO lab_suspend_table SELECT * FROM pauses"
        )
        return [number + offset for number in numbers]

    def _latest_first(self, times):
        return reversed(list(zip(self._moments, times, strict=True)))

    def _numbers(self, name):
        first = int(self._jobs[name])
        return [first, first + 1] if name == "heterogeneous" else [first]

    def _play(self):
        cluster, jobs = self._cluster, self._jobs
        options = {
            "resized": "-N2 -n2 -wc01,c02",
            "requeued": "-wc01",
            "suspended": "-wc02",
            "heterogeneous": "-wc01 : -wg01 -c2 --gres=gpu:a100:1",
            "preempted": "-plow -c8 --qos=scavenger --no-requeue",
            "failing": "-wc03 -c3 --no-requeue",
            "sharing": "-wg01 --gres=shard:1",
            "held": "-wc02",
        }
        self._next_event()
        jobs.update({name: cluster.submit(*words.split()) for name, words in options.items()})
        wait_until(lambda: cluster.run("squeue", "-h", "-o", "%T").split() == ["RUNNING"] * 9, cluster.logs)
        started = "SELECT COUNT(*) FROM lab_job_table WHERE time_start AND tres_req != ''"
        wait_until(lambda: int(cluster.sql(started)) == 9, cluster.logs)

        self._next_event()
        cluster.run("scontrol", "update", f"JobId={jobs['resized']}", "NumNodes=1")
        cluster.run("scontrol", "suspend", jobs["suspended"])
        cluster.run("scontrol", "uhold", jobs["held"])

        self._next_event()
        cluster.run("scontrol", "requeue", jobs["requeued"])
        cluster.wait_for_job(jobs["requeued"], "PENDING")

        self._next_event()
        cluster.run("scontrol", "resume", jobs["suspended"])
        cluster.run("scontrol", "update", f"JobId={jobs['requeued']}", "StartTime=now")
        jobs["preempting"] = cluster.submit("-wg02", "-c8")
        for name in ("requeued", "preempting"):
            cluster.wait_for_job(jobs[name], "RUNNING")

        self._next_event()
        cluster.run("scontrol", "update", "NodeName=c03", "State=DOWN", "Reason=failed")
        cluster.wait_for_job(jobs["failing"], "NODE_FAIL")

        self._next_event()
        cluster.run("scancel", "--user=root")

    def _next_event(self):
        """No two events share a second, so each time in a record belongs to one of them."""
        time.sleep(1.1)
        self._moments.append(int(time.time()))
