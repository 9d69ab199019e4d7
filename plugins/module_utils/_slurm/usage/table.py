"""Finding the header and the rows of `sacct -P` text, also after a spreadsheet has saved it."""

import csv
import itertools
import re
from typing import Iterable, Iterator, List, Optional, Sequence, Tuple

from ..._errors import InputError

# sacct does not escape these, so they may hold the delimiter or a line break.
_FREE_TEXT = {"jobname", "comment", "admincomment", "systemcomment", "submitline", "workdir", "constraints", "extra"}
_FREE_TEXT |= {"container", "stdin", "stdout", "stderr", "wckey"}
_COMMON = "jobidraw jobid account user partition qos state submit start end elapsedraw elapsed alloctres reqtres"
_COMMON += " suspended cluster jobname alloccpus ncpus nnodes nodelist exitcode"
_COLUMN = re.compile(rf"(?<![a-z])(?:{'|'.join(_COMMON.split())})(?![a-z])", re.IGNORECASE)
_SPREADSHEET_DELIMITERS = (",", ";", "\t")
# What sacct prints in the other columns. It decides only which text a surplus delimiter belongs to.
_SHAPES = {
    "account cluster group partition qos user reservation": r"(?![0-9]{4}-[0-9]{2}-[0-9]{2}T)\S*",
    "nodelist": r"\S*|None assigned",
    "state": r"[A-Z_]*(?: by [0-9]+)?\+?",
    "submit eligible start end": r"[0-9][0-9T:./ -]*|Unknown|None|",
    "elapsed suspended timelimit cputime totalcpu": r"[0-9-]*:[0-9:.]+|UNLIMITED|Partition_Limit|INVALID|",
    "elapsedraw cputimeraw alloccpus ncpus nnodes reqcpus uid gid priority": r"[0-9.]*[KMG]?",
    "exitcode derivedexitcode": r"[0-9]+:[0-9]+|",
    "alloctres reqtres": r"[a-z]\S*=\S+|",
}
_SHAPE = {name: re.compile(shape) for names, shape in _SHAPES.items() for name in names.split()}
_MAX_READINGS = 5000
_MAX_RECORD = 1 << 20

Fields = List[str]


class Table:
    def __init__(self, head: Sequence[str], path: str) -> None:
        """`head` is the file's first lines, among which the header must be."""
        self.path = path
        headers = [(number, line, _delimiter(line)) for number, line in enumerate(head, 1)]
        candidates = [(number, line, delimiter) for number, line, delimiter in headers if delimiter]
        if not candidates:
            raise InputError(
                f"{path} does not begin as JSON, and has no header line such as JobID|Account|AllocTRES. "
                "Export with sacct -P, and without --noheader: sacct's columns of fixed width cut values short."
            )
        self._header_line, header, self._delimiter = max(candidates, key=lambda c: len(set(_COLUMN.findall(c[1]))))
        self._head = head[self._header_line :]
        self._is_csv = self._delimiter in _SPREADSHEET_DELIMITERS or f'"{self._delimiter}' in header
        self._is_csv = self._is_csv and len(self._delimiter) == 1
        # A spreadsheet that took the commas in AllocTRES for its own pads every line with more.
        self._padding = ",;\t\n" if not self._is_csv and header.rstrip("\n").endswith(_SPREADSHEET_DELIMITERS) else "\n"
        self._names = next(self._split([header]))[1]
        self.columns = [re.sub("[ _#]", "", name.strip().lower()) for name in self._names]
        self._free = [index for index, name in enumerate(self.columns) if name in _FREE_TEXT]
        self._id = next((self.columns.index(name) for name in ("jobid", "jobidraw") if name in self.columns), 0)

    def rows(self, rest: Iterable[str]) -> Iterator[Tuple[int, List[Fields]]]:
        """Each row's line number and its possible readings: several if it is not clear which text holds a delimiter."""
        width = len(self.columns)
        pending: Fields = []
        first = 0
        for line, fields in self._split(itertools.chain(self._head, rest)):
            if pending:
                fields = [*pending[:-1], f"{pending[-1]}\n{fields[0]}", *fields[1:]]
            elif self._is_filler(fields):
                continue
            else:
                first = self._header_line + line
            pending = []
            if len(fields) >= width:
                yield first, [fields] if len(fields) == width else self._readings(fields, first)
            elif not self._is_csv and self._breaks_in_text(fields) and sum(map(len, fields)) < _MAX_RECORD:
                pending = fields
            elif self._is_csv or width - 1 not in self._free or self._has_id(fields):
                raise self._misfit(first, fields)
            # What is left is the rest of the last column's text, after a line break in it.
        if pending:
            raise self._misfit(first, pending)

    def _split(self, lines: Iterable[str]) -> Iterator[Tuple[int, Fields]]:
        if self._is_csv:
            reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
            try:
                yield from ((reader.line_num, fields) for fields in reader)
            except csv.Error as error:
                raise InputError(f"{self.path} is not valid CSV: {error}. Check its quotation marks.") from error
            return
        for number, line in enumerate(lines, 1):
            line = line.rstrip(self._padding)
            if line.startswith('"') and line.endswith('"'):
                line = line[1:-1]
            yield number, line.split(self._delimiter)

    def _is_filler(self, fields: Fields) -> bool:
        if len(fields) == 1 and fields[0].startswith("#"):
            return True
        return not any(map(str.strip, fields)) or fields[1:] == self._names[1:]

    def _breaks_in_text(self, fields: Fields) -> bool:
        # Text with both a delimiter and a line break in it ends its first line further to the right.
        breaks = len(fields) - 1 in self._free
        return breaks or (bool(self._free) and self._free[0] < len(fields) and self._has_id(fields))

    def _has_id(self, fields: Fields) -> bool:
        return len(fields) > max(1, self._id) and fields[self._id].strip()[:1].isdigit()

    def _readings(self, fields: Fields, line: int) -> List[Fields]:
        width = len(self.columns)
        if self._is_csv and not any(fields[width:]):
            return [fields[:width]]
        if self._delimiter == "," or not self._free:
            raise self._misfit(line, fields)
        extra = len(fields) - width
        # Of neighbouring texts, it does not matter which holds the delimiters.
        texts = [index for index in self._free if index + 1 not in self._free]
        shares = [(index,) * extra for index in texts]
        if (extra + 1) ** (len(texts) - 1) <= _MAX_READINGS:
            shares = list(itertools.combinations_with_replacement(texts, extra))
        readings = [_without(fields, share) for share in shares]
        return [reading for reading in readings if self._has_its_shapes(reading)] or readings

    def _has_its_shapes(self, fields: Fields) -> bool:
        return all(_SHAPE[name].fullmatch(field) for name, field in zip(self.columns, fields) if name in _SHAPE)

    def _misfit(self, line: int, fields: Fields) -> InputError:
        cause = "a value holds the delimiter" if len(fields) > len(self.columns) else "it is cut short or is not a job"
        return InputError(
            f"Line {line} of {self.path} has {len(fields)} fields and the header has {len(self.columns)}: {cause}. "
            "Mend the line, or export again with sacct -P and its own delimiter."
        )


def _without(fields: Fields, share: Sequence[int]) -> Fields:
    """`share` has a column's index for each delimiter in its text, in rising order. The text is cut at the first."""
    kept = list(fields)
    for index, surplus in itertools.groupby(share):
        del kept[index + 1 : index + 1 + len(list(surplus))]
    return kept


def _delimiter(line: str) -> Optional[str]:
    """What stands between the column names, if this is a header."""
    names = list(itertools.islice(_COLUMN.finditer(line), 200))
    gaps = [line[left.end() : right.start()].strip(' "') for left, right in zip(names, names[1:])]
    gap = min(gaps, key=len, default="")
    # Between two names that are not neighbours there are other columns too.
    if len(gap) > 2 and gap[0] == gap[-1] and gap[0] in ("|", *_SPREADSHEET_DELIMITERS):
        return gap[0]
    return gap if re.search(r"[^\w ]", gap) and " " not in gap else None
