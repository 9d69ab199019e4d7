"""Opens a saved sacct export, checks that it has jobs to bill, and clips the jobs to a period."""

import itertools
import os
from typing import Iterable, Iterator, List, Mapping, Sequence

from ..._errors import InputError
from .export_json import json_lacks, json_records
from .export_repeats import without_repeats
from .export_suspects import marking_truncated, without_runaways
from .export_text import TextExport
from .period import Period
from .records import Column, JobRun, Record, Source, Step, seconds_before
from .zone import Zone

MAX_GIB = 16
_MAX_LINE = 1 << 20


def read_export(
    path: str,
    period: Period,
    zone: Zone,
    columns: Sequence[Column],
    required: Mapping[str, str],
    runaways: List[JobRun],
) -> Source:
    """`required` maps each column that the caller needs to the reason why it is needed.

    `runaways` is filled as the records are consumed.
    """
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
        named, lacks = json_records(itertools.chain(head, pieces), path, columns), json_lacks(columns)
    else:
        table = TextExport(head, path, zone, columns)
        table.require({**required, **({} if period == Period() else {"Start": "since and until"})})
        named, lacks = table.records(pieces, notes), table.lacks
    records = without_runaways(_with_resources(without_repeats(named, notes), path, notes), notes, runaways)
    records = marking_truncated(records, period, zone)
    return Source(records if period == Period() else _clipped(records, period, notes), notes, lacks)


def _pieces(path: str) -> Iterator[str]:
    """Yield the file's lines. A line longer than the limit is yielded in pieces."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            if os.fstat(file.fileno()).st_size > MAX_GIB << 30:
                raise InputError(f"{path} is larger than the limit of {MAX_GIB} GiB. Export a shorter period.")
            yield from iter(lambda: file.readline(_MAX_LINE), "")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _head(pieces: Iterator[str]) -> List[str]:
    """Return enough lines to detect the file's format and find its header."""
    head = []
    for piece in itertools.islice(pieces, 100):
        head.append(piece)
        if len(piece) == _MAX_LINE:
            break
    return head


def _with_resources(records: Iterable[Record], path: str, notes: List[str]) -> Iterator[Record]:
    """Check that the export has jobs and that jobs that ran have CPUs. Otherwise the bill would be empty."""
    runs = steps = billed = empty = 0
    first = ""
    for record in records:
        if isinstance(record, Step):
            steps += 1
        else:
            runs += 1
            if record.allocated.cpus:
                billed += 1
            elif record.seconds:
                empty, first = empty + 1, first or record.id
        yield record
    if steps and not runs:
        raise InputError(
            f"{path} has only steps and no job rows. A job row has an id such as 12, a User, a Partition and "
            "AllocTRES. Export it again, and do not remove any rows or cells."
        )
    if empty and not billed:
        raise InputError(
            f"AllocTRES is empty for every job that ran in {path}, so nothing could be billed. Export it again on a "
            "host that reaches slurmdbd. Without slurmdbd, or with --completion, sacct has no AllocTRES."
        )
    if empty:
        notes.append(
            f"Jobs that ran and have an empty AllocTRES are missing from every figure: {empty}, the first being "
            f"{first}. Export them again."
        )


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
            record = record.clipped(start, end, seconds, suspended)
        yield record
    if estimated:
        notes.append(
            f"Suspended jobs that cross an edge of the period have an estimated share in it: {estimated}. "
            "An export does not say when a job was suspended. Export with sacct -T, -S and -E for exact figures."
        )
