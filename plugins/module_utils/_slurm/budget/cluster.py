"""The cluster state that budgets depend on: the controller's settings, partitions and counters, and the database."""

import time
from datetime import datetime, timedelta
from types import MappingProxyType
from typing import Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..accounts.budget_note import QOS_HOLDER, BudgetNote
from ..accounts.database import Database, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..counters import UsageCounter, name_filter, read_assoc_mgr
from .config import BudgetConfig

_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}


class Audit(NamedTuple):
    """What a budget has really spent, which can differ from Slurm's usage counter."""

    note: BudgetNote  # adjusted for the last usage reset
    minutes: int  # the value that the counter would have if no usage had been wiped or moved
    before_move: FrozenSet[str] = frozenset()  # the budget's original accounts; empty unless an account was moved
    causes: Tuple[str, ...] = ()  # why `minutes` differs from the counter
    warnings: Tuple[str, ...] = ()


class BudgetCluster(NamedTuple):
    config: BudgetConfig
    database: Database
    counters: Dict[str, Dict[str, UsageCounter]]  # by holder (see BudgetNote.holder) and TRES, in minutes
    now: int  # taken before the counters were read
    audits: Mapping[str, Audit] = MappingProxyType({})

    def limit(self, holder: str, tres: str) -> Optional[int]:
        return self.database.limit(holder, tres)

    def used(self, holder: str, tres: str) -> int:
        return self.counters.get(holder, {}).get(tres, UsageCounter(None, 0)).used

    def counter(self, account: str, note: BudgetNote) -> int:
        """Return the counter that Slurm enforces for this budget."""
        return self.used(note.holder(account), note.tres)

    def last_reset_of(self, note: BudgetNote) -> Optional[int]:
        """A reset wipes a grant's counter, but does not renew the grant."""
        return None if note.qos else self.last_reset

    def sub_accounts(self, account: str) -> List[str]:
        """Return the account's sub-accounts, at any depth."""
        found: List[str] = []
        level = {account}
        while level:
            level = {name for name, parent in self.database.parents.items() if parent in level} - {account}
            found += level
        return sorted(found)

    @property
    def last_reset(self) -> Optional[int]:
        return resets(self.config.reset_period, self.now)[0]

    @property
    def next_reset(self) -> Optional[int]:
        return resets(self.config.reset_period, self.now)[1]


def read_cluster(slurm: SlurmClient, name: str, config: BudgetConfig, accounts: Sequence[str]) -> BudgetCluster:
    database = read_database(slurm, ascii_lower(name))
    now = int(time.time())
    return BudgetCluster(config, database, read_counters(slurm, accounts, database), now)


def read_counters(
    slurm: SlurmClient, accounts: Sequence[str], database: Optional[Database] = None
) -> Dict[str, Dict[str, UsageCounter]]:
    """Read the counters that the controller uses to admit jobs. Unlike sshare, this works with any priority plugin.

    With `database`, the result also has the counters of these accounts' grants.
    """
    records = read_assoc_mgr(slurm.runner, "assoc", name_filter("accounts", accounts)).associations()
    found = {ascii_lower(name): record.counters("GrpTRESMins") for name, record in records if record.kind == "account"}
    names = sorted(database.qos.keys() & map(database.grant_qos, accounts)) if database else []
    if names:
        counters = read_assoc_mgr(slurm.runner, "qos", name_filter("qos", names))
        qos = (record for name in names for record in counters.of_qos(name, "", "", ""))
        found.update((QOS_HOLDER + record.name, record.counters("GrpTRESMins")) for record in qos)
    return found


def resets(period: str, now: int) -> Tuple[Optional[int], Optional[int]]:
    """Return the times of the last and the next periodic usage reset. Slurm resets usage at local midnight."""
    period = period.lower()
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0)
    if period in _MONTHS:
        first = (today.year * 12 + today.month - 1) // _MONTHS[period] * _MONTHS[period]
        last, following = (datetime(month // 12, month % 12 + 1, 1) for month in (first, first + _MONTHS[period]))
    elif period in ("daily", "weekly"):
        last = today - timedelta(today.isoweekday() % 7 if period == "weekly" else 0)
        following = last + timedelta(7 if period == "weekly" else 1)
    else:
        return None, None
    return int(last.timestamp()), int(following.timestamp())
