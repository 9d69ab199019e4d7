"""The usage that has no price."""

from typing import Dict, Iterator, List

from ...._rates import Rates
from ..amounts import UNKNOWN_STATE, ResourceTime, Seconds, hours
from ..collector import Collector
from ..ledger import Key, price_fields
from ..ranking import by_name
from ..records import Source


class Unpriced(Collector):
    def result(self, source: Source) -> Dict[str, object]:
        seconds: Dict[Key, Seconds] = {}
        for key, use in self.ledger.uses(["partition", "gpu_type"]):
            if use.seconds and use.charges(self.query.rates)[0].price is None:
                seconds[key] = seconds.get(key, 0) + use.seconds
        rows = [
            {"partition": key[0], "resource": "gpu" if key[1] else "cpu", "gpu_type": key[1], "hours": hours(amount)}
            for key, amount in sorted(seconds.items(), key=lambda item: by_name(item[0]))
        ]
        rows += [
            {"partition": partition or None, "resource": gres, "gpu_type": None, "hours": hours(amount)}
            for (partition, gres), amount in sorted(self.ledger.unsized_shares().items())
        ]
        return {"unpriced": rows}

    def notes(self, source: Source) -> List[str]:
        kinds = sorted({gres for _, gres in self.ledger.unsized_shares()})
        notes = [
            f"Some time on gres/{gres} is neither counted as GPU time nor charged, since its share of a GPU is not "
            "known. That takes the Gres of the job's nodes, from a controller that still has them. See unpriced."
            for gres in kinds
        ]
        rates = self.query.rates
        if rates and (price_fields(rates) or rates.has_price("memory_gb_hour")):
            uses = (use for _, use in self.ledger.uses([]) if use.gpu_type is None and use.seconds)
            notes += sorted({note for use in uses for note in _missing_quantities(use, rates)})
        return notes


def _missing_quantities(use: ResourceTime, rates: Rates) -> Iterator[str]:
    price_list = rates.on(use.day)
    prices = price_list.prices(use.partition)
    old_days = "Some days were stored by an earlier release, and slurmdbd no longer has their jobs."
    if use.state == UNKNOWN_STATE and price_list.factors.free_states:
        yield f"{old_days} Those days lack the jobs' states, so none of their jobs is free."
    if use.state == UNKNOWN_STATE and prices.billing_hour is not None:
        yield f"{old_days} Those days lack billing units, so their usage is not charged."
    elif prices.billing_hour and not use.billing_seconds:
        yield "Some jobs have no billing units in AllocTRES, and cost nothing. Check TRESBillingWeights."
    if prices.memory_gb_hour and not use.memory_mb_seconds:
        yield "Some jobs have no memory in AllocTRES, so no memory is charged for them."
