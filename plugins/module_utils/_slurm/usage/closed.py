"""The months that are closed, and the prices that they keep."""

import datetime
from decimal import Decimal
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._rates import PriceList, Prices, Rates
from .store import Json, Store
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


def closed_name(what: object) -> str:
    """Of a month, or of one of its days."""
    return f"closed-{what}"


def closed_months(store: Optional[Store]) -> Dict[Month, Json]:
    """The head of each: currency, prices, adjustments, notes, gpus_tracked and unmatched_prices."""
    if store is None:
        return {}
    names = store.names(closed_name("[0-9]{4}-[0-9]{2}"))
    return {Month(*map(int, name.split("-")[1:])): store.head(name) for name in names}


def lists_between(rates: Rates, first: datetime.date, after: datetime.date) -> List[PriceList]:
    """The price lists of these days, each with the first of them on which it holds."""
    days = [first, *(day for day in rates.change_dates() if first < day < after)]
    return [PriceList(day, rates.on(day).default, rates.on(day).partitions) for day in days]


def rates_of(months: Sequence[Month], given: Optional[Rates], closed: Dict[Month, Json]) -> Optional[Rates]:
    """The prices of these months: the frozen ones where they are closed, and else those given."""
    frozen = [month for month in months if month in closed]
    if not frozen or (given is None and frozen != list(months)):
        return given
    currency = given.currency if given and frozen != list(months) else closed[frozen[0]]["currency"]
    lists: List[PriceList] = []
    for month in months:
        if month in closed:
            check_currency(month, closed[month], currency)
            own = [_price_list(saved) for saved in closed[month]["prices"]]
        else:
            own = lists_between(given, month.first(), month.plus(1).first()) if given else []
        for prices in own:
            if not lists or prices[1:] != lists[-1][1:]:
                lists.append(prices if lists else prices._replace(since=datetime.date.min))
    return Rates(currency, lists[0].default, lists[0].partitions, tuple(lists))


def check_currency(month: Month, head: Json, currency: str) -> None:
    if head["currency"] != currency:
        raise InputError(
            f"{month} was closed in {head['currency']}, and other prices of this period are in {currency}. "
            "Give a period that has one currency."
        )


def saved_prices(rates: Rates, month: Month) -> Json:
    def saved(prices: Prices) -> Json:
        own = {"cpu_hour": prices.cpu_hour, "gpu_hour": prices.gpu_hour}
        texts = {key: None if price is None else str(price) for key, price in own.items()}
        return {**texts, "gpu_types": {name: str(price) for name, price in prices.gpu_types.items()}}

    return [
        {
            "from": str(day),
            "default": saved(default),
            "partitions": {name: saved(one) for name, one in partitions.items()},
        }
        for day, default, partitions in lists_between(rates, month.first(), month.plus(1).first())
    ]


def _price_list(saved: Json) -> PriceList:
    def prices(one: Json) -> Prices:
        cpu, gpu = (None if one[key] is None else Decimal(one[key]) for key in ("cpu_hour", "gpu_hour"))
        return Prices(cpu, gpu, {name: Decimal(price) for name, price in one["gpu_types"].items()})

    partitions = {name: prices(one) for name, one in saved["partitions"].items()}
    return PriceList(parse_day(saved["from"]), prices(saved["default"]), partitions)
