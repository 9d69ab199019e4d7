"""Runs sacct, and splits its output into rows."""

from typing import Iterator, List, Sequence

from .._errors import ParseError
from .._runner import Runner
from .jobs import new_mark

COMMAND = ("sacct", "--allusers", "--local", "--duplicates", "--parsable2", "--noheader", "--noconvert")
# Without --state, sacct selects a period's jobs by their Eligible time. That time is missing if a job was held while it
# ran, and in 22.05 for some tasks of arrays. RUNNING selects every job that ran, except one that is suspended now.
RUNNING = "RUNNING"
# This makes slurmdbd search its suspensions for every job that it has, which is slow.
RUNNING_OR_SUSPENDED = "RUNNING,SUSPENDED"
# sacct reads -S and -E in local time, which is ambiguous when summer time ends.
_ENVIRONMENT = {"TZ": "UTC"}


def argv(options: Sequence[str], columns: Sequence[str], mark: str) -> List[str]:
    return [*COMMAND, *options, f"--delimiter={mark}", f"--format={','.join(columns)}"]


def read_rows(runner: Runner, options: Sequence[str], columns: Sequence[str]) -> Iterator[List[str]]:
    """Any column but the last may hold line breaks. Without enforcement, `--account` takes any text."""
    mark, width = new_mark(), len(columns)
    rest, unfinished = b"", ""
    for chunk in runner.stream(argv(options, columns, mark), _ENVIRONMENT):
        complete, line_break, rest = (rest + chunk).rpartition(b"\n")
        for line in complete.decode("utf-8", "replace").split("\n") if line_break else ():
            cells = (unfinished + line).split(mark)
            if len(cells) == width:
                unfinished = ""
                yield cells
            elif 1 < len(cells) < width:
                unfinished += line + "\n"
            else:
                raise ParseError(f"sacct printed a line that does not have {width} fields: {line[:200]!r}")
    if rest or unfinished:
        raise ParseError(f"sacct stopped in the middle of a line: {(rest or unfinished)[:200]!r}")
