"""Adds up time and money exactly, and rounds only once, for the result."""

import datetime
import decimal
from decimal import Decimal
from fractions import Fraction
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple, Union

from ..._rates import Rates

# This precision holds the product of any valid price and any number of seconds.
_EXACT = decimal.Context(prec=300)

# A Fraction is used only for shares of a GPU.
Seconds = Union[int, Fraction]


class ResourceTime(NamedTuple):
    """The time used of one resource: GPUs of one type, or CPUs and nodes if `gpu_type` is None."""

    partition: str
    gpu_type: Optional[str]
    jobs: int
    seconds: Seconds
    node_seconds: int
    day: datetime.date  # a day on which the prices for this usage apply

    def price(self, rates: Optional[Rates]) -> Optional[Decimal]:
        if rates is None:
            return None
        prices = rates.prices_on(self.day, self.partition)
        return prices.cpu_hour if self.gpu_type is None else prices.gpu(self.gpu_type)


class Amount:
    """The jobs, time and cost of one result row."""

    __slots__ = (
        "_integer_cost",
        "_rates",
        "_share_cost",
        "_unpriced",
        "cpu_seconds",
        "gpu_seconds",
        "jobs",
        "node_seconds",
    )

    def __init__(self, rates: Optional[Rates]) -> None:
        self._rates = rates
        self.jobs = self.node_seconds = 0
        self.cpu_seconds: Seconds = 0
        self.gpu_seconds: Seconds = 0
        # Seconds times price. Decimals are many times faster than fractions, but cannot hold a third of a GPU.
        self._integer_cost = Decimal(0)
        self._share_cost: Seconds = 0
        self._unpriced: List[Seconds] = [0, 0]

    def add(self, use: ResourceTime, count_jobs: bool) -> None:
        self.jobs += use.jobs if count_jobs else 0
        self.node_seconds += use.node_seconds
        seconds = use.seconds
        if use.gpu_type is None:
            self.cpu_seconds += seconds
        else:
            self.gpu_seconds += seconds
        price = use.price(self._rates)
        if price is None:
            self._unpriced[use.gpu_type is not None] += seconds
        elif isinstance(seconds, int):
            self._integer_cost = _EXACT.fma(price, seconds, self._integer_cost)
        else:
            self._share_cost += Fraction(price) * seconds

    def include(self, other: "Amount") -> None:
        for name in ("jobs", "cpu_seconds", "gpu_seconds", "node_seconds", "_share_cost"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self._integer_cost = _EXACT.add(self._integer_cost, other._integer_cost)
        self._unpriced = [own + more for own, more in zip(self._unpriced, other._unpriced)]

    def exact(self) -> Fraction:
        return (Fraction(self._integer_cost) + self._share_cost) / 3600

    def money(self, places: int) -> Decimal:
        """Return the cost, rounded half up."""
        exact = self.exact()
        return _EXACT.scaleb((exact.numerator * 2 * 10**places // exact.denominator + 1) // 2, -places)

    def cost(self) -> Optional[str]:
        if self._rates is None:
            return None
        text = f"{self.money(6):f}"
        return text[:-4] + text[-4:].rstrip("0")

    def is_priced(self) -> bool:
        """Return False if none of the usage has a price. The cost is then unknown, not zero."""
        return not any(self._unpriced) or bool(self._integer_cost or self._share_cost)

    def size(self) -> Tuple[Decimal, Seconds, Seconds]:
        """Return a sort key that puts the largest amount first."""
        return -self.money(12), -self.gpu_seconds, -self.cpu_seconds

    def as_dict(self) -> Dict[str, object]:
        return {
            "jobs": self.jobs,
            "cpu_hours": hours(self.cpu_seconds),
            "gpu_hours": hours(self.gpu_seconds),
            "node_hours": hours(self.node_seconds),
            "cost": self.cost(),
            "unpriced_cpu_hours": hours(self._unpriced[0]),
            "unpriced_gpu_hours": hours(self._unpriced[1]),
        }


def hours(seconds: Seconds) -> float:
    return round(float(seconds / 3600), 6)


def rounded_to_add_up(lines: Sequence[Amount], total: Decimal) -> List[Decimal]:
    """Round each line down to a cent, then give the remaining cents of `total` to the largest remainders."""
    parts = [divmod(line.exact() * 100, 1) for line in lines]
    spare = int(_EXACT.scaleb(total, 2)) - sum(cents for cents, _ in parts)
    raised = set(sorted(range(len(parts)), key=lambda index: -parts[index][1])[:spare])
    return [_EXACT.scaleb(cents + (index in raised), -2) for index, (cents, _) in enumerate(parts)]
