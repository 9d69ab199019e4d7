"""Which TRES a budget counts, and what one of it costs."""

from fractions import Fraction
from typing import Dict, List, Mapping, NamedTuple, Sequence, Set

from ..._errors import InputError
from ..._rates import Rates
from ..gres import UNTYPED
from ..nodes import Node
from .record import decimal_text
from .weights import Tariff, needs_billing, render_weights, rounding_error, tariff_for


class Pricing(NamedTuple):
    currency: str
    tres: str  # cpu or billing
    price: Fraction  # of one of that TRES for an hour
    tariffs: Dict[str, Tariff]  # by partition
    warnings: List[str]

    def weights(self) -> Dict[str, str]:
        if self.tres == "cpu":
            return {}
        return {name: render_weights(tariff, self.price) for name, tariff in self.tariffs.items()}

    def rounding(self) -> Dict[str, str]:
        errors = [rounding_error(tariff, self.price) for tariff in self.tariffs.values() if self.tres == "billing"]
        return {
            "relative": decimal_text(max(errors, default=Fraction(0)), 9, 0),
            "absolute": decimal_text(self.price / 60, 12, 0),
        }


def from_rates(rates: Rates, partitions: Sequence[str], nodes: Sequence[Node], unit: Fraction) -> Pricing:
    gpu_types: Dict[str, Set[str]] = {name: set() for name in partitions}
    for node in nodes:
        for name in gpu_types.keys() & node.partitions:
            gpu_types[name].update("" if gpu_type == UNTYPED else gpu_type for gpu_type in node.gpus)
    tariffs = {name: tariff_for(rates, name, sorted(types)) for name, types in gpu_types.items()}
    warnings = [
        f'The rates name the partition "{name}", which Slurm lacks.' for name in rates.partitions if name not in tariffs
    ]
    if needs_billing(rates):
        return _checked(Pricing(rates.currency, "billing", unit, tariffs, warnings))
    return _checked(Pricing(rates.currency, "cpu", Fraction(rates.default.cpu_hour or 0), tariffs, warnings))


def from_cpu_prices(currency: str, prices: Mapping[str, Fraction], unit: Fraction, warnings: List[str]) -> Pricing:
    """`prices` are for a CPU-hour in each partition."""
    tariffs = {name: Tariff(price, {}) for name, price in prices.items()}
    if len(set(prices.values())) > 1:
        return _checked(Pricing(currency, "billing", unit, tariffs, warnings))
    return _checked(Pricing(currency, "cpu", max(prices.values(), default=Fraction(0)), tariffs, warnings))


def _checked(pricing: Pricing) -> Pricing:
    if not pricing.price or not any(tariff.cpu or any(tariff.gpus.values()) for tariff in pricing.tariffs.values()):
        raise InputError(
            "Nothing in the cluster's partitions has a price above 0, so no budget could run out. Set one."
        )
    free = ", ".join(name for name, tariff in pricing.tariffs.items() if not tariff.cpu)
    if free:
        pricing.warnings.append(f"CPUs are free in {free}, so no budget holds a job there that uses no priced GPU.")
    return pricing
