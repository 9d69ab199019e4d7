"""Closed months and their frozen prices."""

import datetime
from decimal import Decimal
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._rates import HOURLY_KEYS, Factors, PriceList, Prices, Rates
from .adjustments import Adjustment
from .reconciliation import DayComparison
from .store import JsonObject, Store
from .zone import parse_day


class Month(NamedTuple):
    year: int
    month: int

    @classmethod
    def of(cls, day: datetime.date) -> "Month":
        return cls(day.year, day.month)

    def __str__(self) -> str:
        return f"{self.year}-{self.month:02}"

    def first(self) -> datetime.date:
        return datetime.date(self.year, self.month, 1)

    def plus(self, months: int) -> "Month":
        year, month = divmod(self.year * 12 + self.month - 1 + months, 12)
        return Month(year, month + 1)

    def days(self) -> List[datetime.date]:
        return [self.first().replace(day=1 + index) for index in range((self.plus(1).first() - self.first()).days)]


class ClosedMonthHead(NamedTuple):
    """The head of a closed month's file. The field names are the stored keys."""

    currency: str
    charge: str
    adjustment: str
    prices: List[JsonObject]
    adjustments: List[Adjustment]
    notes: List[str]
    gpus_tracked: Optional[bool]
    unmatched_prices: List[JsonObject]
    # Version 2 added the remaining fields.
    admin_notes: Sequence[str] = ()
    reconciliation: Sequence[DayComparison] = ()
    reductions: Sequence[str] = ()  # the ids of the reductions that the closing has reported
    closed_by: Optional[str] = None
    closed_at: Optional[str] = None


def closed_name(month_or_day: object) -> str:
    return f"closed-{month_or_day}"


def closed_head(store: Store, month: Month) -> ClosedMonthHead:
    head = store.head_as(ClosedMonthHead, closed_name(month))
    return head._replace(
        adjustments=[Adjustment(*row) for row in head.adjustments],
        reconciliation=[DayComparison(*row) for row in head.reconciliation],
    )


def closed_months(store: Store) -> Dict[Month, ClosedMonthHead]:
    months = (Month(*map(int, name.split("-")[1:])) for name in store.names(closed_name("[0-9]{4}-[0-9]{2}")))
    return {month: closed_head(store, month) for month in months}


def lists_between(rates: Rates, first: datetime.date, after: datetime.date) -> List[PriceList]:
    """Return the price lists that apply in this date range, each dated with its first day in the range."""
    days = [first, *(day for day in rates.change_dates() if first < day < after)]
    return [rates.on(day)._replace(since=day) for day in days]


def rates_of(months: Sequence[Month], given: Optional[Rates], closed: Dict[Month, ClosedMonthHead]) -> Optional[Rates]:
    """Return the rates of these months: the frozen prices for closed months, and `given` for the others."""
    frozen = [month for month in months if month in closed]
    if not frozen or (given is None and frozen != list(months)):
        return given
    currency = given.currency if given and frozen != list(months) else closed[frozen[0]].currency
    lists: List[PriceList] = []
    for month in months:
        if month in closed:
            if closed[month].currency != currency:
                raise InputError(
                    f"{month} was closed in {closed[month].currency}, and other prices of this period are in "
                    f"{currency}. Give a period that has one currency."
                )
            own = [_price_list(saved) for saved in closed[month].prices]
        else:
            own = lists_between(given, month.first(), month.plus(1).first()) if given else []
        for prices in own:
            if not lists or prices[1:] != lists[-1][1:]:
                lists.append(prices if lists else prices._replace(since=datetime.date.min))
    return Rates(currency, tuple(lists))


def saved_prices(rates: Rates, month: Month) -> List[JsonObject]:
    def saved(prices: Prices) -> JsonObject:
        own = {key: str(getattr(prices, key)) for key in HOURLY_KEYS if getattr(prices, key) is not None}
        return {**own, "gpu_types": _texts(prices.gpu_types)}

    return [
        {
            "from": str(day),
            "default": saved(default),
            "partitions": {name: saved(one) for name, one in partitions.items()},
            "qos": _texts(factors.qos),
            "accounts": _texts(factors.accounts),
            "free_states": sorted(factors.free_states),
        }
        for day, default, partitions, factors in lists_between(rates, month.first(), month.plus(1).first())
    ]


def _price_list(saved: JsonObject) -> PriceList:
    def prices(one: JsonObject) -> Prices:
        cpu, gpu, memory, billing = (None if one.get(key) is None else Decimal(one[key]) for key in HOURLY_KEYS)
        return Prices(cpu, gpu, _decimals(one["gpu_types"]), memory, billing)

    partitions = {name: prices(one) for name, one in saved["partitions"].items()}
    qos, accounts = (_decimals(saved.get(key, {})) for key in ("qos", "accounts"))
    factors = Factors(qos, accounts, frozenset(saved.get("free_states", ())))
    return PriceList(parse_day(saved["from"]), prices(saved["default"]), partitions, factors)


def _texts(numbers: Mapping[str, Decimal]) -> Dict[str, str]:
    return {name: str(number) for name, number in numbers.items()}


def _decimals(texts: Mapping[str, str]) -> Dict[str, Decimal]:
    return {name: Decimal(text) for name, text in texts.items()}
