"""Adds up time and money exactly, and rounds only once, for the result."""

import datetime
import decimal
from decimal import Decimal
from fractions import Fraction
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple, Union

from ..._rates import Rates

# This precision holds the product of any valid price and any number of seconds.
_EXACT = decimal.Context(prec=300)

# A Fraction is used only for shares of a GPU, and for memory.
Seconds = Union[int, Fraction]


# The state of usage that was stored in the first format, which has neither states nor billing units.
UNKNOWN_STATE = "?"
_ZERO = Decimal(0)
_SUMS = ("jobs", "cpu_seconds", "gpu_seconds", "node_seconds", "memory_mb_seconds", "billing_seconds", "_share_cost")


class Charge(NamedTuple):
    """One priced quantity of a job."""

    resource: str  # cpu, gpu, memory or billing
    seconds: Seconds  # of one CPU, GPU, GiB or billing unit
    price: Optional[Decimal]  # for an hour, with the job's factors


class ResourceTime(NamedTuple):
    """The time used of one resource: GPUs of one type or, if `gpu_type` is None, CPUs and all else that jobs held."""

    partition: str
    gpu_type: Optional[str]
    jobs: int
    seconds: Seconds
    node_seconds: int
    day: datetime.date  # a day on which the prices for this usage apply
    memory_mb_seconds: int
    billing_seconds: int
    # These are empty if the ledger does not have the field.
    account: str
    qos: str
    state: str

    def charges(self, rates: Optional[Rates]) -> List[Charge]:
        """The first charge is that of the CPUs or GPUs. Memory or billing units follow if they have a price."""
        resource = "cpu" if self.gpu_type is None else "gpu"
        if rates is None:
            return [Charge(resource, self.seconds, None)]
        price_list = rates.on(self.day)
        prices = price_list.prices(self.partition)
        if self.gpu_type is not None:
            charges = [Charge(resource, self.seconds, prices.gpu(self.gpu_type))]
        elif prices.billing_hour is not None and self.state == UNKNOWN_STATE:
            charges = [Charge(resource, self.seconds, None)]
        else:
            charges = [Charge(resource, self.seconds, prices.cpu_hour)]
            if prices.memory_gb_hour is not None:
                charges.append(Charge("memory", Fraction(self.memory_mb_seconds, 1024), prices.memory_gb_hour))
            if prices.billing_hour is not None:
                charges.append(Charge("billing", self.billing_seconds, prices.billing_hour))
        factor = price_list.factors.of_job(self.account, self.qos, self.state) if any(price_list.factors) else 1
        if factor == 1:
            return charges
        if not factor:
            return [one._replace(price=_ZERO) for one in charges]
        return [one._replace(price=one.price and _EXACT.multiply(one.price, factor)) for one in charges]


class Amount:
    """The jobs, time and cost of one result row."""

    __slots__ = (
        *("_integer_cost", "_rates", "_share_cost", "_unpriced"),
        *("billing_seconds", "cpu_seconds", "gpu_seconds", "jobs", "memory_mb_seconds", "node_seconds"),
    )

    def __init__(self, rates: Optional[Rates]) -> None:
        self._rates = rates
        self.jobs = self.node_seconds = self.memory_mb_seconds = self.billing_seconds = 0
        self.cpu_seconds: Seconds = 0
        self.gpu_seconds: Seconds = 0
        # Seconds times price. Decimals are many times faster than fractions, but cannot hold a third of a GPU.
        self._integer_cost = Decimal(0)
        self._share_cost: Seconds = 0
        self._unpriced: List[Seconds] = [0, 0]

    def add(self, use: ResourceTime, count_jobs: bool) -> None:
        self.jobs += use.jobs if count_jobs else 0
        if use.gpu_type is None:
            self.cpu_seconds += use.seconds
            self.node_seconds += use.node_seconds
            self.memory_mb_seconds += use.memory_mb_seconds
            self.billing_seconds += use.billing_seconds
        else:
            self.gpu_seconds += use.seconds
        for _, seconds, price in use.charges(self._rates):
            if price is None:
                self._unpriced[use.gpu_type is not None] += seconds
            elif isinstance(seconds, int):
                self._integer_cost = _EXACT.fma(price, seconds, self._integer_cost)
            else:
                self._share_cost += Fraction(price) * seconds

    def include(self, other: "Amount") -> None:
        for name in _SUMS:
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

    def gpu_cost(self) -> Optional[str]:
        """Return the cost of an amount that has only GPU time. Billing units do not say what the GPUs cost."""
        return None if self._rates and self._rates.has_price("billing_hour") else self.cost()

    def is_priced(self) -> bool:
        """Return False if none of the usage has a price. The cost is then unknown, not zero."""
        return not any(self._unpriced) or bool(self._integer_cost or self._share_cost)

    def size(self) -> Tuple[Decimal, Seconds, Seconds]:
        """Return a sort key that puts the largest amount first."""
        return -self.money(12), -self.gpu_seconds, -self.cpu_seconds

    def as_dict(self) -> Dict[str, object]:
        row: Dict[str, object] = {
            "jobs": self.jobs,
            "cpu_hours": hours(self.cpu_seconds),
            "gpu_hours": hours(self.gpu_seconds),
            "node_hours": hours(self.node_seconds),
            "cost": self.cost(),
            "unpriced_cpu_hours": hours(self._unpriced[0]),
            "unpriced_gpu_hours": hours(self._unpriced[1]),
        }
        if self._rates and self._rates.has_price("memory_gb_hour"):
            row["memory_gb_hours"] = hours(Fraction(self.memory_mb_seconds, 1024))
        if self._rates and self._rates.has_price("billing_hour"):
            row["billing_hours"] = hours(self.billing_seconds)
        return row


def hours(seconds: Seconds) -> float:
    return round(float(seconds / 3600), 6)


def rounded_to_add_up(lines: Sequence[Fraction], total: Decimal) -> List[Decimal]:
    """Round each line down to a cent, then give the remaining cents of `total` to the largest remainders."""
    parts = [divmod(line * 100, 1) for line in lines]
    spare = int(_EXACT.scaleb(total, 2)) - sum(cents for cents, _ in parts)
    raised = set(sorted(range(len(parts)), key=lambda index: -parts[index][1])[:spare])
    return [_EXACT.scaleb(cents + (index in raised), -2) for index, (cents, _) in enumerate(parts)]
