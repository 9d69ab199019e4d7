"""Amounts that are added to a bill: corrections of closed months, and manual credits and charges."""

import collections
from decimal import Decimal
from typing import Any, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ..._dates import parse_date
from ..._decimal_text import decimal_text
from ..._errors import InputError
from ..._rates import Rates, check_no_split_number
from ..._wording import did_you_mean
from ..budget.amounts import is_currency, parse_signed_amount
from .amounts import Amount

_KEYS = ("account", "month", "amount", "reason")
Row = Dict[str, Any]


class Adjustment(NamedTuple):
    """The order of the fields is the stored order."""

    month: str  # the closed month that is corrected, or the month of a manual adjustment
    account: str
    charge: str
    cpu_hours: float = 0.0
    gpu_hours: float = 0.0
    reason: str = ""  # only a manual adjustment has a reason
    currency: str = ""  # set only if it is not the currency of the bill; the charge is then in no total

    def as_dict(self) -> Row:
        row = {key: value for key, value in self._asdict().items() if value != "" or key == "account"}
        return {**row, "account": self.account or None}


def parse_adjustments(entries: Optional[Sequence[object]], rates: Optional[Rates]) -> List[Adjustment]:
    """Parse `slurm_adjustments`."""
    if entries and not rates:
        raise InputError("Adjustments need the currency of the prices. Set rates (slurm_rates).")
    return [_parse(entry, f"adjustments[{at}]", rates.currency) for at, entry in enumerate(entries or ()) if rates]


def check_accounts(adjustments: Iterable[Adjustment], known: Iterable[str]) -> None:
    names = {name.lower() for name in known}
    for one in (one for one in adjustments if one.account not in names):
        raise InputError(
            f'An adjustment of {one.month} is for the account "{one.account}", which Slurm does not have.'
            f"{did_you_mean(one.account, names)} Correct it in adjustments (slurm_adjustments)."
        )


def not_billed(given: Sequence[Adjustment], frozen: Mapping[str, Sequence[Adjustment]]) -> Iterator[Adjustment]:
    """Yield the manual adjustments of closed months that were added or changed after the closing."""
    billed = collections.Counter(one[:3] for month in frozen.values() for one in month if one.reason)
    for one in (one for one in given if one.month in frozen):
        billed[one[:3]] -= 1
        if billed[one[:3]] < 0:
            yield one


def add_adjustments(figures: Row, adjustments: Sequence[Adjustment], rates: Optional[Rates]) -> None:
    """Add the adjustments to the charges, because an account's charge is the amount that it must pay."""
    rows = {row["account"] or "": row for row in figures["accounts"]}
    for account in sorted({one.account for one in adjustments} - rows.keys()):
        idle = {"charge": "0.00", "suspended_gpu_hours": 0.0, "gpu_hours_by_type": {}}
        rows[account] = {"account": account or None, **Amount(rates).as_dict(), **idle}
    for row in (figures["totals"], *rows.values()):
        row["adjustment"] = rates and "0.00"
    for one in (one for one in adjustments if not one.currency):
        for row in (figures["totals"], rows[one.account]):
            row.update({key: f"{Decimal(row[key]) + Decimal(one.charge):f}" for key in ("charge", "adjustment")})
    figures["accounts"] = list(rows.values())
    figures["adjustments"] = [one.as_dict() for one in adjustments]


def _parse(entry: object, where: str, currency: str) -> Adjustment:
    example = "{account: physics, month: 2025-03, amount: -50, reason: Outage}"
    if not isinstance(entry, Mapping):
        raise InputError(f"{where} is {entry!r}. Give a mapping, as in {example}.")
    check_no_split_number(entry, where)
    given = {str(key).lower(): value for key, value in entry.items()}
    for key in sorted(given.keys() - set(_KEYS)):
        hint = " Put a reason that has a comma in quotes." if given[key] is None else ""
        raise InputError(f"{where} has the unknown key {key}. Its keys are {', '.join(_KEYS)}.{hint}")
    for key in (key for key in _KEYS if given.get(key) is None or not str(given[key]).strip()):
        raise InputError(f"{where} has no {key}. Write it as in {example}.")
    # YAML reads 2025.10 as the number 2025.1.
    day = parse_date(given["month"]) if not isinstance(given["month"], float) else None
    if day is None:
        raise InputError(f'{where}.month is "{str(given["month"])[:80]}". Give a month, as in 2025-03.')
    amount, written, sign = parse_signed_amount(given["amount"], f"{where}.amount")
    if written and not is_currency(written, currency):
        raise InputError(f'{where}.amount is in "{written}", and the prices are in {currency}. Convert the amount.')
    if (amount * 100).denominator != 1:
        raise InputError(f"{where}.amount is {given['amount']!r}. Give at most two decimals.")
    charge = decimal_text(-amount if sign == "-" else amount)
    account, reason = str(given["account"]).strip().lower(), " ".join(str(given["reason"]).split())
    return Adjustment(f"{day:%Y-%m}", account, charge, reason=reason)
