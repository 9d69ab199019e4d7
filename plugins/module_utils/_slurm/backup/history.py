"""Reads a cluster's job history with SQL, because slurmdbd may be unavailable."""

from typing import List, NamedTuple

from ..host.database import Database
from ..host.mariadb import quoted_name

# In a federation, the higher bits of a job id identify the cluster.
LOCAL_ID = (1 << 26) - 1
_DAY = 86400
_ACCOUNTS_NAMED = 10


class Since(NamedTuple):
    submitted: int
    highest_id: int
    ended: int  # jobs that were submitted before the backup and ended after it
    cpu_hours: List[str]  # "ACCOUNT HOURS", the busiest account first


def clusters_in(database: Database) -> List[str]:
    if "cluster_table" not in database.tables():
        return []
    return [name for (name,) in database.query("SELECT name FROM cluster_table WHERE deleted = 0 ORDER BY name")]


def busiest_day(database: Database, cluster: str, now: int) -> int:
    """Return the highest daily job count of the last 30 days. The query uses time_eligible, which is indexed."""
    days = f"SELECT COUNT(*) AS jobs FROM {_jobs(cluster)} WHERE time_eligible > {now - 30 * _DAY}"
    return int(database.query(f"SELECT COALESCE(MAX(jobs), 0) FROM ({days} GROUP BY time_eligible DIV {_DAY}) d")[0][0])


def jobs_since(database: Database, cluster: str, moment: int) -> Since:
    jobs, later = _jobs(cluster), f"time_submit > {moment}"
    counts = database.query(
        f"SELECT COALESCE(SUM({later}), 0), COALESCE(MAX(IF({later}, id_job & {LOCAL_ID}, 0)), 0), "
        f"COALESCE(SUM(NOT {later} AND time_end > {moment}), 0) FROM {jobs}"
    )
    seconds = (
        f"CAST(IF(time_end, time_end, UNIX_TIMESTAMP()) AS SIGNED) - CAST(GREATEST(time_start, {moment}) AS SIGNED)"
    )
    # CPUs are the first TRES, as in 1=8,2=16000.
    cpus = "SUBSTRING(SUBSTRING_INDEX(tres_alloc, ',', 1), 3)"
    hours = database.query(
        f"SELECT COALESCE(account, ''), SUM(({seconds}) * {cpus}) / 3600 FROM {jobs} WHERE tres_alloc LIKE '1=%' AND "
        f"time_start AND (time_end = 0 OR time_end > {moment}) GROUP BY 1 ORDER BY 2 DESC LIMIT {_ACCOUNTS_NAMED}"
    )
    submitted, highest_id, ended = map(int, counts[0])
    return Since(submitted, highest_id, ended, [f"{name or 'no account'} {float(used):,.2f}" for name, used in hours])


def _jobs(cluster: str) -> str:
    return quoted_name(f"{cluster}_job_table")
