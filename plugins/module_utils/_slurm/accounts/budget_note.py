"""The budget note, which records the money value of a budget's minutes at the end of the account's description.

Slurm stores only minutes. The note is in the database because every host can read it, it survives a rebuilt head node,
and one `sacctmgr` command changes it together with the limit. In 22.05 the description is the only free-text field.
"""

import math
import re
from fractions import Fraction
from typing import NamedTuple, Optional, Tuple
from urllib.parse import quote, unquote

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError

_VERSION = 2
_FIRST_FIELDS = 8  # the number of fields in version 1
_ENDED = "ended"
# An account has only one description, but it can have a budget on each cluster that shares the database.
_TAG = re.compile(r" ?\[budget v([0-9]+) cluster=([^ \]]+) ([^\[\]]*)\]")


class BudgetNote(NamedTuple):
    amount: Fraction
    currency: str
    padding: Fraction
    tres: str
    price: Fraction  # per TRES-hour
    # At the time `since`, Slurm's counter read `minutes`, and those minutes had cost `spent`.
    since: int
    minutes: int
    spent: Fraction
    # Version 2 added the remaining fields.
    period: str = ""  # PriorityUsageResetPeriod in lower case, or `decays` if the counter is not a plain sum of usage
    under: Optional[Tuple[str, ...]] = None  # the sub-accounts; None if unknown
    priced: int = 0  # the start of the latest price change that was applied
    until: int = 0  # the start of the next price change, or 0
    stale: int = 0  # the time since which running jobs have been counted with earlier weights, or 0

    @property
    def limit(self) -> int:
        return max(0, self.minutes + math.floor((self.amount * self.padding - self.spent) * 60 / self.price))

    def restarted_at(self, since: int) -> "BudgetNote":
        return self._replace(since=since, minutes=0, spent=Fraction(0))


def split_description(description: str) -> Tuple[str, str]:
    """Split a description into the site's own text and the budget notes of all clusters."""
    return _TAG.sub("", description), "".join(f" {match.group().strip()}" for match in _TAG.finditer(description))


def has_note(description: str, cluster: str) -> bool:
    return any(owner == _encode(cluster) and body != _ENDED for _, owner, body in _TAG.findall(description))


def ended_note(cluster: str) -> str:
    """Return a marker for slurmdbd's log. It shows that the budget was removed on purpose, not lost by accident."""
    return f" [budget v{_VERSION} cluster={_encode(cluster)} {_ENDED}]"


def mentions(description: str, cluster: str) -> bool:
    return any(owner == _encode(cluster) for _, owner, _ in _TAG.findall(description))


def find_note(budget_notes: str, cluster: str, account: str) -> Optional[BudgetNote]:
    for version, owner, body in _TAG.findall(budget_notes):
        if owner != _encode(cluster) or body == _ENDED:
            continue
        if int(version) > _VERSION:
            raise RefusedError(f'The budget of account "{account}" was set by a newer release. Upgrade hpcops.cluster.')
        try:
            return _parse(body)
        except (KeyError, ValueError, ZeroDivisionError) as error:
            raise ParseError(
                f'The [budget ...] note in the description of account "{account}" is damaged. '
                "Remove the note with `sacctmgr modify account`, then set the budget again."
            ) from error
    return None


def with_note(budget_notes: str, cluster: str, note: Optional[BudgetNote]) -> str:
    others = _TAG.sub(lambda match: "" if match.group(2) == _encode(cluster) else match.group(), budget_notes)
    if note is None:
        return others
    fields = list(note._asdict().items())
    later = [(key, value) for key, value in fields[_FIRST_FIELDS:] if value or value == ()]
    body = " ".join(f"{key}={_format_value(value)}" for key, value in fields[:_FIRST_FIELDS] + later)
    return f"{others} [budget v{_VERSION if later else 1} cluster={_encode(cluster)} {body}]"


def _parse(body: str) -> BudgetNote:
    fields = {key: value for key, _, value in (word.partition("=") for word in body.split())}
    currency = unquote(fields["currency"])
    note = BudgetNote(
        _number(fields["amount"]),
        # Slurm stores a description in lower case.
        currency.upper() if len(currency) <= 3 else currency,
        _number(fields["padding"]),
        fields["tres"],
        _number(fields["price"]),
        int(fields["since"]),
        int(fields["minutes"]),
        _number(fields["spent"]),
        fields.get("period", ""),
        tuple(unquote(name) for name in fields["under"].split(",") if name) if "under" in fields else None,
        *(int(fields.get(key, 0)) for key in ("priced", "until", "stale")),
    )
    if note.price <= 0 or note.tres not in ("cpu", "billing"):
        raise ValueError(body)
    return note


def _number(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9./]{1,200}", text):
        raise ValueError(text)
    return Fraction(text)


def _format_value(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_encode, value))
    if not isinstance(value, Fraction):
        return _encode(str(value))
    decimal = decimal_text(value, 12, 0)
    return decimal if Fraction(decimal) == value else str(value)


def _encode(text: str) -> str:
    return quote(text.lower(), safe="").lower()
