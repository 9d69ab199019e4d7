"""Finds prices and factors whose name matches nothing, in which case the default price is charged instead."""

import contextlib
import difflib
from typing import AbstractSet, Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence

from ..._errors import CommandError
from ..._rates import PriceList
from ..client import SlurmClient
from ..gres import UNTYPED
from ..settings import Settings
from .ledger import Ledger

_KINDS = {"partition": "partition", "gpu_type": "type of GPU", "qos": "QOS", "account": "account"}


class PriceNames(NamedTuple):
    """The fields are in the order of _KINDS."""

    partitions: AbstractSet[str] = frozenset()
    gpu_types: AbstractSet[str] = frozenset()
    qos: AbstractSet[str] = frozenset()
    accounts: AbstractSet[str] = frozenset()


def unmatched_prices(
    lists: Sequence[PriceList], ledger: Ledger, in_cluster: Optional[Callable[[], PriceNames]]
) -> List[Dict[str, object]]:
    """Without a cluster to ask, a name may simply be unused. It is then reported only if some usage has no match."""
    priced = PriceNames(
        {name for prices in lists for name in prices.partitions},
        {name for prices in lists for one in prices.all_prices() for name in one.gpu_types},
        {name for prices in lists for name in prices.factors.qos},
        {name for prices in lists for name in prices.factors.accounts},
    )
    resources = {resource for _, resource, _ in ledger.resources()}
    gpu_types = {name.partition("/")[0] for name in resources if name and not name.endswith("/0")}
    qos, accounts = ({name.lower() for name in ledger.values_of(field)} for field in ("qos", "account"))
    used = PriceNames(ledger.values_of("partition"), gpu_types, qos, accounts)
    if all(own <= others for own, others in zip(priced, used)):
        return []
    known = in_cluster() if in_cluster else PriceNames()
    return [
        {"kind": kind, "name": name, "near": _similar_names(name, (in_use | there) - {""})}
        for kind, names, in_use, there in zip(_KINDS, priced, used, known)
        for name in sorted(names - in_use - there - {UNTYPED})
        if in_cluster or in_use - names
    ]


def names_in_cluster(
    slurm: SlurmClient, settings: Settings, lists: Sequence[PriceList], accounts: Iterable[str]
) -> PriceNames:
    partitions = set()
    if any(prices.partitions for prices in lists):
        # PrivateData may hide the partitions.
        with contextlib.suppress(CommandError):
            partitions = {partition.name for partition in slurm.partitions()}
    qos = slurm.show(["qos"], ["Name"]) if any(prices.factors.qos for prices in lists) else []
    tracked = settings.words("AccountingStorageTRES")
    gpu_types = {name[len("gres/gpu:") :] for name in tracked if name.startswith("gres/gpu:")}
    return PriceNames(partitions, gpu_types, {row[0].lower() for row in qos}, {name.lower() for name in accounts})


def price_note(unmatched: Dict[str, object]) -> str:
    kind, name, near = unmatched["kind"], unmatched["name"], unmatched["near"]
    hint = f"Did you mean {' or '.join(near)}?" if isinstance(near, list) and near else "Check its name."
    if not near and kind == "gpu_type":
        hint = f"Check its name, and that AccountingStorageTRES has gres/gpu:{name}."
    return f'The price for the {_KINDS[str(kind)]} "{name}" matches nothing that Slurm has, and is not used. {hint}'


def _similar_names(name: str, known: Iterable[str]) -> List[str]:
    wanted, by_lower_case = name.lower(), {one.lower(): one for one in sorted(known)}
    if wanted in by_lower_case:
        return [by_lower_case[wanted]]
    alike = [one for one in by_lower_case if wanted in one or one in wanted]
    return [by_lower_case[one] for one in alike or difflib.get_close_matches(wanted, by_lower_case)][:3]
