"""How long jobs waited between becoming eligible and starting, for the jobs that started in the period."""

import bisect
import collections
import functools
import itertools
from typing import Counter, DefaultDict, Dict, Iterable, List, Sequence, Tuple

from ...._dates import year_first
from ..collector import Collector, Query, Span
from ..ledger import Ledger
from ..period import parse_time
from ..records import Column, JobRun, Source

# Above this many jobs, waits are rounded to three significant digits, which limits memory use.
_MAX_EXACT = 20_000
_BATCH = 50_000
_BOUNDS = (60, 600, 3600, 4 * 3600, 12 * 3600, 86400, 3 * 86400)

_Key = Tuple[str, str, str]  # the account, the partition and the QOS


@functools.lru_cache(maxsize=1 << 14)
def _rounded(seconds: int) -> int:
    return round(seconds, 3 - len(str(seconds)))


class Waits(Collector):
    is_billed = False

    def __init__(self, query: Query, ledger: Ledger) -> None:
        super().__init__(query, ledger)
        # The number of jobs for each wait time. Only stored days are split by account, which keeps a month small.
        self._waits: DefaultDict[_Key, Counter[int]] = collections.defaultdict(collections.Counter)
        self._new: DefaultDict[_Key, List[int]] = collections.defaultdict(list)
        self._unknown: Counter[str] = collections.Counter()
        self._is_day = query.day is not None
        self._jobs = 0
        self._is_rounded = False

    def columns(self) -> Sequence[Column]:
        return [Column("Eligible", json_path=("time", "eligible"))]

    def add(self, run: JobRun) -> None:
        start = run.start
        if start is None or run.began_earlier or run.repeat:
            return
        text = run.columns.get("Eligible", "")
        seconds = start - (int(text) if len(text) == 10 and text.isdigit() else self._parse_eligible(text, start))
        account = run.account if self._is_day else ""
        if seconds < 0:
            self._unknown[account] += 1
            return
        self._new[account, run.partition, run.qos].append(seconds)
        self._jobs += 1
        if not self._jobs % _BATCH:
            self._count_new()

    def figure(self) -> str:
        return "waits"

    def save(self) -> object:
        self._count_new()
        rows = [[*key, list(waits), list(waits.values())] for key, waits in self._waits.items()]
        return {"rows": rows, "unknown": self._unknown, "rounded": self._is_rounded}

    def load(self, span: Span) -> None:
        saved = span.figures[self.figure()]
        for account, partition, qos, seconds, jobs in saved["rows"]:
            if self.query.counts(account):
                waits = self._waits[account if self._is_day else "", partition, qos]
                _add(waits, map(_rounded, seconds) if self._is_rounded and not saved["rounded"] else seconds, jobs)
                self._jobs += sum(jobs)
        for account in filter(self.query.counts, saved["unknown"]):
            self._unknown[account if self._is_day else ""] += saved["unknown"][account]
        self._round_if_many()

    def needs_days(self) -> bool:
        return self.query.accounts is not None

    def result(self, source: Source) -> Dict[str, object]:
        self._count_new()
        reason = None
        if self.figure() in source.lacks:
            reason = "The store lacks the waits of some days, which cannot be read again."
        elif source.lacks & {"Eligible", "Start"}:
            reason = "The export lacks the column Eligible or Start."
        if reason:
            self._waits.clear()
        everything = self._merged(()).get((), {})
        counts = [0] * (len(_BOUNDS) + 1)
        for seconds, jobs in everything.items():
            counts[bisect.bisect_right(_BOUNDS, seconds)] += jobs
        figures = {
            "known": not reason,
            "reason": reason,
            **_statistics(everything),
            "rounded": self._is_rounded,
            "unknown_jobs": sum(self._unknown.values()),
            "histogram": [{"under_seconds": bound, "jobs": jobs} for bound, jobs in zip((*_BOUNDS, None), counts)],
            "by_partition": self._rows({"partition": 1}),
            "by_qos": self._rows({"qos": 2}),
            "groups": self._rows({"partition": 1, "qos": 2}),
        }
        return {"waits": {**figures, "jobs": None, "unknown_jobs": None, "histogram": []} if reason else figures}

    def _parse_eligible(self, text: str, start: int) -> int:
        """Parse an exported time. Return the latest meaning not after `start`, or `start + 1` if there is none."""
        instants = parse_time(text, self.query.zone) or parse_time(year_first(text), self.query.zone)
        has_time = text.isdigit() or ":" in text
        return max((instant for instant in instants if instant <= start and has_time), default=start + 1)

    def _count_new(self) -> None:
        """Count in batches, because Counter.update is much faster than counting one value at a time."""
        self._round_if_many()
        while self._new:
            key, seconds = self._new.popitem()
            self._waits[key].update(map(_rounded, seconds) if self._is_rounded else seconds)

    def _round_if_many(self) -> None:
        if self._jobs > _MAX_EXACT and not self._is_day and not self._is_rounded:
            self._is_rounded = True
            for key, exact in self._waits.items():
                self._waits[key] = collections.Counter(_add({}, map(_rounded, exact), exact.values()))

    def _merged(self, positions: Iterable[int]) -> Dict[Tuple[str, ...], Dict[int, int]]:
        merged: DefaultDict[Tuple[str, ...], Dict[int, int]] = collections.defaultdict(dict)
        for key, waits in self._waits.items():
            _add(merged[tuple(key[at] for at in positions)], waits, waits.values())
        return merged

    def _rows(self, positions: Dict[str, int]) -> List[Dict[str, object]]:
        return [
            {**{field: name or None for field, name in zip(positions, key)}, **_statistics(waits)}
            for key, waits in sorted(self._merged(positions.values()).items())
        ]


def _add(waits: Dict[int, int], seconds: Iterable[int], jobs: Iterable[int]) -> Dict[int, int]:
    for wait, count in zip(seconds, jobs):
        waits[wait] = waits.get(wait, 0) + count
    return waits


def _statistics(waits: Dict[int, int]) -> Dict[str, object]:
    seconds = sorted(waits)
    so_far = list(itertools.accumulate(waits[wait] for wait in seconds))
    if not seconds:
        return {"jobs": 0, **dict.fromkeys(("median_seconds", "p95_seconds", "max_seconds"))}
    jobs = so_far[-1]

    def of_rank(rank: int) -> int:
        return seconds[bisect.bisect_left(so_far, rank)]

    return {
        "jobs": jobs,
        "median_seconds": (of_rank((jobs + 1) // 2) + of_rank(jobs // 2 + 1)) / 2,
        "p95_seconds": of_rank(-(-jobs * 95 // 100)),
        "max_seconds": seconds[-1],
    }
