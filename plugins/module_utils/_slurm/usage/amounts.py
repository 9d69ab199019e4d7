"""Adding up time and money without rounding, and rounding once for the result."""

import decimal
from decimal import Decimal
from typing import Dict, NamedTuple, Optional, Tuple

from ..._rates import Rates

# Wide enough for the product of any price that can be written and any count of seconds.
_EXACT = decimal.Context(prec=300, rounding=decimal.ROUND_HALF_UP)


class Use(NamedTuple):
    """Seconds of one resource: GPUs of one type, or CPUs and nodes if `gpu_type` is None."""

    partition: str
    gpu_type: Optional[str]
    jobs: int
    seconds: int
    node_seconds: int = 0

    def price(self, rates: Optional[Rates]) -> Optional[Decimal]:
        if rates is None:
            return None
        prices = rates.prices(self.partition)
        return prices.cpu_hour if self.gpu_type is None else prices.gpu(self.gpu_type)


class Amount:
    """One row of a result."""

    __slots__ = ("_rates", "_seconds_times_price", "_unpriced", "cpu_seconds", "gpu_seconds", "jobs", "node_seconds")

    def __init__(self, rates: Optional[Rates]) -> None:
        self._rates = rates
        self.jobs = self.cpu_seconds = self.gpu_seconds = self.node_seconds = 0
        self._seconds_times_price = Decimal(0)
        self._unpriced = [0, 0]

    def add(self, use: Use, count_jobs: bool) -> None:
        self.jobs += use.jobs if count_jobs else 0
        self.node_seconds += use.node_seconds
        if use.gpu_type is None:
            self.cpu_seconds += use.seconds
        else:
            self.gpu_seconds += use.seconds
        price = use.price(self._rates)
        if price is None:
            self._unpriced[use.gpu_type is not None] += use.seconds
        else:
            self._seconds_times_price = _EXACT.fma(price, use.seconds, self._seconds_times_price)

    def money(self, places: int) -> Decimal:
        return _EXACT.quantize(_EXACT.divide(self._seconds_times_price, 3600), Decimal(1).scaleb(-places))

    def cost(self) -> Optional[str]:
        if self._rates is None:
            return None
        text = f"{self.money(6):f}"
        return text[:-4] + text[-4:].rstrip("0")

    def size(self) -> Tuple[Decimal, int, int]:
        """Sorts the largest first."""
        return -self._seconds_times_price, -self.gpu_seconds, -self.cpu_seconds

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


def hours(seconds: int) -> float:
    return round(seconds / 3600, 6)
