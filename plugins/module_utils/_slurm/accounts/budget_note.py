"""What a budget's minutes stand for. It is kept at the end of the account's description.

Slurm stores only minutes. The database is the one place that every host can read, that outlives a rebuilt head node
and that one `sacctmgr` command changes together with the limit; the description is its only free text in 22.05.
"""

import re
from fractions import Fraction
from typing import NamedTuple, Optional, Tuple
from urllib.parse import quote, unquote

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError

_VERSION = 1
# An account has one description, and a budget on each cluster that shares the database.
_TAG = re.compile(r" ?\[budget v([0-9]+) cluster=([^ \]]+) ([^\[\]]*)\]")


class BudgetNote(NamedTuple):
    amount: Fraction
    currency: str
    padding: Fraction
    tres: str
    price: Fraction  # of one of that TRES for an hour
    # At the time `since`, Slurm's counter stood at `minutes`, and they had cost `spent`.
    since: int
    minutes: int
    spent: Fraction


def split_description(description: str) -> Tuple[str, str]:
    """The site's own words, and the notes of all clusters."""
    return _TAG.sub("", description), "".join(f" {match.group().strip()}" for match in _TAG.finditer(description))


def has_note(description: str, cluster: str) -> bool:
    return any(owner == _encode(cluster) for _, owner, _ in _TAG.findall(description))


def find_note(budget_notes: str, cluster: str, account: str) -> Optional[BudgetNote]:
    for version, owner, body in _TAG.findall(budget_notes):
        if owner != _encode(cluster):
            continue
        if int(version) > _VERSION:
            raise RefusedError(
                f'The budget of account "{account}" was set by a newer release of hpcops.cluster. Upgrade it.'
            )
        try:
            return _parse(body)
        except (KeyError, ValueError, ZeroDivisionError) as error:
            raise ParseError(
                f'The [budget ...] note in the description of account "{account}" is damaged. '
                "Take it out with `sacctmgr modify account`, and set the budget again."
            ) from error
    return None


def with_note(budget_notes: str, cluster: str, note: Optional[BudgetNote]) -> str:
    others = _TAG.sub(lambda match: "" if match.group(2) == _encode(cluster) else match.group(), budget_notes)
    if note is None:
        return others
    body = " ".join(f"{key}={_written(value)}" for key, value in note._asdict().items())
    return f"{others} [budget v{_VERSION} cluster={_encode(cluster)} {body}]"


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
    )
    if note.price <= 0 or note.tres not in ("cpu", "billing"):
        raise ValueError(body)
    return note


def _number(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9./]{1,200}", text):
        raise ValueError(text)
    return Fraction(text)


def _written(value: object) -> str:
    if not isinstance(value, Fraction):
        return _encode(str(value))
    decimal = decimal_text(value, 12, 0)
    return decimal if Fraction(decimal) == value else str(value)


def _encode(text: str) -> str:
    return quote(text.lower(), safe="").lower()
