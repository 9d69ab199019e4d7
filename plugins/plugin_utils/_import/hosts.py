"""The inventory hosts that stand for the controllers and nodes of slurm.conf."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.checks import PLAIN_NAME

# Such a node has no machine to log in to, for now or most of the time.
_ABSENT = ("cloud", "future", "external")
# From the control node, such an address would lead to the control node itself.
_LOOPBACK = re.compile(r"localhost|127\.[0-9.]+|::1")

Hosts = dict[str, dict[str, str] | None]


def machines(entries: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The nodes that have a machine of their own, each with the name or address at which to log in."""
    found: dict[str, str] = {}
    for entry in entries:
        if entry.get("State", "").lower() not in _ABSENT:
            names = expand(entry["name"])
            places = expand(entry.get("NodeHostname") or entry.get("NodeAddr") or entry["name"])
            found.update(zip(names, places * len(names) if len(places) == 1 else places, strict=True))
    sharing = Counter(found.values())
    return {name: place for name, place in found.items() if sharing[place] == 1 and PLAIN_NAME.fullmatch(name)}


def controllers(config: Mapping[str, str | list[str]]) -> dict[str, str]:
    """In their order, each with its address. Of hosts that take turns at one address, only the first."""
    old = [
        f"{config[key]}({config.get(address, '')})"
        for key, address in (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))
        if key in config
    ]
    parts = [value.rstrip(")").partition("(") for value in config.get("SlurmctldHost") or old]
    firsts = [(names.partition(",")[0], "" if "," in names else address) for names, _, address in parts]
    return {name: address or name for name, address in firsts}


def group_of(places: Mapping[str, str], known: Mapping[str, str]) -> Hosts:
    """`known` has the inventory's name for each Slurm name that it already has a host for."""
    hosts: Hosts = {}
    plain = []
    for name, place in places.items():
        variables = {} if place == name or _LOOPBACK.fullmatch(place) else {"ansible_host": place}
        if "." in name:
            variables["slurm_node_name"] = name
        if name in known:
            hosts[known[name]] = None
        elif name == "localhost":
            continue
        elif variables:
            hosts[name] = variables
        else:
            plain.append(name)
    return {**hosts, **dict.fromkeys(_ranges(plain))}


def _ranges(names: Sequence[str]) -> Iterator[str]:
    """In Ansible's notation, which pads numbers as Slurm's does."""
    for prefix, spans in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?", fold(names)):
        for span in spans.split(","):
            yield f"{prefix}[{span.replace('-', ':')}]" if "-" in span else prefix + span
