"""The usage that was lost because a node failed."""

from typing import Dict

from ..amounts import UNKNOWN_STATE, Amount
from ..collector import Collector
from ..ledger import Key
from ..ranking import largest_first
from ..records import NODE_FAILURE_STATES, Source


class NodeFailures(Collector):
    def result(self, source: Source) -> Dict[str, object]:
        total = Amount(self.query.rates)
        accounts: Dict[Key, Amount] = {}
        for key, use in self.ledger.uses(["account"], NODE_FAILURE_STATES):
            for amount in (total, accounts.setdefault(key, Amount(self.query.rates))):
                amount.add(use, count_jobs=use.gpu_type is None)
        reason = None
        if "State" in source.lacks:
            reason = "The export lacks the column State."
        elif UNKNOWN_STATE in self.ledger.values_of("state"):
            reason = "Some days were stored by an earlier release, without the jobs' states. They are left out here."
        rows = [{"account": key[0], **accounts[key].as_dict()} for key in largest_first(accounts)]
        return {"node_failures": {"known": not reason, "reason": reason, **total.as_dict(), "by_account": rows}}
