"""Converts the rows of a `sacct -P` export into runs and steps."""

import collections
import functools
import operator
import re
import unicodedata
from typing import Counter, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._dates import year_first
from ..._errors import InputError, ParseError
from ..times import duration_seconds
from .export_readings import Fields
from .period import parse_time
from .records import Column, JobRun, Record, Step, allocation, gpu_utilization, gpus_requested
from .table import SacctTable
from .zone import Zone


class _Row(NamedTuple):
    """The columns that are read. A column that the export lacks is an empty string."""

    jobid: str
    jobidraw: str
    cluster: str
    account: str
    user: str
    partition: str
    qos: str
    state: str
    start: str
    end: str
    elapsedraw: str
    elapsed: str
    suspended: str
    alloctres: str
    reqtres: str
    tresusageintot: str
    tresusageinave: str
    for_collectors: Tuple[str, ...]


_OWN_COLUMNS = len(_Row._fields) - 1
_OPTIONAL_COLUMNS = ("Account", "User", "Partition", "QOS", "State", "Start")
_JOB_ID = re.compile(r"([0-9]+(?:_[0-9]+|_\[.*|\+[0-9]+)?)(?:[.,]([A-Za-z]+|[0-9]+(?:\+[0-9]+)?))?")
_DURATION = re.compile(r"(?:[0-9]{1,5}-)?[0-9]{1,6}:[0-5][0-9]:[0-5][0-9]")
# Seconds are integers, so three digits after a separator are thousands, unless every value ends in .000.
_SECONDS = re.compile(r"([0-9]{1,10})(?:[.,]00?)?|([0-9]{1,3}(?:[,.' \xa0\u202f][0-9]{3}){1,2})")
_NO_TIME = ("", "unknown", "none", "n/a", "0")
_UNBILLED = {"qos", "state", "reqtres", "tresusageintot", "tresusageinave", "for_collectors"}
# Values that cannot be the truncated beginning of a longer value.
_COMPLETE_VALUE = re.compile(
    r"[0-9-]*[0-9]:[0-9]{2}:[0-9]{2}|.*[T ][0-9]{2}:[0-9]{2}:[0-9]{2}|Unknown|None|COMPLETED|FAILED|TIMEOUT|RUNNING"
)
_NOTES = {
    "no nodes": "Jobs whose AllocTRES lacks the node= that the others have may be cut short, and billed too little: "
    "{}. Export them again.",
    "short": "Jobs whose ElapsedRaw is only the first digits of the time from Start to End may be cut short, and "
    "billed too little: {}. Export them again.",
    "timeless": "Jobs with an empty elapsed time, and no Start and End, are counted with no time: {}. "
    "Export them again.",
    "unclear": "Jobs with the delimiter in a free-text column are billed, but their State, QOS or another unbilled "
    "column is ambiguous and is ignored: {}. Export with sacct --delimiter.",
    "running": "Jobs that were still running are counted with no time: {}. Add ElapsedRaw to the export.",
    "twice": "Jobs that began or ended in the repeated hour at the end of summer time may be off by an hour: {}. "
    "Add ElapsedRaw to the export.",
}


class TextExport:
    def __init__(self, head: Sequence[str], path: str, zone: Zone, wanted: Sequence[Column]) -> None:
        self._wanted = [column.name for column in wanted]
        names = [*_Row._fields[:_OWN_COLUMNS], *map(str.lower, self._wanted)]
        self._table = SacctTable(head, path, set(names))
        self._zone = zone
        columns = self._table.columns
        self._has = set(columns)
        self._pick = operator.itemgetter(*(columns.index(name) if name in columns else -1 for name in names))
        self._warnings: Counter[str] = collections.Counter()
        self._last_job, self._last_billed = "", False
        self._no_decimals = False
        self._required: Mapping[str, str] = {}
        self._jobs = 0  # jobs that have CPUs
        self._unnamed: Counter[str] = collections.Counter()  # for each column, how many of those jobs leave it empty
        self._names = [name for name in ("account", "user", "partition", "qos") if name in self._has]
        self.lacks = frozenset(name for name in (*_OPTIONAL_COLUMNS, *self._wanted) if name.lower() not in self._has)

    def require(self, required: Mapping[str, str]) -> None:
        self._required = required
        missing = [f"{name} (for {why})" for name, why in required.items() if name in self.lacks]
        if not self._has & {"jobid", "jobidraw"}:
            missing.append("JobID")
        if "alloctres" not in self._has:
            missing.append("AllocTRES")
        if not self._has & {"elapsed", "elapsedraw"} and not self._has >= {"start", "end"}:
            missing.append("ElapsedRaw (or Elapsed, or both Start and End)")
        if missing:
            raise InputError(
                f"{self._table.path} lacks the column {' and the column '.join(missing)}. Export with sacct -a -D -P "
                "-o JobID,Account,User,Partition,QOS,State,Start,End,ElapsedRaw,ReqTRES,AllocTRES."
            )

    def records(self, rest: Iterable[str], notes: List[str]) -> Iterator[Tuple[str, Record]]:
        """Yield each record with its cluster's name."""
        for line, readings in self._table.rows(rest):
            try:
                row = self._row(readings[0]) if len(readings) == 1 else self._only_reading(readings)
                record = self._record(row)
            except ParseError as error:
                hint = " The file ends inside this line, so it may be cut short." if self._table.at_open_end else ""
                raise InputError(f"Line {line} of {self._table.path}: {error}{hint}") from error
            if self._table.at_open_end and not self._is_complete(readings[0][-1].strip(), record):
                notes.append(
                    f"{self._table.path} ends inside line {line}, with no line break. If the file is cut short, that "
                    "job is billed too little and later jobs are missing. Export it again, or add the line break."
                )
            if isinstance(record, JobRun):
                self._last_job, self._last_billed = record.id, "billing=" in row.alloctres
                if record.allocated.cpus:
                    self._count(row, record)
            yield row.cluster, record
        notes.extend(self._notes())

    def _count(self, row: _Row, run: JobRun) -> None:
        self._jobs += 1
        if not run.allocated.nodes:
            self._warnings["no nodes"] += 1
        for name in self._names:
            if not getattr(row, name):
                self._unnamed[name] += 1
                self._table.layout.seen_empty.add(name)

    def _notes(self) -> Iterator[str]:
        if self._warnings["no nodes"] == self._jobs or self._table.columns[-1] != "alloctres":
            del self._warnings["no nodes"]
        yield from (_NOTES[warning].format(count) for warning, count in sorted(self._warnings.items()))
        for name, why in self._required.items():
            if self._unnamed[name.lower()]:
                yield f"Jobs whose {name} is empty, though it is needed for {why}: {self._unnamed[name.lower()]}."
        if not self._has & {"elapsed", "elapsedraw", "suspended"}:
            yield "Time that jobs were suspended, if any, is counted. Add ElapsedRaw to the export."

    def _is_complete(self, value: str, record: Record) -> bool:
        """Return whether the last value is complete. Editors also drop the last line break, which is harmless."""
        column = self._table.columns[-1]
        if column == "alloctres":
            # Slurm lists node= last, and each node has at least one CPU.
            allocated = allocation(value)
            return bool(re.search(r",node=[0-9]+$", value, re.IGNORECASE)) and allocated.nodes * 10 > allocated.cpus
        if column == "elapsedraw" and isinstance(record, JobRun) and self._has >= {"start", "end"}:
            return bool(value) and record.seconds * 10 > (record.end or 0) - (record.start or 0)
        return not column or (column in _Row._fields and bool(_COMPLETE_VALUE.fullmatch(value)))

    def _row(self, fields: Fields) -> _Row:
        cells = tuple(map(str.strip, self._pick([*fields, ""])))
        return _Row._make((*cells[:_OWN_COLUMNS], cells[_OWN_COLUMNS:]))

    def _only_reading(self, readings: Sequence[Fields]) -> _Row:
        rows = list(dict.fromkeys(map(self._row, readings)))
        if len(rows) > 1:
            warnings = self._warnings.copy()
            rows = [row for row in rows if self._is_valid(row)]
            self._warnings = warnings
        unclear = {name for name, values in zip(_Row._fields, zip(*rows)) if len(set(values)) > 1}
        is_free = unclear.isdisjoint(("jobid", "jobidraw")) and all(map(_bills_nothing, rows))
        if not rows or (unclear - _UNBILLED and not is_free):
            which = ", ".join(sorted(unclear - _UNBILLED))
            raise ParseError(
                f"a job's name, command or comment holds the delimiter, so the columns cannot be told apart"
                f"{which and f' ({which})'}. Export without such columns, or with sacct --delimiter."
            )
        self._warnings.update(["unclear"] if unclear and not is_free else [])
        empty = self._row([""] * len(self._table.columns))
        return rows[0]._replace(**{name: getattr(empty, name) for name in unclear})

    def _is_valid(self, row: _Row) -> bool:
        try:
            self._record(row)
        except ParseError:
            return False
        return True

    def _record(self, row: _Row) -> Record:
        match = _JOB_ID.fullmatch(row.jobid or row.jobidraw)
        if not match:
            raise ParseError(f'"{(row.jobid or row.jobidraw)[:80]}" is not a job id. Remove lines that are not jobs.')
        job, step = match.group(1), self._step_id(match.group(1), match.group(2), row)
        allocated = allocation(row.alloctres)
        columns = dict(zip(self._wanted, row.for_collectors))
        if step is not None:
            # TRESUsageInAve is an average over tasks, and each task usually has one GPU.
            usage = (row.tresusageintot, allocated.gpus) if row.tresusageintot else (row.tresusageinave, 1)
            return Step(job, step, allocated.gpus, gpu_utilization(*usage), columns)
        if row.alloctres and not allocated.cpus:
            raise ParseError(f'AllocTRES is "{row.alloctres[:80]}", with no CPUs. It may have been cut at a comma.')
        labels = _labels(row.account, row.user, row.partition, row.qos)
        suspended = _duration("Suspended", row.suspended) if row.suspended else 0
        start, end, seconds = self._times(row, suspended) if allocated.cpus or _has_run(row) else (None, None, 0)
        # A gap of less than a minute may only mean that a spreadsheet dropped the seconds.
        if start and end and end - start - seconds >= (60 if row.start.count(":") == 1 else 1):
            suspended = end - start - seconds
            if self._table.columns[-1] == "elapsedraw" and seconds and str(end - start).startswith(row.elapsedraw):
                self._warnings["short"] += 1
        if start is None and "start" in self._has:
            if seconds:
                raise ParseError(f"job {job} ran for {seconds} seconds but has no Start. Export it again.")
            allocated = allocation("")
        state = row.state.partition(" ")[0].upper()
        requested = gpus_requested(row.reqtres)
        return JobRun(
            job, *labels, state, start, end, seconds, allocated, suspended, requested, row.jobidraw, columns=columns
        )

    def _step_id(self, job: str, step: Optional[str], row: _Row) -> Optional[str]:
        """Return the step id, or None for a job row. Only job rows have a user, a partition and billing.

        The id alone is not enough: a spreadsheet saves step 12.0 as 12, and a data frame saves job 12 as 12.0.
        """
        if step not in (None, "0"):
            return step
        owned, billed = bool(row.user or row.partition), "billing=" in row.alloctres
        if step == "0":
            return None if billed and job != self._last_job else step
        if owned or billed or not row.alloctres:
            return None
        return "0" if self._has & {"user", "partition"} or (job == self._last_job and self._last_billed) else None

    def _times(self, row: _Row, suspended: int) -> Tuple[Optional[int], Optional[int], int]:
        seconds = self._elapsed(row)
        starts = self._instants("Start", row.start, seconds is None)
        ends = self._instants("End", row.end, seconds is None)
        if not starts:
            if seconds is None and not row.start:
                self._warnings["timeless"] += 1
            return None, None, seconds or 0
        if not ends:
            self._warnings.update(["running"] if seconds is None else [])
            return starts[0], starts[0] + (seconds or 0) + suspended, seconds or 0
        if seconds == 0 and starts[0] > ends[-1]:
            # sacct -T ends a job that only waited in the period at the period's end, and keeps its later Start.
            return None, None, 0
        spans = [(start, end) for start in starts for end in ends if start <= end]
        if not spans:
            raise ParseError(f"End is {row.end}, before the Start of {row.start}. Check timezone.")
        if seconds is None:
            self._warnings.update(["twice"] if len(spans) > 1 else [])
            seconds = max(0, spans[0][1] - spans[0][0] - suspended)
        length = seconds + suspended
        start, end = spans[0] if len(spans) == 1 else min(spans, key=lambda span: abs(span[1] - span[0] - length))
        return start, end, seconds

    def _instants(self, column: str, text: str, needs_seconds: bool) -> Tuple[int, ...]:
        if text.lower() in _NO_TIME:
            return ()
        instants = parse_time(text, self._zone) or parse_time(year_first(text), self._zone)
        if not instants or not (text.isdigit() or text.count(":") > needs_seconds):
            raise ParseError(
                f'{column} is "{text[:80]}", not a complete, unambiguous date and time, such as 2025-03-01T08:00:00. '
                "A spreadsheet may have rewritten it: use the file as sacct wrote it, or import the column as text."
            )
        return instants

    def _elapsed(self, row: _Row) -> Optional[int]:
        if not row.elapsedraw:
            return _duration("Elapsed", row.elapsed) if row.elapsed else None
        match = _SECONDS.fullmatch(row.elapsedraw)
        self._no_decimals = self._no_decimals or not row.elapsedraw.endswith((".000", ",000"))
        if not match or not self._no_decimals:
            raise ParseError(f'ElapsedRaw is "{row.elapsedraw[:80]}". Give whole seconds, in digits only.')
        return int(match.group(1) or re.sub("[^0-9]", "", match.group(2)))


def _bills_nothing(row: _Row) -> bool:
    return "." in row.jobid + row.jobidraw or not (row.alloctres or _has_run(row))


def _has_run(row: _Row) -> bool:
    elapsed = row.elapsedraw or row.elapsed
    if elapsed:
        return bool(re.search("[1-9]", elapsed))
    return row.start.lower() not in _NO_TIME and row.start != row.end and row.state.upper() != "PENDING"


@functools.lru_cache(maxsize=1 << 14)
def _labels(account: str, user: str, partition: str, qos: str) -> Tuple[str, str, str, str]:
    if "\ufffd" in account + user + partition + qos:
        raise ParseError("a name is not in UTF-8. Save the file as UTF-8.")
    # Slurm stores accounts and QOS in lower case, so a different letter case is the same name typed by hand.
    account, qos = (unicodedata.normalize("NFKC", name).lower() for name in (account, qos))
    return account, user, partition, qos


def _duration(column: str, text: str) -> int:
    seconds = duration_seconds(text, _DURATION)
    if seconds is None:
        raise ParseError(
            f'{column} is "{text[:80]}", not [days-]hours:minutes:seconds. '
            "A spreadsheet may have rewritten it: use the file as sacct wrote it, or export ElapsedRaw."
        )
    return seconds
