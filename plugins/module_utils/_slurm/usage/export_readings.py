"""Assigns a row's fields to columns when free-text columns, which sacct does not escape, contain the delimiter.

Between two free-text columns is a block of fixed-format columns, and extra delimiters shift the entire block. Each
block is tried at each shift, so the work grows with the number of delimiters rather than with their combinations. A
"reading" is one possible assignment of fields to columns.
"""

import itertools
import re
from typing import Dict, List, Sequence, Set, Tuple

# sacct does not escape these columns, so they may contain the delimiter or a line break.
FREE_TEXT = {"jobname", "comment", "admincomment", "systemcomment", "submitline", "workdir", "constraints", "extra"}
FREE_TEXT |= {"container", "stdin", "stdout", "stderr", "wckey", "licenses", "mcslabel"}
# The formats of the other columns. They are used only to decide which free text an extra delimiter belongs to.
_SHAPES = {
    "jobid jobidraw": r"[0-9]+(?:[_+.,]\S+)?",
    "account cluster group partition qos user reservation": r"(?![0-9]{4}-[0-9]{2}-[0-9]{2}T)\S*",
    "nodelist": r"\S*|None assigned",
    "state": r"[A-Z_]+(?: by [0-9]+)?\+?",
    "submit eligible start end": r"[0-9]{9,10}|[0-9]+[-./][0-9T:./ -]+|Unknown|None",
    "elapsed suspended cputime totalcpu": r"[0-9-]*:[0-9:.]+|INVALID",
    "timelimit": r"[0-9-]*:[0-9:.]+|UNLIMITED|Partition_Limit|INVALID|",
    "elapsedraw cputimeraw alloccpus ncpus nnodes reqcpus": r"[0-9.]+[KMG]?",
    "uid gid priority": r"[0-9]*",
    "exitcode derivedexitcode": r"[0-9]+:[0-9]+|",
    "alloctres reqtres": r"(?:[a-z]\S*,)?cpu=[0-9]\S*|",
    "tresusageintot tresusageinave": r"[a-z]\S*=[0-9]\S*|",
}
_SHAPE = {name: re.compile(shape) for names, shape in _SHAPES.items() for name in names.split()}
# A job that ran has a value in these columns if the cluster records them. A step has only some of them.
_NAMES = ("account", "alloctres", "cluster", "partition", "qos", "user")
_MAX_READINGS = 5000

Fields = List[str]


class ColumnLayout:
    def __init__(self, columns: Sequence[str], read: Set[str]) -> None:
        """Readings that differ only in columns outside `read` are treated as the same reading."""
        self._columns = columns
        self._read = read
        groups = itertools.groupby(range(len(columns)), lambda index: columns[index] in FREE_TEXT)
        self._blocks = [list(indexes) for is_free, indexes in groups if not is_free]
        self.seen_empty: Set[str] = set()  # columns that were empty in a job without extra delimiters

    def fits(self, fields: Fields, named: bool = False) -> bool:
        """Return whether some reading matches every column's format. `named` also requires values for _NAMES."""
        return len(fields) >= len(self._columns) and all(self._shifts(fields, named, shaped=True))

    def readings(self, fields: Fields) -> List[Fields]:
        """Return the possible readings, with only the needed columns filled. Return none if there are too many."""
        # A spreadsheet may have rewritten the values, so the requirements are relaxed one by one.
        bare = [field.strip() for field in fields]
        demands = [(fields, True, True), (fields, False, True), (bare, True, True), (bare, False, False)]
        tries = itertools.starmap(self._shifts, demands)
        choices, count = [], 1
        for block, shifts in zip(self._blocks, next(filter(all, tries), [])):
            read = [index for index in block if self._columns[index] in self._read]
            values = dict.fromkeys(tuple((index, fields[index + shift]) for index in read) for shift in shifts)
            choices.append(values)
            count *= len(values)
        if not choices or count > _MAX_READINGS:
            return []
        return [self._fields(choice) for choice in itertools.product(*choices)]

    def _fields(self, choice: Sequence[Tuple[Tuple[int, str], ...]]) -> Fields:
        values: Dict[int, str] = dict(itertools.chain(*choice))
        return [values.get(index, "") for index in range(len(self._columns))]

    def _shifts(self, fields: Fields, named: bool, shaped: bool) -> List[List[int]]:
        """For each block, return the shifts at which the block fits and leaves room for the other blocks."""
        extra, least = len(fields) - len(self._columns), 0
        found = []
        for block in self._blocks:
            first = extra if block[-1] == len(self._columns) - 1 else least
            shifts = range(first, (extra if block[0] else 0) + 1)
            found.append([shift for shift in shifts if not shaped or self._block_fits(block, fields, shift, named)])
            least = min(found[-1], default=least)
        most = extra
        for kept in reversed(found):
            kept[:] = [shift for shift in kept if shift <= most]
            most = max(kept, default=most)
        return found

    def _block_fits(self, block: Sequence[int], fields: Fields, shift: int, named: bool) -> bool:
        for index in block:
            name, value = self._columns[index], fields[index + shift]
            if name in _SHAPE and not _SHAPE[name].fullmatch(value):
                return False
            if named and not value and name in _NAMES and name not in self.seen_empty:
                return False
        return True
