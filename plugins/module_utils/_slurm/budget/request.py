"""Validate the requested budgets without contacting Slurm."""

from datetime import date, timedelta
from fractions import Fraction
from typing import FrozenSet, List, Mapping, NamedTuple, Optional, Sequence

from ..._dates import parse_date
from ..._errors import InputError
from ..._rates import money
from ..accounts import fields
from ..accounts.database import ROOT
from ..times import midnight
from .amounts import is_currency, parse_signed_amount

DEFAULT_PADDING = 0.9
PARALLELCLUSTER_ACCOUNT = "pcdefault"


class BudgetRequest(NamedTuple):
    account: str
    amount: Optional[Fraction]  # None removes the budget
    currency: Optional[str]  # None unless the amount names a currency
    padding: Fraction
    allow: FrozenSet[str]
    is_top_up: bool = False  # whether `amount` is added to the present amount
    start: int = 0  # the beginning of a grant's first day on this host, or 0
    end: int = 0  # the end of its last day, or 0

    @property
    def has_dates(self) -> bool:
        return bool(self.start or self.end)


def parse_requests(
    options: Mapping[str, object], budgets: Optional[Sequence[Mapping[str, object]]]
) -> List[BudgetRequest]:
    """Parse the options of slurm_budget. The top-level options are the defaults for each entry of `budgets`."""
    requests = []
    for entry in [{}] if budgets is None else budgets:
        own = {**options, **{key: value for key, value in entry.items() if value is not None}}
        allow = [*fields.listed(options.get("allow") or []), *fields.listed(entry.get("allow") or [])]
        requests.append(_request(own, frozenset(map(str, allow))))
    seen = set()
    for request in requests:
        if request.account in seen:
            raise InputError(f'The account "{request.account}" is given two budgets. Keep one.')
        seen.add(request.account)
    return requests


def check_has_prices(requests: Sequence[BudgetRequest], source: object) -> None:
    if not source and any(request.amount is not None for request in requests):
        raise InputError("A budget needs prices. Give rates (slurm_rates) or fleet_config (slurm_budget_fleet_config).")


def check_currency(request: BudgetRequest, currency: str) -> None:
    if request.currency and not is_currency(request.currency, currency):
        raise InputError(
            f'The budget of account "{request.account}" is in "{request.currency}", and the prices are in {currency}. '
            f"Convert the amount to {currency}."
        )


def _request(options: Mapping[str, object], allow: FrozenSet[str]) -> BudgetRequest:
    given = options.get("account") or (PARALLELCLUSTER_ACCOUNT if options.get("fleet_config") else None)
    if given is None:
        raise InputError("A budget has no account. Set account.")
    account = fields.parse_value(fields.name, given, "account")
    if options.get("state") not in (None, "present", "absent"):
        raise InputError(
            f'The budget of account "{account}" has the state {options["state"]!r}. Give present or absent.'
        )
    if options.get("state") == "absent":
        return BudgetRequest(account, None, None, Fraction(1), allow)
    if account == ROOT:
        raise InputError(
            "Slurm ignores a budget on the account root. Create a parent account and set the budget on it."
        )
    where = f'of the budget of account "{account}"'
    if options.get("amount") is None:
        raise InputError(f"The amount {where} is missing. Give one, such as 5000 USD.")
    padding = Fraction(money(options["padding"], f"The padding {where}"))
    if not 0 < padding <= 1:
        raise InputError(
            f"The padding {where} is {options['padding']}. Give the share of the amount that jobs may spend, "
            "above 0 and at most 1."
        )
    amount, currency, sign = parse_signed_amount(options["amount"], f"The amount {where}")
    if sign == "-":
        raise InputError(f"The amount {where} is {options['amount']!r}. Give a number, zero or more.")
    first, last = (_day(options.get(key), f"{key} {where}") for key in ("from", "until"))
    if first and last and last < first:
        raise InputError(f"until {where} is {last}, which is before its from, {first}. Correct the dates.")
    start, end = midnight(first) if first else 0, midnight(last + timedelta(days=1)) if last else 0
    return BudgetRequest(account, amount, currency, padding, allow, sign == "+", start, end)


def _day(value: object, where: str) -> Optional[date]:
    day = None if value is None else parse_date(value, month_is_enough=False)
    if value is not None and not (day and 1970 < day.year < 3000):
        raise InputError(f'{where} is "{str(value)[:80]}". Give a day, as in 2027-04-01.')
    return day
