"""Counts each second of a job only once in concatenated exports.

A job that ran across the boundary of two exports appears twice. With `sacct -T`, each row is truncated to its export's
period. The runs of a requeued job never overlap, so overlapping rows of one job must be the same run.
"""

import collections
import struct
from typing import Counter, Dict, Iterable, Iterator, List, NamedTuple, Tuple

from .records import JobRun, Record

_ENTRY = struct.Struct("<qqIIH")
_MAX_UINT32 = 0xFFFFFFFF
_NOTES = {
    "repeat": "Rows that overlap an earlier row of the same job were counted once: {}.",
    "suspended": "Suspended jobs in exports whose periods overlap have an estimated time: {}. An export does not say "
    "when a job was suspended. Export the whole period at once for exact figures.",
    "other": "Rows that have the id of another job that ran at the same time were counted as well: {}. "
    "If the file joins several clusters, add Cluster to the export; if not, remove one of each pair.",
    "undated": "Rows that repeat a job's id were counted as further runs: {}. Without Start, a requeued job looks the "
    "same as a job in two overlapping exports. Add Start and End to the export.",
}


class _Span(NamedTuple):
    start: int
    length: int
    seconds: int  # the part of `length` in which the job was not suspended
    kind: int  # a hash of the job's account, user and allocation

    @property
    def end(self) -> int:
        return self.start + self.length


class _CountedSpans:
    """The time spans counted so far for each job, packed in 26 bytes each. A dictionary would be ten times larger."""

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
        self._buckets[job % 16381] += _ENTRY.pack(
            job, start, min(end - start, _MAX_UINT32), min(seconds, _MAX_UINT32), kind
        )


def without_repeats(records: Iterable[Tuple[str, Record]], notes: List[str]) -> Iterator[Record]:
    """Remove repeated time from `records`, which are pairs of a cluster name and a record."""
    counted = _CountedSpans()
    warnings: Counter[str] = collections.Counter()
    for cluster, record in records:
        if not (isinstance(record, JobRun) and record.allocated.cpus):
            yield record
            continue
        job, kind = hash((cluster, record.id)), hash((record.account, record.user, record.allocated)) & 0xFFFF
        earlier = counted.spans(job)
        if not earlier or record.start is None:
            if earlier:
                warnings["undated"] += 1
            counted.add(job, record.start or 0, record.end or 0, record.seconds, kind)
            yield record
            continue
        for part in _new_parts(record, kind, earlier, warnings):
            if part.seconds or not part.repeat:
                counted.add(job, part.start or 0, part.end or 0, part.seconds, kind)
            yield part
    notes.extend(note.format(warnings[warning]) for warning, note in _NOTES.items() if warnings[warning])


def _new_parts(run: JobRun, kind: int, earlier: List[_Span], warnings: Counter[str]) -> List[JobRun]:
    """Return the parts of the run not yet counted. A run with no new time is returned empty, to keep its state."""
    start, end = run.start or 0, run.end or 0
    overlapping = [span for span in earlier if span.start == start or (span.start < end and start < span.end)]
    kinds = {kind, *(span.kind for span in overlapping if span.start == start)}
    same = sorted(span for span in overlapping if span.kind in kinds)
    if not same:
        warnings["other"] += bool(overlapping)
        return [run]
    warnings["repeat"] += 1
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
    seconds = max(0, run.seconds - sum(_ran_in_both(run, span, warnings) for span in same))
    parts, passed = [], 0
    for since, until in gaps:
        share = seconds * (passed + until - since) // length - seconds * passed // length
        passed += until - since
        suspended = run.suspended and max(0, until - since - share)
        parts.append(run._replace(start=since, end=until, seconds=share, suspended=suspended, repeat=True))
    return parts


def _ran_in_both(run: JobRun, span: _Span, warnings: Counter[str]) -> int:
    shared = min(run.end or 0, span.end) - max(run.start or 0, span.start)
    if shared == span.length:
        return span.seconds
    if not run.suspended or span.seconds >= span.length:
        return shared
    warnings["suspended"] += 1
    return span.seconds * shared // span.length
