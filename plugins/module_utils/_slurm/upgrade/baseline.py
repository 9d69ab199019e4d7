"""What the cluster has before its controller stops, and must still have after the upgrade."""

import time
from typing import Any, Dict, List, Mapping, NamedTuple, Sequence

from ..._wording import short_list
from ..budget.cluster import read_counters, resets
from ..change.confirmation import lost_by_the_change
from ..change.journal import NO_JOURNAL
from ..change.losses import AtRisk, at_risk, in_numbers, in_words
from ..client import SlurmClient
from ..settings import Settings
from ..times import duration_seconds

# Slurm applies decay every few minutes, for all the time since the previous decay.
_DECAY_MARGIN = 3600
_MOST_NAMED = 10


class Baseline(NamedTuple):
    must_remain: AtRisk
    partitions: Dict[str, str]  # the state of each partition
    usage: Dict[str, Dict[str, int]]  # each account's minutes of each TRES, as budgets count them
    seen_at: float

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "must_remain": self.must_remain.as_dict()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Baseline":
        return cls(**data)._replace(must_remain=AtRisk.from_dict(data["must_remain"]))

    def in_numbers(self) -> str:
        return f"{in_numbers(self.must_remain)}, accounts with usage: {sum(map(bool, self.usage.values())):,}"


def take_baseline(slurm: SlurmClient, accounts: Sequence[str]) -> Baseline:
    situation = slurm.situation()
    return Baseline(at_risk(situation), situation.partitions, _usage(slurm, accounts), time.time())


def all_accounts(slurm: SlurmClient) -> List[str]:
    return [name for (name,) in slurm.show(["account"], ["Account"])] if slurm.settings().has_slurmdbd else []


def differences(slurm: SlurmClient, before: Baseline) -> List[str]:
    settings = slurm.settings()
    journal = NO_JOURNAL._replace(must_remain=before.must_remain, seen_at=before.seen_at)
    losses = lost_by_the_change(journal, slurm.situation(), settings)
    fallen = fallen_usage(before, _usage(slurm, list(before.usage)), settings, time.time())
    found = [in_words(losses)] if losses else []
    if fallen:
        found.append(f"usage of {short_list(fallen, _MOST_NAMED)}")
    return found


def fallen_usage(before: Baseline, usage: Mapping[str, Mapping[str, int]], settings: Settings, now: float) -> List[str]:
    """Return the accounts whose usage has fallen by more than decay and resets explain."""
    if (resets(settings.get("PriorityUsageResetPeriod") or "none", int(now))[0] or 0) > before.seen_at:
        return []
    half_life = duration_seconds(settings.get("PriorityDecayHalfLife") or "")
    left = 0.5 ** ((now - before.seen_at + _DECAY_MARGIN) / half_life) if half_life else 1
    return [
        account
        for account, used in sorted(before.usage.items())
        if any(usage.get(account, {}).get(tres, 0) < int(minutes * left) for tres, minutes in used.items())
    ]


def _usage(slurm: SlurmClient, accounts: Sequence[str]) -> Dict[str, Dict[str, int]]:
    counters = read_counters(slurm, accounts) if accounts else {}
    return {name: {tres: one.used for tres, one in found.items() if one.used} for name, found in counters.items()}
