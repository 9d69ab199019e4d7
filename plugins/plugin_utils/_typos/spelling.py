"""Finds the variable name that a mistyped name was meant to be."""

import difflib
from collections.abc import Collection
from itertools import takewhile


def is_one_typo(given: str, ours: str) -> bool:
    """A letter is missing, added, wrong or swapped with the next. Letter case and separators do not count."""
    stem = ours.partition("_")[2]
    # In a very short word, a different first letter makes a different word: slurm_gid is not a typo of slurm_uid.
    if len(stem) <= 3 and given.lower().startswith("slurm_") and given.lower()[6:7] != stem[0]:
        return sorted(given.lower()) == sorted(ours)
    first, second = _letters(given), _letters(ours)
    same = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
    first, second = first[same:], second[same:]
    swapped = first[:2] == second[1::-1] and first[2:] == second[2:]
    return swapped or first[1:] in (second, second[1:]) or first == second[1:]


def nearest(given: str, names: Collection[str]) -> str:
    def likeness(name: str) -> tuple[bool, float]:
        return is_one_typo(given, name), difflib.SequenceMatcher(None, given.lower(), name).ratio()

    return max(sorted(names), key=likeness)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
