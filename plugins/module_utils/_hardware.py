"""The node record that all sources of hardware data share."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ._errors import InputError

_COUNTS = ("sockets", "cores_per_socket", "threads_per_core", "memory_mb")


class Gres(NamedTuple):
    name: str
    amount: int  # `count` in the public record; a tuple has a method of that name
    type: Optional[str] = None
    file: Optional[str] = None  # a hostlist of devices, one for each unit
    cores: Optional[str] = None  # the cores close to these devices, in Slurm's numbering
    multiple_files: Optional[str] = None  # the devices that together make up one unit, as for MIG
    unaligned: Optional[bool] = None  # true if the driver's CPU affinity is neither exactly one socket nor all CPUs

    def as_dict(self) -> Dict[str, object]:
        known = {key: value for key, value in self._asdict().items() if value is not None}
        return {"count" if key == "amount" else key: value for key, value in known.items()}


class NodeRecord(NamedTuple):
    name: str
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    memory_mb: int
    gres: Tuple[Gres, ...] = ()
    features: Tuple[str, ...] = ()

    @property
    def cpus(self) -> int:
        return self.sockets * self.cores_per_socket * self.threads_per_core

    def as_dict(self) -> Dict[str, object]:
        return {**self._asdict(), "gres": [gres.as_dict() for gres in self.gres], "features": list(self.features)}


def node_record(name: str, value: object, source: str) -> NodeRecord:
    """Validate a record that was given as plain data. `source` names its origin in messages."""
    data = _mapping(value, _COUNTS, ("name", "gres", "features"), source)
    sockets, cores, threads, memory = (_count(data[key], f"{source}: {key}") for key in _COUNTS)
    gres = tuple(_gres(entry, f"{source}: gres") for entry in _list(data.get("gres"), f"{source}: gres"))
    features = data.get("features")
    if isinstance(features, str):
        features = features.replace(",", " ").split()
    names = sorted({str(feature) for feature in _list(features, f"{source}: features")})
    return NodeRecord(name, sockets, cores, threads, memory, gres, tuple(names))


def _gres(value: object, source: str) -> Gres:
    optional = Gres._fields[2:]
    data = _mapping(value, ("name", "count"), optional, source)
    kind, file, cores, files = (None if data.get(key) in (None, "") else str(data[key]) for key in optional[:4])
    unaligned = data.get("unaligned")
    if unaligned is not None and not isinstance(unaligned, bool):
        raise InputError(f"{source} unaligned is {unaligned!r}. Give true or false.")
    amount = _count(data["count"], f"{source} count")
    return Gres(str(data["name"]), amount, kind, file, cores, files, unaligned or None)


def _mapping(data: object, required: Sequence[str], optional: Sequence[str], source: str) -> Mapping[str, object]:
    if not isinstance(data, Mapping):
        raise InputError(f"{source} is {data!r}. Give a mapping with {', '.join(required)}.")
    unknown = sorted(str(key) for key in data if key not in required and key not in optional)
    if unknown:
        raise InputError(
            f"{source} has the unknown key {unknown[0]}. Its keys are {', '.join([*required, *optional])}."
        )
    missing = [key for key in required if data.get(key) is None]
    if missing:
        raise InputError(f"{source} lacks {', '.join(missing)}.")
    return data


def _count(value: object, source: str) -> int:
    match = re.fullmatch(r"([0-9]{1,18})(?:\.0*)?", str(value).strip())
    if not match or int(match.group(1)) < 1:
        raise InputError(f"{source} is {value!r}. Give a whole number, 1 or more, with no unit.")
    return int(match.group(1))


def _list(value: object, source: str) -> List[object]:
    if value is not None and not isinstance(value, (list, tuple)):
        raise InputError(f"{source} is {value!r}. Give a list.")
    return list(value or ())
