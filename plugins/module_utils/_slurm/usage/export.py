"""A saved sacct export: opening it, dropping what it repeats, and clipping it to a period."""

import itertools
import os
import struct
from typing import Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ..._errors import InputError
from .export_json import json_lacks, json_records
from .export_text import TextExport
from .period import Period
from .records import Column, Record, Run, Source, Step, seconds_before
from .zone import Zone

MAX_GIB = 16
_MAX_LINE = 1 << 20


def read_export(
    path: str, period: Period, zone: Zone, columns: Sequence[Column], required: Mapping[str, str]
) -> Source:
    """`required` maps the columns that the caller cannot do without to the reason."""
    notes: List[str] = []
    pieces = _pieces(path)
    head = _head(pieces)
    start = "".join(head).lstrip()
    if "\0" in start:
        raise InputError(
            f"{path} is not UTF-8 text: it may be UTF-16, as PowerShell and Excel's Unicode Text write it, "
            "a workbook or compressed. Save it as CSV or text in UTF-8."
        )
    if start.startswith("{"):
        records = json_records(itertools.chain(head, pieces), path, columns)
        source = Source(_without_repeats(records, notes), notes, json_lacks(columns))
    else:
        table = TextExport(head, path, zone, columns)
        table.require({**required, **({} if period == Period() else {"Start": "since and until"})})
        source = Source(_without_repeats(table.records(pieces, notes), notes), notes, table.lacks)
    return source if period == Period() else source._replace(records=_clipped(source.records, period, notes))


def _pieces(path: str) -> Iterator[str]:
    """The file's lines. One longer than the limit comes in pieces."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            if os.fstat(file.fileno()).st_size > MAX_GIB << 30:
                raise InputError(f"{path} is larger than the limit of {MAX_GIB} GiB. Export a shorter period.")
            yield from iter(lambda: file.readline(_MAX_LINE), "")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _head(pieces: Iterator[str]) -> List[str]:
    """Enough of the file to tell its format and find its header."""
    head = []
    for piece in itertools.islice(pieces, 100):
        head.append(piece)
        if len(piece) == _MAX_LINE:
            break
    return head


class _Seen:
    """The seconds counted so far for each run, in 12 bytes a run. A dictionary would take ten times that."""

    def __init__(self) -> None:
        self._buckets: Dict[int, bytearray] = {}

    def add(self, key: str, seconds: int) -> Optional[int]:
        """The most seconds that this run had before, if it is not new."""
        digest = hash(key)
        bucket = self._buckets.setdefault(digest % 4093, bytearray())
        entry = struct.pack("<qI", digest, min(seconds, 0xFFFFFFFF))
        at = bucket.find(entry[:8])
        if at < 0:
            bucket += entry
            return None
        before: int = struct.unpack_from("<I", bucket, at + 8)[0]
        if seconds > before:
            bucket[at : at + 12] = entry
        return before


def _without_repeats(records: Iterable[Tuple[str, Record]], notes: List[str]) -> Iterator[Record]:
    """Exports that were joined hold a job twice if it ran across the seam, the second time for longer."""
    seen, repeats = _Seen(), 0
    for cluster, record in records:
        if isinstance(record, Run) and record.start and record.allocated.cpus:
            before = seen.add(f"{cluster} {record.id} {record.start}", record.seconds)
            if before is not None:
                repeats += 1
                counted = min(before, record.seconds)
                start, seconds = record.start + counted, record.seconds - counted
                record = record._replace(start=start, seconds=seconds, suspended=0, repeat=True)
        yield record
    if repeats:
        notes.append(f"Rows that repeat an earlier job with the same start were counted once: {repeats}.")


def _clipped(records: Iterable[Record], period: Period, notes: List[str]) -> Iterator[Record]:
    since, until = period.since or 0, period.until or 1 << 62
    outside, estimated = False, 0
    for record in records:
        if isinstance(record, Step):
            if not outside:
                yield record
            continue
        start, end = record.start, record.end
        outside = start is not None and end is not None and (start >= until or (start < since and end <= since))
        if outside:
            continue
        if start is not None and end is not None and (start < since or end > until):
            estimated += record.suspended > 0
            seconds = seconds_before(record, until) - seconds_before(record, since)
            start, end = max(start, since), min(end, until)
            suspended = record.suspended and max(0, end - start - seconds)
            record = record._replace(start=start, end=end, seconds=seconds, suspended=suspended)
        yield record
    if estimated:
        notes.append(
            f"Suspended jobs that cross an edge of the period have an estimated share in it: {estimated}. "
            "An export does not say when a job was suspended. Export with sacct -T, -S and -E to be exact."
        )
