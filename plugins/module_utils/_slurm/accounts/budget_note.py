"""The budget note, which records the money value of a budget's minutes at the end of the account's description.

Slurm stores only minutes. The note is in the database because every host can read it, it survives a rebuilt head node,
and one `sacctmgr` command changes it together with the limit. In 22.05 the description is the only free-text field.
"""

import math
import re
from fractions import Fraction
from typing import Any, Dict, NamedTuple, Optional, Tuple
from urllib.parse import quote, unquote

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError

_VERSION = 3
_FIRST_FIELDS, _SECOND_FIELDS = 8, 13  # the number of fields in versions 1 and 2
_ENDED = "ended"
WAITING, OVER = "waiting", "over"
QOS_HOLDER = "qos="  # no account's name has an equals sign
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
    # Version 2 added these fields.
    period: str = ""  # PriorityUsageResetPeriod in lower case, or `decays` if the counter is not a plain sum of usage
    under: Optional[Tuple[str, ...]] = None  # the sub-accounts; None if unknown
    priced: int = 0  # the start of the latest price change that was applied
    until: int = 0  # the start of the next price change, or 0
    stale: int = 0  # the time since which running jobs have been counted with earlier weights, or 0
    # Version 3 added the remaining fields.
    weights: Tuple[str, ...] = ()  # a checksum of each set of billing weights that the partitions had
    edited: int = 0  # when a price last changed without a date, or 0
    factor: Optional[Fraction] = None  # the account's factor, which is part of `price`
    qos: str = ""  # the QOS that holds the limit of a grant; empty for another budget
    start: int = 0  # the beginning of a grant's first day, or 0
    end: int = 0  # the end of a grant's last day, or 0
    state: str = ""  # WAITING or OVER while a grant is outside its dates
    former: Tuple[str, ...] = ()  # the account's own default QOS, then its own QOS list, from before the grant

    def holder(self, account: str) -> str:
        """Return the key of the counter and the limit: the account, or a grant's QOS."""
        return QOS_HOLDER + self.qos if self.qos else account

    @property
    def limit(self) -> int:
        if self.state:
            return 0
        return max(0, self.minutes + math.floor((self.amount * self.padding - self.spent) * 60 / self.price))

    def restarted_at(self, since: int) -> "BudgetNote":
        return self._replace(since=since, minutes=0, spent=Fraction(0), edited=0)


def split_description(description: str) -> Tuple[str, str]:
    """Split a description into the site's own text and the budget notes of all clusters."""
    return _TAG.sub("", description), "".join(f" {match.group().strip()}" for match in _TAG.finditer(description))


def has_note(description: str, cluster: str) -> bool:
    return any(owner == _encode(cluster) and body != _ENDED for _, owner, body in _TAG.findall(description))


def ended_note(cluster: str) -> str:
    """Return a marker for slurmdbd's log. It shows that the budget was removed on purpose, not lost by accident."""
    return f" [budget v2 cluster={_encode(cluster)} {_ENDED}]"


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
    second = [(key, value) for key, value in fields[_FIRST_FIELDS:_SECOND_FIELDS] if value or value == ()]
    third = [(key, value) for key, value in fields[_SECOND_FIELDS:] if value]
    body = " ".join(f"{key}={_format_value(value)}" for key, value in fields[:_FIRST_FIELDS] + second + third)
    return f"{others} [budget v{3 if third else 2 if second else 1} cluster={_encode(cluster)} {body}]"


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
        weights=tuple(filter(None, fields.get("weights", "").split(","))),
        factor=_number(fields["factor"]) if "factor" in fields else None,
        qos=unquote(fields.get("qos", "")),
        state=fields.get("state", ""),
        former=tuple(map(unquote, fields["former"].split(","))) if "former" in fields else (),
    )
    times: Dict[str, Any] = {
        key: int(fields.get(key, 0)) for key in ("priced", "until", "stale", "edited", "start", "end")
    }
    note = note._replace(**times)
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
