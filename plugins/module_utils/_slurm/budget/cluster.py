"""What a budget depends on: the controller's settings, partitions and counters, and the database."""

import re
import time
from datetime import datetime, timedelta
from types import MappingProxyType
from typing import Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ParseError
from ..accounts.budget_note import BudgetNote
from ..accounts.database import Database, Key, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from .config import BudgetConfig

_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}


class Counter(NamedTuple):
    limit: Optional[int]
    used: int


class Audit(NamedTuple):
    """What a budget has spent, where Slurm's counter alone may not tell."""

    note: BudgetNote  # since the last reset
    minutes: int  # where the counter would stand, had no usage been wiped or moved
    before_move: FrozenSet[str] = frozenset()  # its accounts as they were, if one has come under it or left it
    causes: Tuple[str, ...] = ()  # of the difference between the two
    warnings: Tuple[str, ...] = ()


class Cluster(NamedTuple):
    config: BudgetConfig
    database: Database
    counters: Dict[str, Dict[str, Counter]]  # by account and TRES, in minutes
    now: int  # no later than the counters
    audits: Mapping[str, Audit] = MappingProxyType({})

    def limit(self, account: str, tres: str) -> Optional[int]:
        """As the database has it."""
        minutes = self.database.associations.get(Key(account), {}).get(f"grp_tres_mins.{tres}")
        return int(minutes) if minutes else None

    def used(self, account: str, tres: str) -> int:
        return self.counters.get(account, {}).get(tres, Counter(None, 0)).used

    def below(self, account: str) -> List[str]:
        """The accounts under it, at any depth."""
        found: List[str] = []
        level = {account}
        while level:
            level = {name for name, parent in self.database.parents.items() if parent in level} - {account}
            found += level
        return sorted(found)

    @property
    def resets(self) -> Tuple[Optional[int], Optional[int]]:
        return resets(self.config.reset_period, self.now)


def read_cluster(slurm: SlurmClient, name: str, config: BudgetConfig, accounts: Sequence[str]) -> Cluster:
    database = read_database(slurm, ascii_lower(name))
    now = int(time.time())
    return Cluster(config, database, read_counters(slurm, accounts), now)


def read_counters(slurm: SlurmClient, accounts: Sequence[str]) -> Dict[str, Dict[str, Counter]]:
    """The very figures by which the controller admits jobs. Unlike sshare, this works with any priority plugin."""
    # One argument may not pass 128 KiB, and with that many accounts the filter saves little.
    only = [f"accounts={','.join(accounts)}"] if len(accounts) <= 200 else []
    text = slurm.runner.run(["scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc", *only])
    if "Association Manager state" not in text:
        raise ParseError(f"`scontrol show assoc_mgr` printed no state. It began: {text[:200]!r}")
    return {
        ascii_lower(account): {
            tres: Counter(None if limit == "N" else int(limit), int(used))
            for tres, limit, used in re.findall(r"([^,=]+)=(N|[0-9]+)\(([0-9]+)\)", counters)
        }
        for account, counters in re.findall(
            r"^ClusterName=\S+ Account=(.*?) UserName= .*? GrpTRESMins=(\S*)", text, re.MULTILINE
        )
    }


def resets(period: str, now: int) -> Tuple[Optional[int], Optional[int]]:
    """When Slurm last set usage to zero by the calendar, and when it next will. It goes by local midnight."""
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
