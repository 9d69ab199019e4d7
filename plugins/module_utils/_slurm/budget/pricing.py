"""Choose the TRES that a budget counts, and compute its price."""

import contextlib
import time
from datetime import date
from fractions import Fraction
from typing import Dict, List, Mapping, NamedTuple, Optional, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError
from ..._rates import Factors, Rates
from ..times import midnight
from .shares import Share
from .weights import HourlyPrices, hourly_prices, needs_billing, render_weights, rounding_error, share_charges


class Pricing(NamedTuple):
    currency: str
    tres: str  # cpu or billing
    price: Fraction  # per TRES-hour
    by_partition: Dict[str, HourlyPrices]
    warnings: List[str]
    # Each price change that has taken effect: its start time, and the prices of every fully priced partition.
    changes: Tuple[Tuple[int, Dict[str, HourlyPrices]], ...] = ()
    until: int = 0  # the start of the next price change, or 0
    rates: Optional[Rates] = None  # None for the prices of a ParallelCluster
    factors: Factors = Factors()  # today's

    @property
    def since(self) -> int:
        return self.changes[-1][0] if self.changes else 0

    @property
    def has_own_weights(self) -> bool:
        """Whether the site prices billing units, so that any weights are right."""
        return any(hourly.billing is not None for hourly in self.by_partition.values())

    def weights(self) -> Dict[str, str]:
        if self.tres == "cpu" or self.has_own_weights:
            return {}
        return {name: render_weights(hourly, self.price) for name, hourly in self.by_partition.items()}

    def rounding(self) -> Dict[str, str]:
        errors = [rounding_error(hourly, self.price) for hourly in self.by_partition.values() if self.tres == "billing"]
        return {
            "relative": decimal_text(max(errors, default=Fraction(0)), 9, 0),
            "absolute": decimal_text(self.price / 60, 12, 0),
        }


def from_rates(
    rates: Rates,
    gpu_types: Mapping[str, Set[str]],
    unit: Fraction,
    shares: Optional[Mapping[str, Set[Share]]] = None,
    now: Optional[int] = None,
) -> Pricing:
    """`gpu_types` must list every partition. A price change takes effect at midnight on this host."""

    def hourly(day: date, name: str) -> HourlyPrices:
        return hourly_prices(rates.on(day), name, sorted(gpu_types[name]), (shares or {}).get(name, ()))

    today = date.fromtimestamp(time.time() if now is None else now)
    by_partition = {name: hourly(today, name) for name in gpu_types}
    changes: Dict[date, Dict[str, HourlyPrices]] = {day: {} for day in rates.change_dates() if day <= today}
    for day, name in ((day, name) for day in changes for name in gpu_types):
        with contextlib.suppress(InputError):
            changes[day][name] = hourly(day, name)
    current = rates.on(today)
    warnings = [
        f'The rates name the partition "{name}", which does not exist in Slurm.'
        for name in current.partitions
        if name not in by_partition
    ]
    warnings += [
        f'The price of one {share} differs between the nodes of partition "{name}", but Slurm has only one weight. '
        f"A budget is charged the highest price, {decimal_text(charged)} {rates.currency} an hour, even where the "
        f"price is {decimal_text(price)}. For exact charges, put these nodes in separate partitions."
        for name, prices in by_partition.items()
        for share, price, charged in sorted(share_charges(prices))
        if price != charged
    ]
    tres, price = ("billing", unit) if needs_billing(current) else ("cpu", Fraction(current.default.cpu_hour or 0))
    if any(prices.billing is not None for prices in by_partition.values()):
        price = _billing_price(by_partition)
    begun = tuple((midnight(day), prices) for day, prices in changes.items())
    until = next((midnight(day) for day in rates.change_dates() if day > today), 0)
    return _checked(Pricing(rates.currency, tres, price, by_partition, warnings, begun, until, rates, current.factors))


def _billing_price(by_partition: Mapping[str, HourlyPrices]) -> Fraction:
    prices = {hourly.billing: name for name, hourly in by_partition.items()}
    if len(prices) > 1:
        raise InputError(
            f"Slurm cannot enforce a billing_hour that differs between the partitions {' and '.join(prices.values())}, "
            "because a budget counts all billing units alike. Use one billing_hour, and other TRESBillingWeights."
        )
    return next(iter(prices)) or Fraction(0)


def from_cpu_prices(currency: str, prices: Mapping[str, Fraction], unit: Fraction, warnings: List[str]) -> Pricing:
    """`prices` has the price of a CPU-hour in each partition."""
    by_partition = {name: HourlyPrices(price, {}) for name, price in prices.items()}
    if len(set(prices.values())) > 1:
        return _checked(Pricing(currency, "billing", unit, by_partition, warnings))
    return _checked(Pricing(currency, "cpu", max(prices.values(), default=Fraction(0)), by_partition, warnings))


def _checked(pricing: Pricing) -> Pricing:
    if not pricing.price or not any(
        hourly.cpu or hourly.memory or hourly.billing or any(hourly.gpus.values())
        for hourly in pricing.by_partition.values()
    ):
        raise InputError(
            "No resource in any partition has a price above 0, so a budget could never run out. Set a price."
        )
    free = ", ".join(
        name for name, hourly in pricing.by_partition.items() if not (hourly.cpu or hourly.memory or hourly.billing)
    )
    if free:
        pricing.warnings.append(f"CPUs are free in {free}, so budgets limit only the jobs there that use a priced GPU.")
    return pricing
