"""Derives a node's hardware from slurm.conf and gres.conf in the same way as Slurm."""

from typing import List, NamedTuple, Optional, Sequence

from ..._errors import InputError, ParseError
from ..._hardware import Gres, NodeRecord
from ..._hostlist import expand, fold
from ..gres import GresCount, parse_gres
from .keys import spelt
from .slurm_conf import Keys, whole_number


class Layout(NamedTuple):
    cpus: int  # the number of threads, unless CPUs equals the number of cores or sockets
    sockets: int  # over all boards
    cores_per_socket: int
    threads_per_core: int


def layout(name: str, keys: Keys) -> Layout:
    boards, cores, threads = (_number(name, keys, key) for key in ("boards", "corespersocket", "threadspercore"))
    cpus = _number(name, keys, "cpus") if "cpus" in keys else 0
    if "socketsperboard" in keys:
        sockets = boards * _number(name, keys, "socketsperboard")
    elif "sockets" in keys:
        sockets = _number(name, keys, "sockets")
    elif cpus and cpus % (cores * threads) == 0:
        sockets = cpus // (cores * threads)
    else:
        sockets = boards
    return Layout(cpus if cpus in (sockets, sockets * cores) else sockets * cores * threads, sockets, cores, threads)


def gres_counts(text: str) -> List[GresCount]:
    """Return the non-zero counts. A Gres that we cannot parse gives no counts, because Slurm starts with it too."""
    try:
        return [count for count in parse_gres(text) if count.amount]
    except ParseError:
        return []


def record(name: str, keys: Keys, gres_lines: Sequence[Keys] = ()) -> NodeRecord:
    """Build the node's record. `memory_mb` is RealMemory, because the file does not give the installed memory."""
    _, sockets, cores, threads = layout(name, keys)
    try:
        counts = [count for count in parse_gres(keys.get("gres", "")) if count.amount]
    except ParseError as error:
        raise InputError(f"Gres of the node {name}: {error}") from error
    gres = tuple(entry for count in counts for entry in _devices(count, gres_lines))
    features = tuple(sorted({feature for feature in keys.get("features", "").split(",") if feature}))
    return NodeRecord(name, sockets, cores, threads, _number(name, keys, "realmemory"), gres, features)


def _number(name: str, keys: Keys, key: str) -> int:
    """Read a count. Slurm uses 1 for a count that is absent or 0."""
    text = keys.get(key, "1")
    value = whole_number(text)
    if value is None:
        raise InputError(f'{spelt(key)} of the node {name} is "{text[:80]}". Give a whole number with no unit.')
    return max(1, value)


def _devices(count: GresCount, gres_lines: Sequence[Keys]) -> List[Gres]:
    """Add the device files to a count from slurm.conf, if gres.conf gives one device for each unit."""
    plain = Gres(count.name, count.amount, count.type or None)
    found: List[Gres] = []
    for keys in gres_lines:
        type_matches = count.type.lower() in ("", keys.get("type", "").lower())
        if keys.get("name", "").lower() != count.name.lower() or not type_matches:
            continue
        entry = plain._replace(file=keys.get("file"), cores=keys.get("cores"), multiple_files=keys.get("multiplefiles"))
        entry = entry._replace(amount=len(expand(entry.file)) if entry.file else int(bool(entry.multiple_files)))
        merged = _merged(found[-1], entry) if found else None
        if merged:
            found[-1] = merged
        else:
            found.append(entry)
    is_complete = all(entry.amount for entry in found) and sum(entry.amount for entry in found) == count.amount
    return found if is_complete else [plain]


def _merged(first: Gres, second: Gres) -> Optional[Gres]:
    if not first.file or not second.file or first.cores != second.cores:
        return None
    return first._replace(amount=first.amount + second.amount, file=fold(expand(f"{first.file},{second.file}")))
