"""The usage that has no price."""

from typing import Dict, List

from ..amounts import Seconds, hours
from ..collector import Collector
from ..ledger import Key
from ..ranking import by_name
from ..records import Source


class Unpriced(Collector):
    def result(self, source: Source) -> Dict[str, object]:
        seconds: Dict[Key, Seconds] = {}
        for key, use in self.ledger.uses(["partition", "gpu_type"]):
            if use.seconds and use.price(self.query.rates) is None:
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
        return [
            f"Some time on gres/{gres} is neither counted as GPU time nor charged, since its share of a GPU is not "
            "known. That takes the Gres of the job's nodes, from a controller that still has them. See unpriced."
            for gres in kinds
        ]
