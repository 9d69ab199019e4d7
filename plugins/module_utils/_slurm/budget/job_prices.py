"""What the bill charges for a job's record, so that a budget can be compared with the bill."""

import datetime
from fractions import Fraction
from typing import Mapping, Optional

from ..._rates import PriceList, Rates
from ..accounts.database import path_to_root
from ..gres import UNTYPED, typed_counts
from ..times import midnight
from .pricing import Pricing
from .records import JobRecord
from .shares import SHARED


class JobPrices:
    def __init__(self, pricing: Pricing, rates: Rates, parents: Mapping[str, str]) -> None:
        self._pricing = pricing
        self._lists = rates.inherited(parents, lambda account: path_to_root(parents, account)).history
        self._starts = [0 if one.since == datetime.date.min else midnight(one.since) for one in self._lists]

    def cost(self, job: JobRecord, since: int, until: int) -> Fraction:
        total = Fraction(0)
        for prices, start, end in zip(self._lists, self._starts, [*self._starts[1:], until]):
            seconds = job.seconds(max(start, since), min(end, until))
            if seconds:
                factor = Fraction(prices.factors.of_job(job.account, job.qos, job.state))
                total += self._hourly(job, prices) * factor * seconds / 3600
        return total

    def _hourly(self, job: JobRecord, price_list: PriceList) -> Fraction:
        prices, tres = price_list.prices(job.partition), job.tres
        counts = {name: str(count) for name, count in tres.items()}
        terms = [
            (prices.cpu_hour, Fraction(tres.get("cpu", 0))),
            (prices.billing_hour, Fraction(tres.get("billing", 0))),
        ]
        terms.append((prices.memory_gb_hour, Fraction(tres["mem"], 1024)))
        terms += [(prices.gpu(kind), Fraction(count)) for kind, count in typed_counts(counts, "gpu").items()]
        total = sum((Fraction(price or 0) * amount for price, amount in terms), Fraction(0))
        partition = self._pricing.by_partition.get(job.partition)
        for name, kind, count in ((gres, *item) for gres in SHARED for item in typed_counts(counts, gres).items()):
            # A record does not say on which of the partition's GPUs a share was, so the highest price counts.
            shares = (one for one in (partition.shares if partition else ()) if one.name == name)
            own = (
                one.fraction * Fraction(prices.gpu(one.gpu_type) or 0)
                for one in shares
                if kind in (UNTYPED, one.gpu_type)
            )
            total += count * max(own, default=Fraction(0))
        return total


def job_prices(pricing: Optional[Pricing], parents: Mapping[str, str]) -> Optional[JobPrices]:
    return JobPrices(pricing, pricing.rates, parents) if pricing and pricing.rates else None
