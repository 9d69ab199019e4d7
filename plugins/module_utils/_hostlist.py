"""Slurm's hostlist syntax: `gpu[001-016],login1`."""

import itertools
import re
from typing import Dict, Iterable, Iterator, List, Sequence, Tuple, Union

from ._errors import InputError

MAX_NAMES = 1_000_000
# Slurm reads a number into 64 bits, and refuses a longer range than this.
_MAX_DIGITS = 18
_MAX_RANGE = 65536

_ITEM = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(rf"([0-9]{{1,{_MAX_DIGITS}}})(?:-([0-9]{{1,{_MAX_DIGITS}}}))?")
_NOT_IN_A_NAME = re.compile(r"[\s,\[\]]")
_DIGITS = re.compile(r"([0-9]+)")

_Span = Tuple[int, int, int]  # first, last, width


def natural_key(name: str) -> Tuple[List[Union[str, int]], str]:
    """Sorts n2 before n10."""
    parts: List[Union[str, int]] = list(_DIGITS.split(name))
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def expand(hostlist: str) -> List[str]:
    """Return every name in the order written, including repeats."""
    if re.search(r"[\[\]]", _BRACKETS.sub("", hostlist)):
        raise InputError(f'The hostlist "{_short(hostlist)}" has an unmatched bracket.')
    names: List[str] = []
    for item in _ITEM.findall(hostlist):
        pieces = _BRACKETS.split(item)
        spans = [_spans(ranges, item) for ranges in pieces[1::2]]
        size = 1
        for group in spans:
            size *= sum(last - first + 1 for first, last, _ in group)
        if len(names) + size > MAX_NAMES:
            raise InputError(f'The hostlist "{_short(hostlist)}" has more than the limit of {MAX_NAMES:,} names.')
        choices: List[Sequence[str]] = [[piece] for piece in pieces]
        choices[1::2] = [[str(n).zfill(width) for a, b, width in group for n in range(a, b + 1)] for group in spans]
        names.extend(map("".join, itertools.product(*choices)))
    return names


def fold(names: Iterable[str]) -> str:
    """Return a hostlist of these names, without repeats, in natural order."""
    families: Dict[str, List[str]] = {}
    items: List[Tuple[str, str]] = []
    for name in set(names):
        if not name or _NOT_IN_A_NAME.search(name):
            raise InputError(f'"{_short(name)}" is not a host name: it is empty, or holds a space, comma or bracket.')
        # Only a number at the very end is folded: Slurm before 23.11 cannot read text after the last bracket.
        prefix = name.rstrip("0123456789")
        if 0 < len(name) - len(prefix) <= _MAX_DIGITS:
            families.setdefault(prefix, []).append(name[len(prefix) :])
        else:
            items.append((name, name))
    for prefix, numbers in families.items():
        numbers.sort(key=lambda digits: (len(digits), digits))
        folded = numbers[0] if len(numbers) == 1 else f"[{','.join(_ranges(numbers))}]"
        items.append((prefix + numbers[0], prefix + folded))
    return ",".join(item for _, item in sorted(items, key=lambda pair: natural_key(pair[0])))


def _ranges(numbers: Sequence[str]) -> Iterator[str]:
    first = last = numbers[0]
    for digits in [*numbers[1:], ""]:
        if digits == str(int(last) + 1).zfill(len(first)) and int(digits) - int(first) < _MAX_RANGE:
            last = digits
            continue
        yield first if first == last else f"{first}-{last}"
        first = last = digits


def _spans(ranges: str, item: str) -> List[_Span]:
    spans = []
    for text in ranges.split(","):
        match = _RANGE.fullmatch(text.strip())
        if not match or int(match.group(1)) > int(match.group(2) or match.group(1)):
            raise InputError(
                f'"{_short(text)}" in the hostlist "{_short(item)}" is not a number or an ascending range.'
            )
        spans.append((int(match.group(1)), int(match.group(2) or match.group(1)), len(match.group(1))))
    return spans


def _short(text: str) -> str:
    return text if len(text) <= 80 else text[:80] + "..."
