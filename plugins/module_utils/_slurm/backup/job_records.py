"""Makes the job records fit the controller's state, after a restore has taken one of the two back in time.

slurmctld updates a job's record by its index in the table, whatever the record says. An older state would therefore
overwrite the times of jobs that have ended since, and an older database would miss the jobs that run now.
"""

import contextlib
from typing import Dict, Iterable, List, NamedTuple, Sequence

from ..._errors import CommandError
from ..._hostlist import expand
from ..._waiting import wait_until
from ..host import table_swap
from ..host.database import Database
from ..host.mariadb import quoted_name
from ..operations.step import StepContext
from .server import BackupHost, alone

_COMPLETED = 3
# Before 24.11, slurmctld sends changed jobs to slurmdbd every five seconds.
_SENDING_SECONDS = 20
_AS_PENDING = "time_start=0,time_end=0,time_suspended=0,state=0,exit_code=0,tres_alloc='',nodelist='None assigned'"


class JobsOfRestore(NamedTuple):
    """Each list has job numbers."""

    cluster: str
    backup_time: int
    replaces_state: bool
    replaces_database: bool
    waiting: Sequence[str]  # when the backup was taken
    gone: Sequence[str]  # those that ran then, and that no node knows now
    remaining: Sequence[str]  # those that slurmctld has after the restore
    asked_nodes: Sequence[str]
    gap: int  # more than the jobs that can have been submitted since the backup


class _Record(NamedTuple):
    db_index: int
    job: str
    submit: int
    start: int
    end: int
    nodes: str


@alone()
def reconcile_records(step: StepContext, server: BackupHost, jobs: JobsOfRestore) -> None:
    """slurmctld is stopped. This can be repeated."""
    server.install_client()
    tables = _JobTables(server.database(), jobs.cluster)
    if not tables.exist():
        return
    if jobs.replaces_database:
        tables.copy_from_replaced([*jobs.waiting, *jobs.gone, *jobs.remaining])
    asked = set(jobs.asked_nodes)
    gone = [
        record
        for record in tables.records_at(jobs.backup_time, jobs.gone)
        if record.end or (record.start and asked.issuperset(expand(record.nodes)))
    ]
    # Nothing shows how long these ran after the backup, so they are not charged for that time.
    tables.close([record for record in gone if not record.end], jobs.backup_time)
    if jobs.replaces_state:
        ended = [record for record in tables.records_at(jobs.backup_time, jobs.waiting) if record.end]
        tables.detach([*gone, *ended], reopened=ended)
    # Before 24.11 the server counts the indexes, and the jobs in a newer state have taken some that the dump lacks.
    tables.skip_indexes(0 if jobs.replaces_state else jobs.gap)


def restore_eligible_times(step: StepContext, server: BackupHost, cluster: str, numbers: Sequence[str]) -> None:
    """A hold erases the Eligible time of a running job. sreport, and sacct for a period, would then omit the job."""
    tables = _JobTables(server.database(), cluster)
    if tables.exist():
        wait_until(lambda: not tables.count_eligible(numbers), _SENDING_SECONDS)
        tables.make_eligible(numbers)


class _JobTables:
    def __init__(self, database: Database, cluster: str) -> None:
        self._database = database
        self._names = [f"{cluster}_{kind}_table" for kind in ("job", "step", "suspend")]
        self._jobs, self._steps, self._suspensions = map(quoted_name, self._names)

    def exist(self) -> bool:
        return set(self._names) <= set(self._database.tables())

    def copy_from_replaced(self, numbers: Sequence[str]) -> None:
        """The replaced tables may be missing or damaged, which may be the reason for the restore."""
        replaced = [quoted_name(table_swap.name_when_replaced(name)) for name in self._names]
        chosen = f"job_db_inx IN (SELECT job_db_inx FROM {replaced[0]} WHERE {_among('id_job', numbers)})"
        pairs = zip(map(quoted_name, self._names), replaced)
        with contextlib.suppress(CommandError):
            self._in_transaction(f"REPLACE INTO {new} SELECT * FROM {old} WHERE {chosen}" for new, old in pairs)

    def records_at(self, moment: int, numbers: Sequence[str]) -> List[_Record]:
        """Return the record to which a state of that moment refers, for each job."""
        rows = self._database.query(
            f"SELECT job_db_inx, id_job, time_submit, time_start, time_end, nodelist FROM {self._jobs} "
            f"WHERE {_among('id_job', numbers)} AND time_submit <= {moment} ORDER BY time_submit DESC"
        )
        found: Dict[str, _Record] = {}
        for index, job, submit, start, end, nodes in rows:
            # A record that `detach` has reopened is one second older than the one that it replaces.
            if job not in found or found[job].submit == int(submit) + 1:
                found[job] = _Record(int(index), job, int(submit), int(start), int(end), nodes)
        return list(found.values())

    def close(self, records: Sequence[_Record], moment: int) -> None:
        ending = f"time_end=GREATEST(time_start, {moment})"
        settings = {
            self._jobs: f"{ending}, state={_COMPLETED}, mod_time=UNIX_TIMESTAMP()",
            self._steps: f"{ending}, state={_COMPLETED}",
            self._suspensions: ending,
        }
        chosen = f"{_of(records)} AND time_end=0"
        self._in_transaction(f"UPDATE {table} SET {values} WHERE {chosen}" for table, values in settings.items())

    def detach(self, records: Sequence[_Record], reopened: Sequence[_Record]) -> None:
        """Give records an index that slurmctld does not know. A job that waits again gets a copy under its old one."""
        moves = [
            f"UPDATE {table} SET job_db_inx={index} WHERE job_db_inx={record.db_index}"
            for index, record in enumerate(records, self._highest_index() + 1)
            for table in (self._jobs, self._steps, self._suspensions)
        ]
        # A job's number and submission time are unique together.
        copy = f"CREATE TEMPORARY TABLE reopened SELECT * FROM {self._jobs} WHERE {_of(reopened)};"
        copy += f"UPDATE reopened SET {_AS_PENDING}, time_submit=time_submit - 1;"
        self._in_transaction([*moves, f"INSERT INTO {self._jobs} SELECT * FROM reopened"], before=copy)

    def count_eligible(self, numbers: Sequence[str]) -> int:
        return int(
            self._database.query(f"SELECT COUNT(*) FROM {self._jobs} WHERE {_open(numbers)} AND time_eligible")[0][0]
        )

    def make_eligible(self, numbers: Sequence[str]) -> None:
        self._database.query(
            f"UPDATE {self._jobs} SET time_eligible=time_start WHERE {_open(numbers)} AND NOT time_eligible"
        )

    def skip_indexes(self, count: int) -> None:
        self._database.query(f"ALTER TABLE {self._jobs} AUTO_INCREMENT={self._highest_index() + count + 1}")

    def _highest_index(self) -> int:
        return int(self._database.query(f"SELECT COALESCE(MAX(job_db_inx), 0) FROM {self._jobs}")[0][0])

    def _in_transaction(self, statements: Iterable[str], before: str = "") -> None:
        self._database.query(f"{before} START TRANSACTION; {';'.join(statements)}; COMMIT")


def _of(records: Sequence[_Record]) -> str:
    return _among("job_db_inx", [str(record.db_index) for record in records])


def _open(numbers: Sequence[str]) -> str:
    return f"{_among('id_job', numbers)} AND time_start AND NOT time_end"


def _among(column: str, numbers: Sequence[str]) -> str:
    return f"{column} IN ({','.join(str(int(number)) for number in numbers)})" if numbers else "FALSE"
