"""Convert prices to TRESBillingWeights, and check a partition's existing weights."""

import hashlib
import math
from decimal import Decimal
from fractions import Fraction
from typing import Dict, FrozenSet, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._rates import PriceList, Prices, money
from .shares import SHARED, Share

# The price of one billing unit for an hour. It is independent of the rates, so that past usage keeps its value.
DEFAULT_UNIT = "0.00001"
_MIB = {("mem", suffix): Fraction(1024) ** power for power, suffix in enumerate("kmgtp", -1)}


class HourlyPrices(NamedTuple):
    """The hourly prices in one partition."""

    cpu: Fraction
    gpus: Dict[str, Fraction]  # by lower-case type; "" is an untyped GPU
    shares: FrozenSet[Share] = frozenset()  # the shards and MPS of these GPUs
    memory: Fraction = Fraction(0)  # for a GiB
    billing: Optional[Fraction] = None  # the price of a billing unit under the site's own weights

    def share_prices(self, name: str) -> List[Tuple[str, Fraction]]:
        """Return the GPU type and the price of one shard or MPS unit, for each kind of node."""
        return [(one.gpu_type, one.fraction * self.gpus[one.gpu_type]) for one in self.shares if one.name == name]

    def charged_shares(self, name: str) -> Dict[str, Fraction]:
        """Return the highest price for each type, because Slurm's weights distinguish types but not nodes."""
        prices = self.share_prices(name)
        return {kind: max(price for other, price in prices if kind in ("", other)) for kind, _ in prices}


def parse_unit(value: object, where: str) -> Fraction:
    unit = money(DEFAULT_UNIT if value is None else value, where)
    if not unit:
        raise InputError(f"{where} is 0. Give what one billing unit costs for an hour, such as {DEFAULT_UNIT}.")
    return Fraction(unit)


def needs_billing(rates: PriceList) -> bool:
    """Return whether the cost depends on more than CPU minutes."""
    lists = rates.all_prices()
    has_others = any(_charges_for_gpus(one) or one.memory_gb_hour or one.billing_hour is not None for one in lists)
    return has_others or len({prices.cpu_hour for prices in lists}) > 1


def hourly_prices(
    rates: PriceList, partition: str, gpu_types: Sequence[str], shares: Iterable[Share] = ()
) -> HourlyPrices:
    prices = rates.prices(partition)
    if prices.billing_hour is not None:
        return HourlyPrices(Fraction(0), {}, billing=Fraction(prices.billing_hour))
    if prices.cpu_hour is None and not (_charges_for_gpus(prices) or prices.memory_gb_hour):
        raise InputError(
            f'The rates have no price for partition "{partition}", so a budget could not limit its jobs. '
            "Set cpu_hour. Use 0 if the jobs are free."
        )
    gpus = {}
    for gpu_type in gpu_types:
        price = prices.gpu(gpu_type)
        if price is None and _charges_for_gpus(prices):
            raise InputError(
                f'The rates have no price for the {gpu_type or "untyped"} GPUs of partition "{partition}". '
                f"Set gpu_hour{f' or gpu_types.{gpu_type}' if gpu_type else ''}. Use 0 if the GPUs are free."
            )
        gpus[gpu_type.lower()] = Fraction(price or 0)
    own_shares = frozenset(one for one in shares if one.gpu_type in gpus)
    return HourlyPrices(Fraction(prices.cpu_hour or 0), gpus, own_shares, Fraction(prices.memory_gb_hour or 0))


def weight(price: Fraction, unit: Fraction) -> int:
    """Round up to an integer, so that Slurm truncates nothing and no priced resource becomes free."""
    return math.ceil(price / unit)


def rounding_error(hourly: HourlyPrices, unit: Fraction) -> Fraction:
    """Return the largest overcharge of a job, as a fraction of the job's cost."""
    prices = [price for price in (hourly.cpu, hourly.memory, *hourly.gpus.values()) if price]
    pairs = [*zip(prices, prices), *((price, charged) for _, price, charged in share_charges(hourly) if price)]
    return max((weight(charged, unit) * unit / price - 1 for price, charged in pairs), default=Fraction(0))


def share_charges(hourly: HourlyPrices) -> Iterator[Tuple[str, Fraction, Fraction]]:
    """Yield the name, the real price and the charged price of each kind of share."""
    for name in SHARED:
        charged = hourly.charged_shares(name)
        yield from ((name, price, charged[kind]) for kind, price in hourly.share_prices(name))


def render_weights(hourly: HourlyPrices, unit: Fraction) -> str:
    """Give all GPUs the weight of the most expensive type, and cheaper types a negative offset. Shares work alike.

    Slurm admits a job by its request, so a job that requests no type is admitted at the highest price it could incur.
    """
    terms = [f"CPU={weight(hourly.cpu, unit)}"]
    if hourly.memory:
        terms.append(f"Mem={weight(hourly.memory, unit)}G")
    for name, prices in _gres_prices(hourly):
        by_type = {kind: weight(price, unit) for kind, price in prices.items()}
        # An untyped GPU can be charged only through the common weight.
        common = by_type.get("", max(by_type.values(), default=0))
        if common:
            terms.append(f"GRES/{name}={common}")
        terms += [f"GRES/{name}:{kind}={own - common}" for kind, own in sorted(by_type.items()) if own != common]
    return ",".join(terms)


def _gres_prices(hourly: HourlyPrices) -> List[Tuple[str, Mapping[str, Fraction]]]:
    return [("gpu", hourly.gpus), *((name, hourly.charged_shares(name)) for name in SHARED)]


def weights_match(text: Optional[str], hourly: HourlyPrices, unit: Fraction) -> bool:
    """Return whether these weights, in any notation, charge every job as `render_weights` would."""
    if hourly.billing is not None:
        return True
    weights = parse_weights(text)
    if weights is None or weights.pop("cpu", 0) != weight(hourly.cpu, unit):
        return False
    if weights.pop("mem", 0) * 1024 != weight(hourly.memory, unit):
        return False
    for name, prices in _gres_prices(hourly):
        common = weights.pop(f"gres/{name}", 0)
        for kind, price in prices.items():
            if common + weights.get(f"gres/{name}:{kind}", 0) != weight(price, unit):
                return False
    typed = tuple(f"gres/{name}:" for name in ("gpu", *SHARED))
    return not any(value for name, value in weights.items() if not name.startswith(typed))


def underrated_types(text: Optional[str]) -> List[str]:
    """Return the GPU types that cost more than the price at which an untyped request is admitted."""
    weights = parse_weights(text) or {}
    return sorted(name.partition(":")[2] for name, value in weights.items() if "gres/gpu:" in name and value > 0)


def parse_weights(text: Optional[str]) -> Optional[Dict[str, Fraction]]:
    """Return None if a weight cannot be read. Memory's is for a MiB. Without weights, each CPU weighs 1."""
    weights = {}
    for item in (text or "cpu=1").strip('"').lower().split(","):
        name, _, value = item.partition("=")
        number = value.rstrip("kmgtp")
        try:
            weights[name] = Fraction(number)
            if weights[name] and number != value:
                weights[name] /= _MIB[name, value[len(number) :]]
        except (ValueError, KeyError):
            return None
    return weights


def weights_checksum(text: Optional[str]) -> str:
    weights = parse_weights(text)
    content = (text or "").lower() if weights is None else repr(sorted(item for item in weights.items() if item[1]))
    return hashlib.sha256(content.encode()).hexdigest()[:6]


def _charges_for_gpus(prices: Prices) -> bool:
    return any(price > 0 for price in (prices.gpu_hour or Decimal(0), *prices.gpu_types.values()))
