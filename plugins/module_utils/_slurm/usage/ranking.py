"""Converts a ledger's sums into sorted result rows."""

from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._rates import Rates
from .amounts import Amount
from .ledger import Key, Ledger


class Ranking(NamedTuple):
    rows: List[Dict[str, object]]
    omitted: int


def rank(ledger: Ledger, by: Sequence[str], rates: Optional[Rates], limit: int = 0) -> Ranking:
    """Sort by size, largest first, or by day. `limit` drops the smallest rows, or the earliest days."""
    amounts = ledger.amounts(by, rates)
    keys = largest_first(amounts)
    if "day" in by:
        position = by.index("day")
        keys = sorted(keys, key=lambda key: key[position] or "", reverse=True)[: limit or None]
        keys.sort(key=lambda key: key[position] or "")
    rows = [{**dict(zip(by, key)), **amounts[key].as_dict()} for key in keys[: limit or None]]
    return Ranking(rows, len(amounts) - len(rows))


def largest_first(amounts: Mapping[Key, Amount]) -> List[Key]:
    return sorted(amounts, key=lambda key: (amounts[key].size(), by_name(key)))


def by_name(key: Key) -> List[str]:
    return [name or "" for name in key]
