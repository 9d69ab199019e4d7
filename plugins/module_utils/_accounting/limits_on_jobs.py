"""Compares the limits of accounts and QOS with jobs, where a rehearsal cannot do so.

slurmctld ends a running job on a timer, perhaps days after a limit was lowered. A pending job needs this comparison
only on a controller that cannot rehearse with a copy of the database.
"""

from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from .._slurm.accounts.database import Database, Key, path_to_root, usable_qos
from .._slurm.accounts.fields import ASSOCIATION, QOS, Values, ascii_lower, words
from .._slurm.budget.config import BudgetConfig
from .._slurm.budget.guards import kills_jobs
from .._slurm.counters import Counters
from .._slurm.job_requests import JobRequest
from .._slurm.times import duration_seconds

_ENDLESS = float("inf")
# A budget holds jobs on purpose, and so does a limit of 0 on the number of jobs.
_BY_SIZE = ("max_tres_per_job", "max_tres_per_user", "max_tres_per_account", "grp_tres")
_BY_SIZE_AND_TIME = (
    *("max_tres_mins_per_job", "grp_tres_run_mins"),
    *("max_tres_run_mins_per_user", "max_tres_run_mins_per_account"),
)


class Limit(NamedTuple):
    kind: str  # qos, account or user
    owner: str
    setting: str
    tres: str
    value: int  # in minutes for a time

    def __str__(self) -> str:
        name = {**ASSOCIATION, **QOS}[self.setting].slurm
        owner = f"the {'QOS' if self.kind == 'qos' else self.kind} {self.owner}"
        return (
            f"{name}={self.tres}={self.value} of {owner}" if self.tres else f"{name} of {owner}, {self.value} minutes"
        )


class Policy:
    """A cluster's settings together with its database."""

    def __init__(self, config: BudgetConfig, database: Database) -> None:
        self._config, self._database = config, database
        self._partition_qos = {partition.name: partition.qos for partition in config.partitions}
        self._usable = usable_qos(database.associations, database.parents)

    def obstacle(self, job: JobRequest) -> str:
        """Return what keeps a pending job from starting even in an empty cluster, or an empty text."""
        found = [
            self._obstacle(job, name, qos) for name in job.partition.split(",") for qos in job.qos.lower().split(",")
        ]
        return found[0] if all(found) else ""

    def ending_limits(self, job: JobRequest, counters: Counters, now: float) -> List[Limit]:
        """Return the limits that end a running job before its time limit."""
        if not kills_jobs(self._config):
            return []
        counts, minutes = job.tres_counts(), job.minutes or _ENDLESS
        remaining = max(int(job.end_time) - now, 0) / 60 if job.minutes and job.end_time.isdecimal() else _ENDLESS
        ending = []
        for limit in self._limits(job, job.partition, job.qos.lower()):
            count = counts.get(limit.tres, 0) if limit.tres else 1
            if count and limit.setting == "max_tres_mins_per_job":
                ending += [limit] if count * minutes > limit.value else []
            elif count and limit.setting in ("grp_tres_mins", "grp_wall"):
                ending += [limit] if _used(limit, job, counters) + count * remaining >= limit.value else []
        return ending

    def _obstacle(self, job: JobRequest, partition: str, qos: str) -> str:
        enforced, key = self._config.enforce, self._association(job, partition)
        if not key:
            return "no such account" if "associations" in enforced else ""
        if "qos" in enforced and qos not in self._usable[key][0]:
            return f"the account may not use the QOS {qos}"
        limits = self._limits(job, partition, qos) if "limits" in enforced else ()
        return next((str(limit) for limit in limits if _exceeds(job, limit)), "")

    def _association(self, job: JobRequest, partition: str) -> Optional[Key]:
        user = ascii_lower(job.user)
        account = ascii_lower(job.account) or self._database.default_accounts.get(user, "")
        keys = (Key(account, user, name) for name in (ascii_lower(partition), ""))
        return next((key for key in keys if key in self._database.associations), None)

    def _limits(self, job: JobRequest, partition: str, qos: str) -> Iterator[Limit]:
        """The first owner that sets a limit overrides the others, but a group limit holds at each level of accounts."""
        first: Dict[str, str] = {}
        for kind, owner, values in self._owners(job, partition, qos):
            for key, text in values.items():
                setting, _, tres = key.partition(".")
                is_overridden = key in first and (first[key] == "qos" or not setting.startswith("grp_"))
                first.setdefault(key, kind)
                if not is_overridden and (tres or setting.endswith("_wall")):
                    yield Limit(kind, owner, setting, tres, int(text) if tres else (duration_seconds(text) or 0) // 60)

    def _owners(self, job: JobRequest, partition: str, qos: str) -> Iterator[Tuple[str, str, Values]]:
        database, key = self._database, self._association(job, partition)
        names = [self._partition_qos.get(partition) or qos, qos]
        if "OverPartQOS" in words(database.qos.get(qos, {}).get("flags", "")):
            names.reverse()
        yield from (("qos", name, database.qos.get(name, {})) for name in dict.fromkeys(names))
        if key:
            yield "user", key.user, database.associations[key]
            for account in path_to_root(database.parents, key.account):
                yield "account", account, database.associations.get(Key(account), {})


def _exceeds(job: JobRequest, limit: Limit) -> bool:
    counts: Mapping[str, int] = job.tres_counts()
    count, minutes = counts.get(limit.tres, 0), job.minutes or _ENDLESS
    if limit.setting == "min_tres_per_job":
        return count < limit.value
    if limit.setting == "max_tres_per_node":
        return count / max(counts.get("node", 1), 1) > limit.value
    if limit.setting in _BY_SIZE_AND_TIME:
        return bool(count) and count * minutes > limit.value
    return minutes > limit.value if limit.setting == "max_wall" else limit.setting in _BY_SIZE and count > limit.value


def _used(limit: Limit, job: JobRequest, counters: Counters) -> int:
    if limit.kind == "qos":
        records = counters.of_qos(limit.owner, "", job.account, job.user)
    else:
        records = counters.of_association(job.account, job.user, job.partition)
    own = (record for record in records if (record.kind, ascii_lower(record.name)) == (limit.kind, limit.owner))
    name = "GrpTRESMins" if limit.tres else "GrpWall"
    return sum(record.counters(name).get(limit.tres, (None, 0))[1] for record in own)
