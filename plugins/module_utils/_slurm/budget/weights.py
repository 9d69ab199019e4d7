"""Turning prices into TRESBillingWeights, and judging the weights that a partition has."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._rates import Prices, Rates, money

# What one billing unit costs for an hour. It does not follow the rates, so that usage keeps the value it had.
DEFAULT_UNIT = "0.00001"


class HourlyPrices(NamedTuple):
    """The hourly prices in one partition."""

    cpu: Fraction
    gpus: Dict[str, Fraction]  # by lower-case type; "" is a GPU without one


def parse_unit(value: object, where: str) -> Fraction:
    unit = money(DEFAULT_UNIT if value is None else value, where)
    if not unit:
        raise InputError(f"{where} is 0. Give what one billing unit costs for an hour, such as {DEFAULT_UNIT}.")
    return Fraction(unit)


def needs_billing(rates: Rates) -> bool:
    """Whether counting CPU minutes is not enough to know the cost."""
    lists = [rates.default, *rates.partitions.values()]
    return len({prices.cpu_hour for prices in lists}) > 1 or any(map(_charges_for_gpus, lists))


def hourly_prices(rates: Rates, partition: str, gpu_types: Sequence[str]) -> HourlyPrices:
    prices = rates.prices(partition)
    if prices.cpu_hour is None and not _charges_for_gpus(prices):
        raise InputError(
            f'The rates have no price for partition "{partition}", so no budget could hold its jobs. '
            "Set cpu_hour, to 0 if they are free."
        )
    gpus = {}
    for gpu_type in gpu_types:
        price = prices.gpu(gpu_type)
        if price is None and _charges_for_gpus(prices):
            raise InputError(
                f'The rates have no price for the {gpu_type or "untyped"} GPUs of partition "{partition}". '
                f"Set gpu_hour{f' or gpu_types.{gpu_type}' if gpu_type else ''}, to 0 if they are free."
            )
        gpus[gpu_type.lower()] = Fraction(price or 0)
    return HourlyPrices(Fraction(prices.cpu_hour or 0), gpus)


def weight(price: Fraction, unit: Fraction) -> int:
    """Whole numbers leave Slurm nothing to truncate, and rounding up makes nothing free."""
    return math.ceil(price / unit)


def rounding_error(hourly: HourlyPrices, unit: Fraction) -> Fraction:
    """The most by which a job is overcharged, as a share of its cost."""
    prices = [price for price in (hourly.cpu, *hourly.gpus.values()) if price]
    return max((weight(price, unit) * unit / price - 1 for price in prices), default=Fraction(0))


def render_weights(hourly: HourlyPrices, unit: Fraction) -> str:
    """Every GPU weighs as much as the dearest, and a cheaper type takes the difference off again.

    Slurm admits a job by what it asks for. One that names no type is thus judged at the price that it may come to.
    """
    gpus = {gpu_type: weight(price, unit) for gpu_type, price in hourly.gpus.items()}
    # A GPU without a type has only the common weight to be charged by.
    common = gpus.get("", max(gpus.values(), default=0))
    terms = [f"CPU={weight(hourly.cpu, unit)}"]
    if common:
        terms.append(f"GRES/gpu={common}")
    terms += [f"GRES/gpu:{gpu_type}={own - common}" for gpu_type, own in sorted(gpus.items()) if own != common]
    return ",".join(terms)


def weights_match(text: Optional[str], hourly: HourlyPrices, unit: Fraction) -> bool:
    """Whether these weights, however they are spelt, charge every job as `render_weights` would."""
    weights = parse_weights(text)
    if weights is None or weights.pop("cpu", 0) != weight(hourly.cpu, unit):
        return False
    common = weights.pop("gres/gpu", 0)
    for gpu_type, price in hourly.gpus.items():
        if common + weights.get(f"gres/gpu:{gpu_type}", 0) != weight(price, unit):
            return False
    return not any(value for name, value in weights.items() if not name.startswith("gres/gpu:"))


def underrated_types(text: Optional[str]) -> List[str]:
    """GPU types that cost more than a request without a type is admitted at."""
    weights = parse_weights(text) or {}
    return sorted(name.partition(":")[2] for name, value in weights.items() if "gres/gpu:" in name and value > 0)


def parse_weights(text: Optional[str]) -> Optional[Dict[str, Fraction]]:
    """None for weights that are not plain numbers, such as memory by the gigabyte. No weights means one a CPU."""
    weights = {}
    for item in (text or "cpu=1").strip('"').lower().split(","):
        name, _, value = item.partition("=")
        try:
            # Zero is zero whatever its unit.
            weights[name] = Fraction(value if Fraction(value.rstrip("kmgtp")) else 0)
        except ValueError:
            return None
    return weights


def _charges_for_gpus(prices: Prices) -> bool:
    return any(price > 0 for price in (prices.gpu_hour or Decimal(0), *prices.gpu_types.values()))
