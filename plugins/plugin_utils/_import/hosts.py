"""Builds the inventory hosts for the controllers and nodes in slurm.conf."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.checks import PLAIN_NAME

# A node in one of these states usually has no machine to log in to.
_STATES_WITHOUT_MACHINE = ("cloud", "future", "external")
# On the control node, such an address would point to the control node itself.
_LOOPBACK = re.compile(r"localhost|127\.[0-9.]+|::1")

Hosts = dict[str, dict[str, str] | None]


def machines(entries: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Return the login address of each node that has its own machine."""
    found: dict[str, str] = {}
    for entry in entries:
        if entry.get("State", "").lower() not in _STATES_WITHOUT_MACHINE:
            names = expand(entry["name"])
            addresses = expand(entry.get("NodeHostname") or entry.get("NodeAddr") or entry["name"])
            found.update(zip(names, addresses * len(names) if len(addresses) == 1 else addresses, strict=True))
    nodes_per_address = Counter(found.values())
    return {
        name: address
        for name, address in found.items()
        if nodes_per_address[address] == 1 and PLAIN_NAME.fullmatch(name)
    }


def controllers(config: Mapping[str, str | list[str]]) -> dict[str, str]:
    """Return each controller's address, in order. If failover hosts share an address, only the first is listed."""
    legacy = [
        f"{config[key]}({config.get(address, '')})"
        for key, address in (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))
        if key in config
    ]
    parts = [value.rstrip(")").partition("(") for value in config.get("SlurmctldHost") or legacy]
    first_hosts = [(names.partition(",")[0], "" if "," in names else address) for names, _, address in parts]
    return {name: address or name for name, address in first_hosts}


def inventory_hosts(addresses: Mapping[str, str], known: Mapping[str, str]) -> Hosts:
    """`known` maps Slurm names to the hosts that the inventory already has."""
    hosts: Hosts = {}
    plain = []
    for name, address in addresses.items():
        variables = {} if address == name or _LOOPBACK.fullmatch(address) else {"ansible_host": address}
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
    return {**hosts, **dict.fromkeys(_ansible_ranges(plain))}


def _ansible_ranges(names: Sequence[str]) -> Iterator[str]:
    """Fold the names into Ansible's range notation."""
    for prefix, spans, name in re.findall(r"([^,\[]*)\[([^\]]*)\]|([^,]+)", fold(names)):
        if name:
            yield name
            continue
        for span in spans.split(","):
            first, _, last = span.partition("-")
            if first.startswith("0") and 1 < len(first) < len(last):
                # Ansible refuses a padded range whose ends differ in length, such as 01:100.
                yield f"{prefix}[{first}:{'9' * len(first)}]"
                first = str(10 ** len(first))
            yield f"{prefix}[{first}:{last}]" if last else prefix + first
