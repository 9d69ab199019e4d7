"""The usage that has no price."""

from typing import Dict

from ..amounts import hours
from ..collector import Collector
from ..ledger import Key
from ..ranking import by_name
from ..records import Source


class Unpriced(Collector):
    def result(self, source: Source) -> Dict[str, object]:
        seconds: Dict[Key, int] = {}
        for key, use in self.ledger.uses(["partition", "gpu_type"]):
            if use.seconds and use.price(self.query.rates) is None:
                seconds[key] = seconds.get(key, 0) + use.seconds
        rows = [
            {"partition": key[0], "resource": "gpu" if key[1] else "cpu", "gpu_type": key[1], "hours": hours(amount)}
            for key, amount in sorted(seconds.items(), key=lambda item: by_name(item[0]))
        ]
        return {"unpriced": rows}
