"""Finds prices that match no partition or GPU type, in which case the default price is charged instead."""

import difflib
from typing import AbstractSet, Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence

from ..._rates import PriceList
from ..gres import UNTYPED
from .ledger import Ledger


class PriceNames(NamedTuple):
    partitions: AbstractSet[str]
    gpu_types: AbstractSet[str]


def unmatched_prices(
    lists: Sequence[PriceList], ledger: Ledger, in_cluster: Optional[Callable[[], PriceNames]]
) -> List[Dict[str, object]]:
    """Without a cluster to ask, a name may simply be unused. It is then reported only if some usage has no match."""
    priced = PriceNames(
        {name for prices in lists for name in prices.partitions},
        {name for prices in lists for one in (prices.default, *prices.partitions.values()) for name in one.gpu_types},
    )
    resources = {(partition, resource) for partition, resource, _ in ledger.resources()}
    gpu_types = {name.partition("/")[0] for _, name in resources if name and not name.endswith("/0")}
    used = PriceNames({partition for partition, _ in resources}, gpu_types)
    if all(own <= others for own, others in zip(priced, used)):
        return []
    known = in_cluster() if in_cluster else PriceNames(set(), set())
    return [
        {"kind": kind, "name": name, "near": _similar_names(name, (in_use | there) - {""})}
        for kind, names, in_use, there in zip(("partition", "gpu_type"), priced, used, known)
        for name in sorted(names - in_use - there - {UNTYPED})
        if in_cluster or in_use - names
    ]


def price_note(unmatched: Dict[str, object]) -> str:
    kind = "partition" if unmatched["kind"] == "partition" else "type of GPU"
    near = unmatched["near"]
    hint = f"Did you mean {' or '.join(near)}?" if isinstance(near, list) and near else "Check its name."
    if not near and kind != "partition":
        hint = f"Check its name, and that AccountingStorageTRES has gres/gpu:{unmatched['name']}."
    return f'The price for the {kind} "{unmatched["name"]}" matches nothing that Slurm has, and is not used. {hint}'


def _similar_names(name: str, known: Iterable[str]) -> List[str]:
    wanted, by_lower_case = name.lower(), {one.lower(): one for one in sorted(known)}
    if wanted in by_lower_case:
        return [by_lower_case[wanted]]
    alike = [one for one in by_lower_case if wanted in one or one in wanted]
    return [by_lower_case[one] for one in alike or difflib.get_close_matches(wanted, by_lower_case)][:3]
