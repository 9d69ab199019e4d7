"""Reads the output of `sacct --json` (Slurm 21.08 or later) one job at a time."""

import json
import re
from typing import Dict, FrozenSet, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ..._errors import InputError, ParseError
from .records import Column, JobRun, Record, Step, allocation, gpu_utilization, gpus_requested

_JOBS = re.compile(r'"jobs"\s*:\s*\[')
_BETWEEN_JOBS = re.compile(r"[\s,]*")
_MAX_JOB_MIB = 256
_MAX_AROUND_JOBS = 1 << 22
# Slurm's "no value" and "infinite" in 32 bits, which older releases print as they are.
_NO_VALUE = (0xFFFFFFFE, 0xFFFFFFFF)


def json_lacks(columns: Sequence[Column]) -> FrozenSet[str]:
    return frozenset(column.name for column in columns) - {column.name for column in columns if column.json_path}


def json_records(pieces: Iterable[str], where: str, columns: Sequence[Column] = ()) -> Iterator[Tuple[str, Record]]:
    """Yield each record with its cluster's name."""
    for position, entry in enumerate(_jobs(iter(pieces), where), 1):
        try:
            job = _mapping(entry)
            cluster, run = str(job.get("cluster") or ""), _run(job, columns)
            steps = (_step(run.id, _mapping(step), columns) for step in _list(job.get("steps")))
            records: List[Record] = [run, *steps]
        except (KeyError, TypeError, ValueError, OverflowError, ParseError) as error:
            cause = f"lacks {error}" if isinstance(error, KeyError) else f"has a wrong value ({error})"
            raise InputError(
                f"Job number {position} in {where} {cause}. Give the output of sacct --json, not of squeue."
            ) from error
        yield from ((cluster, record) for record in records)


def _jobs(pieces: Iterator[str], where: str) -> Iterator[object]:
    text = _more(pieces, _MAX_AROUND_JOBS)
    opening = _JOBS.search(text)
    if not opening:
        raise InputError(f'{where} has no list of "jobs". Give the output of sacct --json.')
    before, at = text[: opening.end()], opening.end()
    decoder = json.JSONDecoder()
    while True:
        gap = _BETWEEN_JOBS.match(text, at)
        at = gap.end() if gap else at
        if text.startswith("]", at):
            break
        try:
            job, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            text, at = text[at:], 0
            more = _more(pieces, max(len(text), 1 << 20)) if len(text) < _MAX_JOB_MIB << 20 else ""
            if not more:
                raise _damaged(where, error) from error
            text += more
        else:
            yield job
    _check_envelope(before + text[at:] + _more(pieces, _MAX_AROUND_JOBS), where)


def _more(pieces: Iterator[str], size: int) -> str:
    taken = []
    for piece in pieces:
        taken.append(piece)
        size -= len(piece)
        if size <= 0:
            break
    return "".join(taken)


def _check_envelope(text: str, where: str) -> None:
    try:
        errors = json.loads(text).get("errors")
    except (ValueError, RecursionError) as error:
        raise _damaged(where, error) from error
    if errors:
        raise InputError(
            f"{where} is incomplete, because sacct reported an error: {str(errors)[:300]}. Export it again."
        )


def _damaged(where: str, error: Exception) -> InputError:
    cause = getattr(error, "msg", "nested too deeply")
    return InputError(f"{where} is not one complete JSON document ({cause}). It may be cut short: export it again.")


def _run(job: Mapping[str, object], columns: Sequence[Column]) -> JobRun:
    times, tres, state = _mapping(job["time"]), _mapping(job["tres"]), _mapping(job["state"])["current"]
    seconds, start = _number(times["elapsed"]) or 0, _number(times["start"]) or None
    suspended = max(0, _number(times.get("suspended")) or 0)
    end = start and max(_number(times["end"]) or start + seconds + suspended, start)
    if seconds < 0 or not all(0 <= (instant or 0) < 1 << 35 for instant in (start, end)):
        raise ValueError(f"time is {str(times)[:200]}")
    states = [state] if isinstance(state, str) else _list(state)
    return JobRun(
        _job_id(job),
        str(job.get("account") or ""),
        str(job.get("user") or ""),
        str(job.get("partition") or ""),
        str(job.get("qos") or ""),
        # A flag such as REQUEUED follows the base state, and is what sacct prints in its place.
        next((flag for flag in ("REQUEUED", "RESIZING") if flag in states), str(states[0]) if states else ""),
        start,
        end,
        seconds,
        allocation(_tres(tres["allocated"]) if start else ""),
        suspended,
        gpus_requested(_tres(tres.get("requested"))),
        str(job["job_id"]),
        columns=_cells(job, columns),
    )


def _job_id(job: Mapping[str, object]) -> str:
    for key, part, mark in (("array", "task_id", "_"), ("het", "job_offset", "+")):
        group = _mapping(job.get(key) or {})
        leader, index = _number(group.get("job_id")), _number(group.get(part))
        if leader and index is not None:
            return f"{leader}{mark}{index}"
    return str(job["job_id"])


def _step(job: str, step: Mapping[str, object], columns: Sequence[Column]) -> Step:
    name, tres = _mapping(step["step"])["id"], _mapping(step["tres"])
    if isinstance(name, dict):
        name = name["step_id"]
    gpus = allocation(_tres(tres.get("allocated"))).gpus
    # sacct's JSON calls TRESUsageIn "requested".
    usage = _tres(_mapping(tres.get("requested") or {}).get("total"))
    return Step(job, str(name).rpartition(".")[2], gpus, gpu_utilization(usage, gpus), _cells(step, columns))


def _cells(record: Mapping[str, object], columns: Sequence[Column]) -> Dict[str, str]:
    cells = {column.name: "" for column in columns}
    cells.update((column.name, _cell(record, column.json_path)) for column in columns if column.json_path)
    return cells


def _cell(record: Mapping[str, object], path: Sequence[str]) -> str:
    """Return the value at `path` as text, or an empty string if there is none."""
    value: object = record
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, list):
        return ",".join(value) if all(isinstance(item, str) for item in value) else _tres(value)
    if not isinstance(value, str):
        value = _number(value)
    return "" if value is None else str(value)


def _tres(entries: object) -> str:
    counts = ((entry["type"], entry.get("name"), _number(entry["count"])) for entry in map(_mapping, _list(entries)))
    return ",".join(f"{kind}/{name}={n}" if name else f"{kind}={n}" for kind, name, n in counts if n is not None)


def _number(value: object) -> Optional[int]:
    """Up to Slurm 22.05 a number is plain or null. From 23.02, some numbers are {set, infinite, number}."""
    if isinstance(value, dict):
        value = value["number"] if value["set"] and not value.get("infinite") else None
    if value is None or value in _NO_VALUE:
        return None
    if not isinstance(value, (int, float, str)):
        raise TypeError(f"{str(value)[:80]} is not a number")
    return int(value)


def _mapping(value: object) -> Dict[str, object]:
    if not isinstance(value, dict):
        raise TypeError(f"{str(value)[:80]} is not an object")
    return value


def _list(value: object) -> List[object]:
    if value and not isinstance(value, list):
        raise TypeError(f"{str(value)[:80]} is not a list")
    return value if isinstance(value, list) else []
