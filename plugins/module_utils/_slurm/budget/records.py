"""Read the usage that slurmdbd has recorded. Unlike the controller's counters, it is never wiped or moved."""

from fractions import Fraction
from typing import Collection, Dict, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from ..._errors import ParseError
from .. import sreport
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..counters import name_filter
from ..gres import parse_tres
from ..times import HOUR, local_time, sacct_window
from .cluster import BudgetCluster

Sums = Mapping[Tuple[str, str], int]  # seconds by account and TRES

_SACCT = ["sacct", "--allusers", "--local", "--allocations", "--duplicates", "--parsable2", "--noheader", "--noconvert"]
_FORMAT = "--format=JobIDRaw,Account,Partition,QOS,Start,End,ElapsedRaw,AllocTRES"


class JobRecord(NamedTuple):
    account: str
    partition: str
    start: int
    end: int  # the current time for a running job
    is_running: bool
    is_runaway: bool  # running in the database, and unknown to the controller
    tres: Mapping[str, int]
    running: float  # the fraction of the time in which the job was not suspended
    factor: Fraction  # its QOS's UsageFactor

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
    span = sacct_window(since, cluster.now + 1)
    only = name_filter("--accounts", sorted(accounts))
    factors = {name: Fraction(own.get("usage_factor") or 1) for name, own in cluster.database.qos.items()}
    allocations: Dict[str, Mapping[str, int]] = {}
    known: Optional[Set[str]] = None
    for line in _lines(slurm.runner.stream([*_SACCT, *span, *only, _FORMAT], {"TZ": "UTC", "SLURM_TIME_FORMAT": "%s"})):
        try:
            job, account, partition, qos, began, ended, elapsed, tres = line.split("|")
            if not (tres and began.isdigit()):
                continue
            if tres not in allocations:
                allocations = {} if len(allocations) > 10_000 else allocations
                allocations[tres] = {name: int(n) for name, n in parse_tres(tres.lower()).items() if n.isdigit()}
            start, end = int(began), int(ended) if ended.isdigit() else None
            running = min(1.0, int(elapsed) / max(1, (end or cluster.now) - start))
        except ValueError as error:
            raise ParseError(f"Cannot parse this line from `sacct` as a job: {line[:200]!r}") from error
        if end is None and known is None:
            argv = ["squeue", "--all", "--local", "--noheader", "--states=all", "--format=%A"]
            known = set(slurm.runner.run(argv).split())
        is_running = end is None or end >= cluster.now
        is_runaway = end is None and job not in (known or ())
        yield JobRecord(
            ascii_lower(account),
            partition,
            start,
            cluster.now if end is None or is_running else end,
            is_running,
            is_runaway,
            allocations[tres],
            running,
            factors.get(ascii_lower(qos), Fraction(1)),
        )


def _lines(chunks: Iterator[bytes]) -> Iterator[str]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8", "replace") for line in lines)
