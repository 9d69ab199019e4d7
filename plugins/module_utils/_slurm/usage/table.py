"""Finds the header and the rows of `sacct -P` output, even after a spreadsheet has saved it."""

import csv
import itertools
import re
from typing import Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from ..._errors import InputError
from .export_readings import FREE_TEXT, ColumnLayout, Fields

_COMMON = "jobidraw jobid account user partition qos state submit start end elapsedraw elapsed alloctres reqtres"
_COMMON += " suspended cluster jobname alloccpus ncpus nnodes nodelist exitcode"
_COLUMN = re.compile(rf"(?<![a-z])(?:{'|'.join(_COMMON.split())})(?![a-z])", re.IGNORECASE)
_SPREADSHEET_DELIMITERS = (",", ";", "\t")
_ID = re.compile(r"\s*[0-9]+(?:[_+.,]\S+)?\s*")
_MAX_RECORD = 1 << 20


class SacctTable:
    def __init__(self, head: Sequence[str], path: str, read: Set[str]) -> None:
        """`head` has the file's first lines, which must include the header. `read` has the needed columns."""
        self.path = path
        headers = [(number, line, _delimiter(line)) for number, line in enumerate(head, 1)]
        candidates = [(number, line, delimiter) for number, line, delimiter in headers if delimiter]
        if not candidates:
            raise InputError(
                f"{path} does not begin as JSON, and has no header line such as JobID|Account|AllocTRES. "
                "Export with sacct -P, and without --noheader: sacct's fixed-width columns truncate values."
            )
        self._header_line, header, self._delimiter = max(candidates, key=lambda c: len(set(_COLUMN.findall(c[1]))))
        self._head = head[self._header_line :]
        self._is_csv = self._delimiter in _SPREADSHEET_DELIMITERS or f'"{self._delimiter}' in header
        self._is_csv = self._is_csv and len(self._delimiter) == 1
        # A spreadsheet that split AllocTRES at its commas pads every line with extra delimiters.
        self._padding = ",;\t\n" if not self._is_csv and header.rstrip("\n").endswith(_SPREADSHEET_DELIMITERS) else "\n"
        self._names = next(self._split([header]))[1]
        self.columns = [re.sub("[ _#]", "", name.strip().lower()) for name in self._names]
        # A spreadsheet pads the header to the row with the most cells.
        while self._is_csv and not self.columns[-1]:
            self.columns.pop()
        self.layout = ColumnLayout(self.columns, read)
        self.at_open_end = False  # whether the current row is the last, and the file has no final line break
        self._ends_with_newline = True
        self._free = [index for index, name in enumerate(self.columns) if name in FREE_TEXT]
        self._breaks = bool(self._free) and not self._is_csv  # whether a row may have several lines
        self._id = next((self.columns.index(name) for name in ("jobid", "jobidraw") if name in self.columns), 0)

    def rows(self, rest: Iterable[str]) -> Iterator[Tuple[int, List[Fields]]]:
        """Yield each row's line number and readings. A row has several readings if an extra delimiter is ambiguous."""
        width = len(self.columns)
        row: Fields = []
        first = size = 0
        for line, fields in self._split(self._tracking_last_line(itertools.chain(self._head, rest))):
            is_short = 0 < len(row) < width
            if not is_short and self._is_filler(fields):
                continue
            if is_short or (row and self._breaks and self._continues_row(row, fields)):
                size += sum(map(len, fields)) + len(fields)
                row[-1:] = [f"{row[-1]}\n{fields[0]}", *fields[1:]]
            else:
                if row:
                    yield first, [row] if len(row) == width and not size else self._readings(row, first)
                row, first, size = fields, self._header_line + line, 0
            if size > _MAX_RECORD or (len(row) < width and not (self._breaks and self._breaks_in_text(row))):
                raise self._field_count_error(first, row)
        self.at_open_end = not self._ends_with_newline
        if row:
            yield first, self._readings(row, first)

    def _tracking_last_line(self, lines: Iterable[str]) -> Iterator[str]:
        line = "\n"
        for line in lines:
            yield line
        self._ends_with_newline = line.endswith(("\n", '"')) or not line.strip()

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
        # If a free text has a delimiter before its line break, the first line has more fields.
        breaks = len(fields) - 1 in self._free
        return breaks or (self._free[0] < len(fields) and self._has_id(fields))

    def _continues_row(self, row: Fields, fields: Fields) -> bool:
        """Return whether a line continues a row that only seems complete because of delimiters in a free text."""
        if self._begins_a_row(fields):
            return False
        return len(self.columns) - 1 in self._free or not self.layout.fits(row, named=True)

    def _begins_a_row(self, fields: Fields) -> bool:
        if self._id < self._free[0]:
            # A line such as a total is a complete row, and must be rejected later for its invalid id.
            unnumbered = [*fields[: self._id], "1", *fields[self._id + 1 :]]
            return self._has_id(fields) or (len(fields) == len(self.columns) and self.layout.fits(unnumbered))
        return self.layout.fits(fields) or len(fields) == len(self.columns) or self._free[-1] < len(self.columns) - 1

    def _has_id(self, fields: Fields) -> bool:
        return len(fields) > max(1, self._id) and bool(_ID.fullmatch(fields[self._id]))

    def _readings(self, fields: Fields, line: int) -> List[Fields]:
        width = len(self.columns)
        while self._is_csv and len(fields) > width and not fields[-1]:
            fields.pop()
        if len(fields) == width and not ("\n" in fields[-1] and self._breaks and width - 1 not in self._free):
            return [fields]
        if len(fields) <= width or self._delimiter == "," or not self._free:
            raise self._field_count_error(line, fields)
        return self.layout.readings(fields)

    def _field_count_error(self, line: int, fields: Fields) -> InputError:
        cause = "a value holds the delimiter" if len(fields) > len(self.columns) else "it is cut short or is not a job"
        return InputError(
            f"Line {line} of {self.path} has {len(fields)} fields and the header has {len(self.columns)}: {cause}. "
            "Fix the line, or export again with sacct -P and its own delimiter."
        )


def _delimiter(line: str) -> Optional[str]:
    """Return the delimiter between the column names, or None if the line is not a header."""
    names = list(itertools.islice(_COLUMN.finditer(line), 200))
    gaps = [line[left.end() : right.start()].strip(' "') for left, right in zip(names, names[1:])]
    gap = min(gaps, key=len, default="")
    # Two known column names may have other columns between them.
    if len(gap) > 2 and gap[0] == gap[-1] and gap[0] in ("|", *_SPREADSHEET_DELIMITERS):
        return gap[0]
    return gap if re.search(r"[^\w ]", gap) and " " not in gap else None
