"""Which TRES a budget counts, and what one of it costs."""

from fractions import Fraction
from typing import Dict, List, Mapping, NamedTuple, Set

from ..._decimal_text import decimal_text
from ..._errors import InputError
from ..._rates import Rates
from .weights import HourlyPrices, hourly_prices, needs_billing, render_weights, rounding_error


class Pricing(NamedTuple):
    currency: str
    tres: str  # cpu or billing
    price: Fraction  # of one of that TRES for an hour
    by_partition: Dict[str, HourlyPrices]
    warnings: List[str]

    def weights(self) -> Dict[str, str]:
        if self.tres == "cpu":
            return {}
        return {name: render_weights(hourly, self.price) for name, hourly in self.by_partition.items()}

    def rounding(self) -> Dict[str, str]:
        errors = [rounding_error(hourly, self.price) for hourly in self.by_partition.values() if self.tres == "billing"]
        return {
            "relative": decimal_text(max(errors, default=Fraction(0)), 9, 0),
            "absolute": decimal_text(self.price / 60, 12, 0),
        }


def from_rates(rates: Rates, gpu_types: Mapping[str, Set[str]], unit: Fraction) -> Pricing:
    """`gpu_types` has every partition."""
    by_partition = {name: hourly_prices(rates, name, sorted(types)) for name, types in gpu_types.items()}
    warnings = [
        f'The rates name the partition "{name}", which Slurm lacks.'
        for name in rates.partitions
        if name not in by_partition
    ]
    if needs_billing(rates):
        return _checked(Pricing(rates.currency, "billing", unit, by_partition, warnings))
    return _checked(Pricing(rates.currency, "cpu", Fraction(rates.default.cpu_hour or 0), by_partition, warnings))


def from_cpu_prices(currency: str, prices: Mapping[str, Fraction], unit: Fraction, warnings: List[str]) -> Pricing:
    """`prices` are for a CPU-hour in each partition."""
    by_partition = {name: HourlyPrices(price, {}) for name, price in prices.items()}
    if len(set(prices.values())) > 1:
        return _checked(Pricing(currency, "billing", unit, by_partition, warnings))
    return _checked(Pricing(currency, "cpu", max(prices.values(), default=Fraction(0)), by_partition, warnings))


def _checked(pricing: Pricing) -> Pricing:
    if not pricing.price or not any(
        hourly.cpu or any(hourly.gpus.values()) for hourly in pricing.by_partition.values()
    ):
        raise InputError(
            "Nothing in the cluster's partitions has a price above 0, so no budget could run out. Set one."
        )
    free = ", ".join(name for name, hourly in pricing.by_partition.items() if not hourly.cpu)
    if free:
        pricing.warnings.append(f"CPUs are free in {free}, so no budget holds a job there that uses no priced GPU.")
    return pricing
