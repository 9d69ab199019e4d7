"""Read the history of accounts from slurmdbd's transaction log."""

import re
import time
from typing import Dict, Iterator, NamedTuple, Tuple

from ..client import SlurmClient
from .budget_note import mentions
from .fields import ascii_lower


class Creation(NamedTuple):
    parent: str
    time: int


def last_descriptions_with_notes(slurm: SlurmClient, cluster: str) -> Dict[str, str]:
    """Return, for each account, the last description that set or removed a budget on this cluster."""
    found = {}
    for _, where, info in _transactions(slurm, "Modify Accounts"):
        if mentions(info, cluster):
            found.update(dict.fromkeys(re.findall(r"name='([^']*)'", ascii_lower(where)), info))
    return found


def creations(slurm: SlurmClient, cluster: str, since: int) -> Dict[str, Creation]:
    """Return the original parent of each account created since about `since`. Slurm does not log moves."""
    found = {}
    start = time.strftime("start=%Y-%m-%d", time.localtime(max(since - 86400, 86400)))
    for owner, _, info in _transactions(slurm, "Add Associations", start):
        match = re.search(r"mod_time=([0-9]+), acct='([^']*)',.* parent_acct='([^']+)'", ascii_lower(info))
        if match and ascii_lower(owner) == cluster:
            found[match.group(2)] = Creation(match.group(3), int(match.group(1)))
    return found


def _transactions(slurm: SlurmClient, action: str, *where: str) -> Iterator[Tuple[str, str, str]]:
    """Return each transaction's cluster, condition and values, oldest first. The last two may hold `|` or newlines."""
    words = ["show", "transaction", f"action={action}", *where, "format=ID,Action,Cluster,Where,Info"]
    text = slurm.sacctmgr("--noheader", "--parsable2", *words)
    parts = re.split(rf"^([0-9]+)\|{action}\|([^|\n]*)\|(\(.*?'\)|[^|\n]*)\|", text, flags=re.MULTILINE)
    rows = sorted(zip(map(int, parts[1::4]), parts[2::4], parts[3::4], parts[4::4]))
    return ((cluster, condition, info) for _, cluster, condition, info in rows)
