"""Read the usage that slurmdbd has recorded. Unlike the controller's counters, it is never wiped or moved."""

import functools
from fractions import Fraction
from typing import Collection, Dict, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from ..._errors import ParseError
from .. import sreport
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..counters import name_filter
from ..gres import parse_count, parse_tres
from ..sacct_rows import RUNNING_OR_SUSPENDED, read_rows
from ..times import HOUR, local_time, sacct_window
from .cluster import BudgetCluster

Sums = Mapping[Tuple[str, str], int]  # seconds by account and TRES

_COLUMNS = ("JobIDRaw", "Account", "Partition", "QOS", "Start", "End", "ElapsedRaw", "AllocTRES", "Submit", "State")


class JobRecord(NamedTuple):
    account: str
    partition: str
    start: int
    end: int  # the current time for a running job
    is_running: bool
    is_runaway: bool  # running in the database, and unknown to the controller
    tres: Mapping[str, int]  # memory is in MiB
    running: float  # the fraction of the time in which the job was not suspended
    factor: Fraction  # its QOS's UsageFactor
    qos: str
    state: str

    def seconds(self, since: int, until: int) -> int:
        return round(max(0, min(self.end, until) - max(self.start, since)) * self.running)


def read_sums(slurm: SlurmClient, cluster: BudgetCluster, since: int) -> Sums:
    """Read slurmdbd's hourly totals, which needs no job records. An account's total includes its sub-accounts."""
    start, end = (local_time(instant - instant % HOUR) for instant in (since, cluster.now))
    columns = "Account,Login,TresName,Used"
    report = sreport.cluster_report("AccountUtilizationByUser", cluster.database.cluster, start, end, columns)
    text = slurm.runner.run([*sreport.command("cpu,billing"), *report])
    try:
        rows = (line.split("|") for line in text.splitlines())
        return {(ascii_lower(account), tres): int(used) for account, user, tres, used in rows if not user}
    except ValueError as error:
        raise ParseError(f"Cannot parse the output of `sreport`. It began: {text[:200]!r}") from error


def read_jobs(slurm: SlurmClient, cluster: BudgetCluster, accounts: Collection[str], since: int) -> Iterator[JobRecord]:
    """Yield each job run since `since`. With many accounts, the jobs of other accounts are included too."""
    options = ["--allocations", f"--state={RUNNING_OR_SUSPENDED}", *sacct_window(since, cluster.now + 1)]
    factors = {name: Fraction(own.get("usage_factor") or 1) for name, own in cluster.database.qos.items()}
    known: Optional[Set[str]] = None
    resized_at: Dict[str, str] = {}
    for row in read_rows(slurm.runner, [*options, *name_filter("--accounts", sorted(accounts))], _COLUMNS):
        job, account, partition, qos, began, ended, elapsed, tres, submit, state = row
        if not (tres and began.isdigit()):
            continue
        try:
            start, end = int(began), int(ended) if ended.isdigit() else None
            running = min(1.0, int(elapsed) / max(1, (end or cluster.now) - start))
            # Slurm 22.05 gives the record after a resize the job's first Start.
            start = max(start, int(submit)) if resized_at.get(job) == submit else start
        except ValueError as error:
            raise ParseError(f"Cannot parse this line from `sacct` as a job: {'|'.join(row)[:200]!r}") from error
        if state == "RESIZING":
            resized_at[job] = ended
        if end is None and known is None:
            argv = ["squeue", "--all", "--local", "--noheader", "--states=all", "--format=%A"]
            known = set(slurm.runner.run(argv).split())
        is_running = end is None or end >= cluster.now
        yield JobRecord(
            ascii_lower(account),
            partition,
            start,
            cluster.now if end is None or is_running else end,
            is_running,
            end is None and job not in (known or ()),
            _counts(tres),
            running,
            factors.get(ascii_lower(qos), Fraction(1)),
            ascii_lower(qos),
            state.partition(" ")[0],
        )


@functools.lru_cache(maxsize=1 << 13)
def _counts(text: str) -> Mapping[str, int]:
    tres = parse_tres(text.lower())
    counts = {name: int(count) for name, count in tres.items() if count.isdigit()}
    return {"mem": parse_count(tres.get("mem", "0")) >> 20, **counts}
