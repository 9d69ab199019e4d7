"""slurmctld's usage counters beside the database's sums. The counters live only in StateSaveLocation."""

import contextlib
import os
import re
from typing import Dict, Mapping, NamedTuple, Optional, Tuple

from ..._errors import ParseError, RefusedError
from .. import sreport
from ..accounts.budget_note import find_note
from ..accounts.fields import ascii_lower
from ..budget.cluster import resets
from ..client import SlurmClient
from ..counters import read_assoc_mgr
from ..settings import Settings
from ..times import DAY, HOUR, duration_seconds, local_time

_USUAL_DAYS = 30
# Of what must be left after decay. The margin is for decay that was turned off lately, and for a few resets by hand.
_FAR_BELOW = 0.25
_LEAST_MINUTES = 60

Minutes = Mapping[Tuple[str, str], int]  # of CPUs, by account and user


class Counters(NamedTuple):
    since: int
    counted_minutes: int
    recorded_minutes: int
    is_far_below: bool
    state_created: Optional[int]  # None where this user cannot tell


def read_counters(slurm: SlurmClient, now: int) -> Optional[Counters]:
    """None where Slurm counts nothing, or has only just begun to."""
    settings = slurm.settings()
    if not settings.has_slurmdbd or settings.get("PriorityType") == "priority/basic":
        return None
    cluster = ascii_lower(settings.get("ClusterName") or "")
    half_life = duration_seconds(settings.get("PriorityDecayHalfLife") or "") or 0
    since = window_start(now, half_life, settings.get("PriorityUsageResetPeriod") or "", _oldest_budget(slurm, cluster))
    until = now - now % HOUR
    if since >= until:
        return None
    counted = _counted(slurm)
    factor = min((float(row[0] or 1) for row in slurm.show(["qos"], ["UsageFactor"])), default=1)
    left = min(factor, 1) * (0.5 ** ((now - since) / half_life) if half_life else 1)
    return compare(counted, _recorded(slurm, cluster, since, until), since, left)._replace(
        state_created=_state_created(settings)
    )


def window_start(now: int, half_life: int, reset_period: str, oldest_budget: Optional[int]) -> int:
    """The whole hour from which the counters should have the usage. No budget is set where usage decays."""
    start = now - min(half_life, _USUAL_DAYS * DAY) if half_life else min(now - _USUAL_DAYS * DAY, oldest_budget or now)
    start = now if reset_period.upper() == "NOW" else max(start, resets(reset_period, now)[0] or 0)
    return start + -start % HOUR


def compare(counted: Minutes, recorded: Minutes, since: int, left: float) -> Counters:
    """At least the share `left` of what is recorded must be counted. A user who was removed has no counter."""
    both = counted.keys() & recorded.keys()
    have, expected = sum(counted[key] for key in both), sum(recorded[key] for key in both)
    # Each counter is cut to whole minutes.
    is_far_below = expected * left >= _LEAST_MINUTES and have + len(both) < expected * left * _FAR_BELOW
    return Counters(since, have, expected, is_far_below, None)


def _counted(slurm: SlurmClient) -> Minutes:
    """Read the controller's counters. A user can have one association for each partition, so these are summed."""
    minutes: Dict[Tuple[str, str], int] = {}
    for account, record in read_assoc_mgr(slurm.runner, "assoc").associations():
        cpu = record.counters("GrpTRESMins").get("cpu")
        if record.kind == "user" and cpu is not None:
            key = ascii_lower(account), record.name
            minutes[key] = minutes.get(key, 0) + cpu.used
    return minutes


def _oldest_budget(slurm: SlurmClient, cluster: str) -> Optional[int]:
    times = []
    for account, description in slurm.show(["account"], ["Account", "Description"]):
        with contextlib.suppress(ParseError, RefusedError):
            note = find_note(description, cluster, account)
            times += [note.since] if note else []
    return min(times, default=None)


def _recorded(slurm: SlurmClient, cluster: str, since: int, until: int) -> Minutes:
    """From slurmdbd's hourly sums. A purge only lowers them."""
    start, end = local_time(since), local_time(until)
    report = sreport.cluster_report("AccountUtilizationByUser", cluster, start, end, "Account,Login,Used")
    rows = re.findall(r"^(.*)\|(.+)\|([0-9]+)$", slurm.runner.run([*sreport.command("cpu"), *report]), re.MULTILINE)
    minutes: Dict[Tuple[str, str], int] = {}
    for account, user, used in rows:
        key = ascii_lower(account), user
        minutes[key] = minutes.get(key, 0) + int(used) // 60
    return minutes


def _state_created(settings: Settings) -> Optional[int]:
    """slurmctld writes this file once, into a folder that lacks it."""
    with contextlib.suppress(OSError):
        return int(os.path.getmtime(os.path.join(settings.get("StateSaveLocation") or "", "clustername")))
    return None
