"""Phrases that many messages share."""

import difflib
from typing import Iterable, Sequence


def short_list(names: Sequence[str], limit: int, more: str = "more") -> str:
    """Return the first names and the number of the others, as in `a, b and 3 more`."""
    omitted = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {omitted:,} {more}" if omitted > 0 else "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that suggests the closest known word. Empty if none is close."""
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word, list(known), 1))
