"""The price list that chargeback, budgets and billing weights share.

A price change has a date and no time of day. The date begins at midnight in the time zone of the current process. For
usage that is the `timezone` option, and everywhere else it is the host's time zone.
"""

import datetime
import re
from decimal import Decimal
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ._errors import InputError

_PRICE_KEYS = ("cpu_hour", "gpu_hour", "gpu_types")
_KEYS = (*_PRICE_KEYS, "currency", "partitions")
_DATE = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2})(?:[T ]00:00(?::00)?)?)?")


class Prices(NamedTuple):
    """Hourly prices. None means that no price is set, which is not the same as free."""

    cpu_hour: Optional[Decimal]
    gpu_hour: Optional[Decimal]
    gpu_types: Dict[str, Decimal]  # by lower-case type, as Slurm's accounting stores it

    def gpu(self, gpu_type: Optional[str]) -> Optional[Decimal]:
        return self.gpu_types.get((gpu_type or "").lower(), self.gpu_hour)


class PriceList(NamedTuple):
    since: datetime.date  # date.min for the prices before the first change
    default: Prices
    partitions: Dict[str, Prices]


class Rates(NamedTuple):
    """All price lists. `default`, `partitions` and `prices` apply to today, or to the day passed to `on`."""

    currency: str
    default: Prices
    partitions: Dict[str, Prices]
    history: Tuple[PriceList, ...] = ()  # oldest first; empty if prices never change

    def prices(self, partition: Optional[str]) -> Prices:
        return self.partitions.get(partition or "", self.default)

    def on(self, day: datetime.date) -> "Rates":
        """Return the rates of that day. For a timestamp, pass `datetime.date.fromtimestamp(timestamp)`."""
        for prices in reversed(self.history):
            if prices.since <= day:
                return self._replace(default=prices.default, partitions=prices.partitions)
        return self

    def prices_on(self, day: datetime.date, partition: str) -> Prices:
        """A faster equivalent of `on(day).prices(partition)`."""
        for prices in reversed(self.history):
            if prices.since <= day:
                return prices.partitions.get(partition, prices.default)
        return self.partitions.get(partition, self.default)

    def change_dates(self) -> List[datetime.date]:
        """Return the first day of each price change, past and future, oldest first."""
        return [prices.since for prices in self.history[1:]]


def parse_rates(value: object) -> Rates:
    """Parse `slurm_rates`, and return the rates of today.

    A partition inherits the prices that it does not set. A partition's `gpu_hour` overrides the cluster's `gpu_types`.
    Each entry of `changes` is merged into the previous price list, and a null value removes a key.
    """
    data = _mapping(value, "rates", (*_KEYS, "changes"))
    currency = str(data.get("currency") or "USD")
    history = [_price_list(datetime.date.min, data, currency, "rates")]
    for since, where, change in _changes(data.get("changes")):
        if change.get("currency", currency) != currency:
            raise InputError(
                f"{where} is in {change['currency']}, but other prices are in {currency}. Use one currency."
            )
        data = _merge_change(data, change)
        history.append(_price_list(since, data, currency, where))
    first = history[0]
    return Rates(currency, first.default, first.partitions, tuple(history) if history[1:] else ()).on(
        datetime.date.today()
    )


def _changes(value: object) -> List[Tuple[datetime.date, str, Mapping[object, object]]]:
    if value is None:
        return []
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise InputError(f"rates.changes is {value!r}. Give a list, as in [{{from: 2025-03-01, cpu_hour: 0.03}}].")
    by_date: Dict[datetime.date, Tuple[str, Mapping[object, object]]] = {}
    for index, given in enumerate(value):
        where = f"rates.changes[{index}]"
        change = _mapping(given, where, ("from", *_KEYS))
        since = _date(change.get("from"), f"{where}.from")
        if since in by_date:
            raise InputError(f"{by_date[since][0]} and {where} are both from {since}. Make them one entry.")
        by_date[since] = where, change
    return [(since, *by_date[since]) for since in sorted(by_date)]


def _date(value: object, where: str) -> datetime.date:
    match = _DATE.fullmatch(str(value).strip())
    try:
        return datetime.date(*(int(part or 1) for part in (match.groups() if match else "000")))
    except ValueError:
        given = "missing" if value is None else f'"{str(value)[:80]}"'
        raise InputError(
            f"{where} is {given}. Give the first day of the new prices, as in 2025-03-01, without a time of day."
        ) from None


def _merge_change(
    data: Mapping[object, object], change: Mapping[object, object], ignore_case: bool = False
) -> Dict[object, object]:
    """Return `data` with `change` applied. `ignore_case` is for GPU types, which are case-insensitive."""
    edited: Dict[object, object] = {str(key).lower() if ignore_case else str(key): value for key, value in data.items()}
    for given, value in change.items():
        key = str(given).lower() if ignore_case else str(given)
        before = edited.pop(key, None)
        if isinstance(value, Mapping):
            edited[key] = _merge_change(
                before if isinstance(before, Mapping) else {}, value, ignore_case=key == "gpu_types"
            )
        elif value is not None:
            edited[key] = value
    return edited


def _price_list(since: datetime.date, data: Mapping[object, object], currency: str, origin: str) -> PriceList:
    default = _prices(data, Prices(None, None, {}), origin)
    partitions = {}
    for name, given in _mapping(data.get("partitions"), f"{origin}.partitions").items():
        where = f"{origin}.partitions.{name}"
        entry = _mapping(given, where, (*_PRICE_KEYS, "currency"))
        if entry.get("currency", currency) != currency:
            raise InputError(
                f"{where} is in {entry['currency']}, but other prices are in {currency}. Use one currency."
            )
        partitions[str(name)] = _prices(entry, default, where)
    return PriceList(since, default, partitions)


def money(value: object, where: str) -> Decimal:
    """Parse an exact, non-negative amount. A YAML float keeps the digits that were written."""
    text = str(value).strip()
    if not re.fullmatch(r"([0-9]{1,18}\.?[0-9]{0,24}|\.[0-9]{1,24})([eE][-+]?[0-9]{1,2})?", text):
        raise InputError(
            f"{where} is {value!r}. Give a number, zero or more, with a decimal point "
            "and no currency sign or thousands separator."
        )
    return Decimal(text)


def _prices(data: Mapping[object, object], inherited: Prices, where: str) -> Prices:
    own = {key: money(data[key], f"{where}.{key}") for key in ("cpu_hour", "gpu_hour") if data.get(key) is not None}
    gpu_types = {} if "gpu_hour" in own else dict(inherited.gpu_types)
    for gpu_type, price in _mapping(data.get("gpu_types"), f"{where}.gpu_types").items():
        gpu_types[str(gpu_type).lower()] = money(price, f"{where}.gpu_types.{gpu_type}")
    return Prices(own.get("cpu_hour", inherited.cpu_hour), own.get("gpu_hour", inherited.gpu_hour), gpu_types)


def _mapping(value: object, where: str, keys: Sequence[str] = ()) -> Mapping[object, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{where} is {value!r}. Give a mapping.")
    unknown = sorted(str(key) for key in value if keys and key not in keys)
    if unknown:
        raise InputError(f"{where} has the unknown key {unknown[0]}. Its keys are {', '.join(keys)}.")
    return value
