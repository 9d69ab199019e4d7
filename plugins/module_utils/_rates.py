"""The price list that chargeback, budgets and billing weights share.

A price change has a date and no time of day. The date begins at midnight in the time zone of the current process. For
usage that is the `timezone` option, and everywhere else it is the host's time zone.
"""

import datetime
import re
from decimal import Decimal
from types import MappingProxyType
from typing import Callable, Dict, FrozenSet, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ._dates import parse_date
from ._errors import InputError
from ._wording import did_you_mean

# The states of a job that did not complete. Only these can be free.
UNFINISHED_STATES = (
    *("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REQUEUED", "TIMEOUT"),
)
HOURLY_KEYS = ("cpu_hour", "gpu_hour", "memory_gb_hour", "billing_hour")
_PRICE_KEYS = (*HOURLY_KEYS, "gpu_types")
_KEYS = (*_PRICE_KEYS, "currency", "partitions", "qos", "accounts", "free_states")
_CASELESS_KEYS = ("gpu_types", "qos", "accounts")
_ZERO, _ONE = Decimal(0), Decimal(1)


class Prices(NamedTuple):
    """Hourly prices. None means that no price is set, which is not the same as free."""

    cpu_hour: Optional[Decimal]
    gpu_hour: Optional[Decimal]
    gpu_types: Dict[str, Decimal]  # by lower-case type, as Slurm's accounting stores it
    memory_gb_hour: Optional[Decimal] = None
    billing_hour: Optional[Decimal] = None  # if it is set, the other prices are 0

    def gpu(self, gpu_type: Optional[str]) -> Optional[Decimal]:
        return self.gpu_types.get((gpu_type or "").lower(), self.gpu_hour)


class Factors(NamedTuple):
    """What a job's prices are multiplied by. Names are in lower case."""

    qos: Mapping[str, Decimal] = MappingProxyType({})
    accounts: Mapping[str, Decimal] = MappingProxyType({})
    free_states: FrozenSet[str] = frozenset()

    def of_job(self, account: str, qos: str, state: str) -> Decimal:
        if state in self.free_states:
            return _ZERO
        return self.accounts.get(account.lower(), _ONE) * self.qos.get(qos.lower(), _ONE)


class PriceList(NamedTuple):
    since: datetime.date  # date.min for the prices before the first change
    default: Prices
    partitions: Dict[str, Prices]
    factors: Factors = Factors()

    def prices(self, partition: Optional[str]) -> Prices:
        return self.partitions.get(partition or "", self.default)

    def all_prices(self) -> List[Prices]:
        return [self.default, *self.partitions.values()]


class Rates(NamedTuple):
    currency: str
    history: Tuple[PriceList, ...]  # oldest first

    def on(self, day: datetime.date) -> PriceList:
        """Return the prices of that day. For a timestamp, pass `datetime.date.fromtimestamp(timestamp)`."""
        for prices in reversed(self.history):
            if prices.since <= day:
                return prices
        return self.history[0]

    def today(self) -> PriceList:
        return self.on(datetime.date.today())

    def change_dates(self) -> List[datetime.date]:
        """Return the first day of each price change, past and future, oldest first."""
        return [prices.since for prices in self.history[1:]]

    def has_price(self, key: str) -> bool:
        """Return whether any partition has this price on any day. `key` is one of HOURLY_KEYS."""
        return any(getattr(one, key) is not None for prices in self.history for one in prices.all_prices())

    def has_factors(self, kind: str) -> bool:
        """`kind` is a field of Factors."""
        return any(getattr(prices.factors, kind) for prices in self.history)

    def inherited(self, accounts: Iterable[str], ancestry: Callable[[str], Sequence[str]]) -> "Rates":
        """Give each account the factor of the nearest account that has one. `ancestry` begins with the account."""
        lines = {account.lower(): ancestry(account) for account in accounts} if self.has_factors("accounts") else {}
        history = []
        for prices in self.history:
            given = prices.factors.accounts
            found = {own: given[name] for own, line in lines.items() for name in reversed(line) if name in given}
            history.append(prices._replace(factors=prices.factors._replace(accounts={**given, **found})))
        return self._replace(history=tuple(history))


def parse_rates(value: object) -> Rates:
    """Parse `slurm_rates`.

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
        data = _merge_change(data, change, where)
        if data.get("billing_hour") is not None and "billing_hour" not in change:
            for key in (key for key in _PRICE_KEYS if change.get(key) is not None):
                raise InputError(f"{where} sets {key}, which billing_hour replaces. Add billing_hour: null there.")
        history.append(_price_list(since, data, currency, where))
    return Rates(currency, tuple(history))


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
    day = parse_date(value)
    if day is None:
        given = "missing" if value is None else f'"{str(value)[:80]}"'
        raise InputError(
            f"{where} is {given}. Give the first day of the new prices, as in 2025-03-01, without a time of day."
        )
    return day


def _merge_change(
    data: Mapping[object, object], change: Mapping[object, object], where: str, ignore_case: bool = False
) -> Dict[object, object]:
    """Return `data` with `change` applied. `ignore_case` is for names that Slurm stores in lower case."""
    edited: Dict[object, object] = {str(key).lower() if ignore_case else str(key): value for key, value in data.items()}
    for given, value in change.items():
        key = str(given).lower() if ignore_case else str(given)
        before = edited.pop(key, None)
        if isinstance(value, Mapping):
            earlier = before if isinstance(before, Mapping) else {}
            edited[key] = _merge_change(earlier, value, f"{where}.{given}", key in _CASELESS_KEYS)
        elif value is not None:
            edited[key] = value
        elif before is None:
            check_no_split_number({given: None}, where)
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
        inherited = default
        if default.billing_hour is not None and any(entry.get(key) is not None for key in _PRICE_KEYS):
            inherited = _prices({**data, "billing_hour": None}, Prices(None, None, {}), origin)
        partitions[str(name)] = _prices(entry, inherited, where)
    qos, accounts = (_factors(data.get(key), f"{origin}.{key}") for key in ("qos", "accounts"))
    free_states = _free_states(data.get("free_states"), f"{origin}.free_states")
    return PriceList(since, default, partitions, Factors(qos, accounts, free_states))


def _factors(value: object, where: str) -> Dict[str, Decimal]:
    factors = {}
    for name, entry in _mapping(value, where).items():
        if not isinstance(entry, Mapping):
            raise InputError(f"{where}.{name} is {entry!r}. Give a mapping, as in {{factor: 0.5}}.")
        if str(name).lower() in factors:
            raise InputError(f"{where} has {name} twice, in different letter case. Keep one.")
        factor = _mapping(entry, f"{where}.{name}", ["factor"]).get("factor")
        factors[str(name).lower()] = money(factor, f"{where}.{name}.factor")
    return factors


def _free_states(value: object, where: str) -> FrozenSet[str]:
    given = value if isinstance(value, (list, tuple)) else [] if value is None else str(value).split(",")
    states = frozenset(re.sub("[ -]", "_", str(state).strip().upper()) for state in given) - {""}
    for state in sorted(states.difference(UNFINISHED_STATES)):
        raise InputError(
            f'{where} has "{state[:80]}".{did_you_mean(state, UNFINISHED_STATES)} '
            f"The states that can be free are {', '.join(UNFINISHED_STATES)}."
        )
    return states


def check_no_split_number(entry: object, where: str) -> None:
    """YAML reads {budget: 5,000} as a budget of 5 and a key 000 that has no value."""
    items = entry.items() if isinstance(entry, Mapping) else ()
    if any(value is None and str(key)[:1].isdigit() for key, value in items):
        raise InputError(
            f"{where} has a number with a comma, which YAML splits inside {{ }}. "
            "Write a decimal point, and no thousands separator."
        )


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
    own = {key: money(data[key], f"{where}.{key}") for key in HOURLY_KEYS if data.get(key) is not None}
    gpu_types = {} if "gpu_hour" in own else dict(inherited.gpu_types)
    for gpu_type, price in _mapping(data.get("gpu_types"), f"{where}.gpu_types").items():
        gpu_types[str(gpu_type).lower()] = money(price, f"{where}.gpu_types.{gpu_type}")
    if "billing_hour" in own:
        return Prices(_ZERO, _ZERO, {}, None, own["billing_hour"])
    return Prices(**{**inherited._asdict(), **own, "gpu_types": gpu_types})


def _mapping(value: object, where: str, keys: Sequence[str] = ()) -> Mapping[object, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{where} is {value!r}. Give a mapping.")
    if keys or where.endswith(_CASELESS_KEYS):
        check_no_split_number(value, where)
    unknown = sorted(str(key) for key in value if keys and key not in keys)
    if unknown:
        raise InputError(f"{where} has the unknown key {unknown[0]}. Its keys are {', '.join(keys)}.")
    return value
