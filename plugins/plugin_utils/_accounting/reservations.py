"""Convert the variable slurm_reservations to entries that can be sent to the controller."""

import datetime
from collections.abc import Callable, Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.accounts.fields import listed
from ...module_utils._slurm.reservations.record import FILE_NAME
from ...module_utils._slurm.reservations.request import parse_requests, reservation_errors
from .entries import Entry, without

# A function that maps inventory hosts to their Slurm node names.
NodeNames = Callable[[Sequence[str]], Sequence[str]]


def concerns_reservations(variables: Mapping[str, object], files: Sequence[str] | None) -> bool:
    """`files` lists the controller's directory, if it was surveyed. A record file there marks managed reservations."""
    value = variables.get("slurm_reservations")
    return value is not None if files is None else bool(value) or FILE_NAME in files


def read_reservations(value: object, groups: Mapping[str, Sequence[str]], node_names: NodeNames) -> list[Entry]:
    """Return the entries. Raise for every error that can be found without contacting the cluster."""
    if value in (None, ""):
        return []
    if not isinstance(value, list) or not all(isinstance(item, Mapping) for item in value):
        raise InputError("slurm_reservations is not a list of mappings. Write each entry as `- name: ...`.")
    entries = [_entry(item, groups, node_names) for item in value]
    parse_requests(entries)
    return entries


def _entry(item: Entry, groups: Mapping[str, Sequence[str]], node_names: NodeNames) -> Entry:
    entry = {key: value.isoformat() if isinstance(value, datetime.date) else value for key, value in item.items()}
    if entry.get("node_groups") is None or entry.get("state") == "absent":
        return without(entry, "node_groups")
    nodes, hosts = set(groups.get("slurm_compute", ())) - set(groups.get("slurm_retired", ())), []
    with reservation_errors(str(entry.get("name"))):
        for group in map(str, listed(entry["node_groups"])):
            if group not in groups:
                raise InputError(f"node_groups has {group}, which is not a group of the inventory.")
            hosts += [str(host) for host in groups[group] if host in nodes]
        if not hosts:
            raise InputError("no host of its node_groups is in slurm_compute.")
    own = entry.get("nodes") or []
    return {
        **without(entry, "node_groups"),
        "nodes": [*(own if isinstance(own, list) else [own]), fold(node_names(hosts))],
    }
