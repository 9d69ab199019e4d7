"""Adding up time and money without rounding, and rounding once for the result."""

import datetime
import decimal
from decimal import Decimal
from fractions import Fraction
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple, Union

from ..._rates import Rates

# Wide enough for the product of any price that can be written and any count of seconds.
_EXACT = decimal.Context(prec=300)

# A fraction only for shares of a GPU.
Seconds = Union[int, Fraction]


class Use(NamedTuple):
    """Seconds of one resource: GPUs of one type, or CPUs and nodes if `gpu_type` is None."""

    partition: str
    gpu_type: Optional[str]
    jobs: int
    seconds: Seconds
    node_seconds: int
    day: datetime.date  # one that has the prices of this use

    def price(self, rates: Optional[Rates]) -> Optional[Decimal]:
        if rates is None:
            return None
        prices = rates.prices_on(self.day, self.partition)
        return prices.cpu_hour if self.gpu_type is None else prices.gpu(self.gpu_type)


class Amount:
    """One row of a result."""

    __slots__ = ("_of_shares", "_of_whole", "_rates", "_unpriced", "cpu_seconds", "gpu_seconds", "jobs", "node_seconds")

    def __init__(self, rates: Optional[Rates]) -> None:
        self._rates = rates
        self.jobs = self.node_seconds = 0
        self.cpu_seconds: Seconds = 0
        self.gpu_seconds: Seconds = 0
        # Seconds times price. Decimals are many times faster than fractions, but cannot hold a third of a GPU.
        self._of_whole = Decimal(0)
        self._of_shares: Seconds = 0
        self._unpriced: List[Seconds] = [0, 0]

    def add(self, use: Use, count_jobs: bool) -> None:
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
            self._of_whole = _EXACT.fma(price, seconds, self._of_whole)
        else:
            self._of_shares += Fraction(price) * seconds

    def include(self, other: "Amount") -> None:
        for name in ("jobs", "cpu_seconds", "gpu_seconds", "node_seconds", "_of_shares"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self._of_whole = _EXACT.add(self._of_whole, other._of_whole)
        self._unpriced = [own + more for own, more in zip(self._unpriced, other._unpriced)]

    def exact(self) -> Fraction:
        return (Fraction(self._of_whole) + self._of_shares) / 3600

    def money(self, places: int) -> Decimal:
        """Rounded half up."""
        exact = self.exact()
        return _EXACT.scaleb((exact.numerator * 2 * 10**places // exact.denominator + 1) // 2, -places)

    def cost(self) -> Optional[str]:
        if self._rates is None:
            return None
        text = f"{self.money(6):f}"
        return text[:-4] + text[-4:].rstrip("0")

    def is_priced(self) -> bool:
        """False if all of it lacks a price, and so is not known to be free."""
        return not any(self._unpriced) or bool(self._of_whole or self._of_shares)

    def size(self) -> Tuple[Decimal, Seconds, Seconds]:
        """Sorts the largest first."""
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
    """Each line rounded down to a cent. The cents that `total` has beyond those go to the lines that lost the most."""
    parts = [divmod(line.exact() * 100, 1) for line in lines]
    spare = int(_EXACT.scaleb(total, 2)) - sum(cents for cents, _ in parts)
    raised = set(sorted(range(len(parts)), key=lambda index: -parts[index][1])[:spare])
    return [_EXACT.scaleb(cents + (index in raised), -2) for index, (cents, _) in enumerate(parts)]
