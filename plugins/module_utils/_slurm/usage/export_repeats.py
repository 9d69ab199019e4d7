"""Counting each second of a job once, in exports that were joined.

A job that ran across the seam is there twice. With `sacct -T` the two rows have different starts, each cut to its
export's period. The runs of a requeued job never overlap, so rows of one job that do are the same run.
"""

import collections
import struct
from typing import Counter, Dict, Iterable, Iterator, List, NamedTuple, Tuple

from .records import Record, Run

_ENTRY = struct.Struct("<qqIIH")
_MOST = 0xFFFFFFFF
_NOTES = {
    "repeat": "Rows that repeat time which an earlier row of the same job has were counted once: {}.",
    "suspended": "Suspended jobs in exports whose periods overlap have an estimated time: {}. An export does not say "
    "when a job was suspended. Export the whole period at once to be exact.",
    "other": "Rows that have the id of another job that ran at the same time were counted as well: {}. "
    "If the file joins several clusters, add Cluster to the export; if not, remove one of each pair.",
    "undated": "Rows that repeat a job's id were counted as further runs: {}. Without Start, a requeued job cannot be "
    "told from exports that overlap. Add Start and End to the export.",
}


class _Span(NamedTuple):
    start: int
    length: int
    seconds: int  # those of its length in which the job was not suspended
    kind: int  # a digest of whose the job is and what it has

    @property
    def end(self) -> int:
        return self.start + self.length


class _Counted:
    """The spans counted so far for each job, in 26 bytes each. A dictionary would take ten times that."""

    def __init__(self) -> None:
        self._buckets: Dict[int, bytearray] = collections.defaultdict(bytearray)

    def spans(self, job: int) -> List[_Span]:
        bucket, key = self._buckets[job % 16381], struct.pack("<q", job)
        found = []
        at = bucket.find(key)
        while at >= 0:
            if at % _ENTRY.size == 0:
                found.append(_Span(*_ENTRY.unpack_from(bucket, at)[1:]))
            at = bucket.find(key, at + 1)
        return found

    def add(self, job: int, start: int, end: int, seconds: int, kind: int) -> None:
        self._buckets[job % 16381] += _ENTRY.pack(job, start, min(end - start, _MOST), min(seconds, _MOST), kind)


def without_repeats(records: Iterable[Tuple[str, Record]], notes: List[str]) -> Iterator[Record]:
    """`records` has each with its cluster's name."""
    counted = _Counted()
    doubts: Counter[str] = collections.Counter()
    for cluster, record in records:
        if not (isinstance(record, Run) and record.allocated.cpus):
            yield record
            continue
        job, kind = hash((cluster, record.id)), hash((record.account, record.user, record.allocated)) & 0xFFFF
        earlier = counted.spans(job)
        if not earlier or record.start is None:
            if earlier:
                doubts["undated"] += 1
            counted.add(job, record.start or 0, record.end or 0, record.seconds, kind)
            yield record
            continue
        for part in _new_parts(record, kind, earlier, doubts):
            if part.seconds or not part.repeat:
                counted.add(job, part.start or 0, part.end or 0, part.seconds, kind)
            yield part
    notes.extend(note.format(doubts[doubt]) for doubt, note in _NOTES.items() if doubts[doubt])


def _new_parts(run: Run, kind: int, earlier: List[_Span], doubts: Counter[str]) -> List[Run]:
    """What the run adds to the spans that its job already has. One that adds nothing still gives its state."""
    start, end = run.start or 0, run.end or 0
    met = [span for span in earlier if span.start == start or (span.start < end and start < span.end)]
    kinds = {kind, *(span.kind for span in met if span.start == start)}
    same = sorted(span for span in met if span.kind in kinds)
    if not same:
        doubts["other"] += bool(met)
        return [run]
    doubts["repeat"] += 1
    gaps, at = [], start
    for span in same:
        if at < span.start:
            gaps.append((at, span.start))
        at = max(at, span.end)
    if at < end:
        gaps.append((at, end))
    length = sum(until - since for since, until in gaps)
    if not length:
        return [run._replace(start=end, seconds=0, suspended=0, repeat=True)]
    seconds = max(0, run.seconds - sum(_ran_in_both(run, span, doubts) for span in same))
    parts, passed = [], 0
    for since, until in gaps:
        share = seconds * (passed + until - since) // length - seconds * passed // length
        passed += until - since
        suspended = run.suspended and max(0, until - since - share)
        parts.append(run._replace(start=since, end=until, seconds=share, suspended=suspended, repeat=True))
    return parts


def _ran_in_both(run: Run, span: _Span, doubts: Counter[str]) -> int:
    shared = min(run.end or 0, span.end) - max(run.start or 0, span.start)
    if shared == span.length:
        return span.seconds
    if not run.suspended or span.seconds >= span.length:
        return shared
    doubts["suspended"] += 1
    return span.seconds * shared // span.length
