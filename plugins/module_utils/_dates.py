"""Parses dates as people type them, and as spreadsheets reformat them."""

import datetime
import re
from typing import Optional

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_LAST = re.compile(r"([0-9]{1,2}|[a-z]{3,9})([-./ ]+)([0-9]{1,2}|[a-z]{3,9})[-./, ]+([0-9]{4}),?", re.IGNORECASE)
_DATE = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2})(?:[T ]00:00(?::00)?)?)?")
_NAMED_MONTH = re.compile(r"([a-z]{3,9})[-, ]+([0-9]{4})", re.IGNORECASE)


def parse_date(value: object, month_is_enough: bool = True) -> Optional[datetime.date]:
    """Return None for anything but an unambiguous date. A month, such as 2025-03, stands for its first day."""
    text = str(value).strip()
    named = _NAMED_MONTH.fullmatch(text)
    match = _DATE.fullmatch(f"{named.group(2)}-{_number(named.group(1))}" if named else year_first(text))
    try:
        if match and (month_is_enough or match.group(3)):
            return datetime.date(*(int(part or 1) for part in match.groups()))
    except ValueError:
        pass
    return None


def year_first(text: str) -> str:
    """Rewrite a leading `1 Mar 2025`, `Mar 1, 2025`, `1.3.2025` or `3/25/2025`, but not the ambiguous `3/1/2025`."""
    match = _YEAR_LAST.match(text)
    if not match:
        return text
    first, mark, second, year = match.groups()
    day, month = _number(first), _number(second)
    if first.isalpha() or (month > 12 and second.isdigit()):
        day, month = month, day
    elif second.isdigit() and mark != "." and day != month and day <= 12:
        return text
    return f"{year}-{month}-{day}{text[match.end() :]}"


def _number(word: str) -> int:
    """Return the number, the month's number for a month name, or 0 for any other word."""
    if word.isdigit():
        return int(word)
    return _MONTHS.index(word[:3].lower()) + 1 if word[:3].lower() in _MONTHS else 0
