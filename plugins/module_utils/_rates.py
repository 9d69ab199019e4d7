"""The one price list behind chargeback, budgets and billing weights."""

import re
from decimal import Decimal
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

from ._errors import InputError

_PRICE_KEYS = ("cpu_hour", "gpu_hour", "gpu_types")


class Prices(NamedTuple):
    """Prices for one hour. None is no price, which is not the same as free."""

    cpu_hour: Optional[Decimal]
    gpu_hour: Optional[Decimal]
    gpu_types: Dict[str, Decimal]  # by lower-case type, as Slurm's accounting stores it

    def gpu(self, gpu_type: Optional[str]) -> Optional[Decimal]:
        return self.gpu_types.get((gpu_type or "").lower(), self.gpu_hour)


class Rates(NamedTuple):
    currency: str
    default: Prices
    partitions: Dict[str, Prices]

    def prices(self, partition: Optional[str]) -> Prices:
        return self.partitions.get(partition or "", self.default)


def parse_rates(value: object) -> Rates:
    """Read `slurm_rates`.

    A partition inherits the prices that it does not set. Its own `gpu_hour` wins over the cluster's `gpu_types`.
    """
    data = _mapping(value, "rates", (*_PRICE_KEYS, "currency", "partitions"))
    currency = str(data.get("currency") or "USD")
    default = _prices(data, Prices(None, None, {}), "rates")
    partitions = {}
    for name, given in _mapping(data.get("partitions"), "rates.partitions").items():
        where = f"rates.partitions.{name}"
        entry = _mapping(given, where, (*_PRICE_KEYS, "currency"))
        if entry.get("currency", currency) != currency:
            raise InputError(f"{where} is in {entry['currency']} and the rest in {currency}. Use one currency.")
        partitions[str(name)] = _prices(entry, default, where)
    return Rates(currency, default, partitions)


def money(value: object, where: str) -> Decimal:
    """An exact amount, zero or more. A YAML float is taken as it was written."""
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
