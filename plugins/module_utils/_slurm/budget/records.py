"""What slurmdbd has recorded of the accounts' usage. Unlike the controller's counters, nothing wipes or moves it."""

import time
from fractions import Fraction
from typing import Collection, Dict, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from ..._errors import ParseError
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..gres import parse_tres
from .cluster import Cluster

Sums = Mapping[Tuple[str, str], int]  # seconds by account and TRES

_SACCT = ["sacct", "--allusers", "--local", "--allocations", "--duplicates", "--parsable2", "--noheader", "--noconvert"]
_FORMAT = "--format=JobIDRaw,Account,Partition,QOS,Start,End,ElapsedRaw,AllocTRES"
_MOST_NAMED = 200


class Job(NamedTuple):
    account: str
    partition: str
    start: int
    end: int  # now, for one that runs
    is_running: bool
    is_runaway: bool  # running in the database, and unknown to the controller
    tres: Mapping[str, int]
    running: float  # the share of its time in which it was not suspended
    factor: Fraction  # its QOS's UsageFactor

    def seconds(self, since: int, until: int) -> int:
        return round(max(0, min(self.end, until) - max(self.start, since)) * self.running)


def read_sums(slurm: SlurmClient, cluster: Cluster, since: int) -> Sums:
    """From slurmdbd's hourly sums, in which an account includes those under it. No job is read."""
    span = [
        f"{key}={time.strftime('%Y-%m-%dT%H:%M:%S', time.localtime(at - at % 3600))}"
        for key, at in (("start", since), ("end", cluster.now))
    ]
    argv = ["sreport", "--noheader", "--parsable2", "--tres=cpu,billing", "-t", "seconds", "--local", "cluster"]
    argv += ["AccountUtilizationByUser", f"cluster={cluster.database.cluster}", *span]
    text = slurm.runner.run([*argv, "format=Account,Login,TresName,Used"])
    try:
        rows = (line.split("|") for line in text.splitlines())
        return {(ascii_lower(account), tres): int(used) for account, user, tres, used in rows if not user}
    except ValueError as error:
        raise ParseError(f"`sreport` printed something other than usage. It began: {text[:200]!r}") from error


def read_jobs(slurm: SlurmClient, cluster: Cluster, accounts: Collection[str], since: int) -> Iterator[Job]:
    """Each run since then, and perhaps those of other accounts too."""
    span = [
        f"--{key}time={time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(max(1, at)))}"
        for key, at in (("start", since), ("end", cluster.now + 1))
    ]
    only = [f"--accounts={','.join(sorted(accounts))}"] if len(accounts) <= _MOST_NAMED else []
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
            raise ParseError(f"sacct printed something other than a job: {line[:200]!r}") from error
        if end is None and known is None:
            argv = ["squeue", "--all", "--local", "--noheader", "--states=all", "--format=%A"]
            known = set(slurm.runner.run(argv).split())
        is_running = end is None or end >= cluster.now
        is_runaway = end is None and job not in (known or ())
        yield Job(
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
