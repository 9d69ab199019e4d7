"""Selects each node's hardware: declared, discovered, or last known."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hardware import NodeRecord
from ...module_utils._hostlist import fold
from ...module_utils._known_hardware import Inventory, KnownHardware, memory_slack_mb, shrinkage
from ...module_utils._slurm.change.allow import Allowed
from .hosts import Hosts


class Hardware(NamedTuple):
    known: KnownHardware  # the records to store, for every node that has one
    unknown: dict[str, str]  # compute nodes without a record, with the reason
    shrunk: list[str]
    warnings: list[str]


def resolve_hardware(hosts: Hosts, last: KnownHardware, allowed: Allowed) -> Hardware:
    found: dict[str, NodeRecord] = {}
    inventories = {}
    for group, report in hosts.reported.items():
        if report is None and group in last.inventories:
            inventories[group] = last.inventories[group]
        elif report and report.nodes is not None:
            names = [record.name for record in report.nodes]
            _refuse_duplicates([*found, *names], group)
            found.update(zip(names, report.nodes, strict=True))
            inventories[group] = Inventory(names, report.partitions, report.profile)

    compute = hosts.of("slurm_compute")
    declared = {host.name: host.declared for host in compute if host.declared}
    found.update({host.name: host.discovered for host in compute if host.discovered})
    reasons = {host.name: host.undiscovered for host in compute}
    result = Hardware(KnownHardware({}, inventories), {}, [], [])
    for name in dict.fromkeys([*reasons, *(name for entry in inventories.values() for name in entry.nodes)]):
        if name in hosts.gone_nodes:
            continue
        record = declared.get(name) or _found_or_last_known(found.get(name), last.nodes.get(name), allowed, result)
        if record:
            result.known.nodes[name] = record
        else:
            result.unknown[name] = reasons.get(name, "")
    result.warnings.extend(_discovery_failures(reasons, result.known.nodes))
    return result


def _found_or_last_known(
    found: NodeRecord | None, last: NodeRecord | None, allowed: Allowed, result: Hardware
) -> NodeRecord | None:
    if not found or not last:
        return found or last
    losses = shrinkage(last, found)
    if losses and not allowed.covers("shrink", found.name):
        result.shrunk.append(found.name)
        result.warnings.append(
            f"{found.name} has shrunk: it has {' and '.join(losses)}. Its last known hardware is kept, so Slurm will "
            f'drain it. Repair the node, or accept the loss by adding "shrink:{found.name}" to slurm_allow.'
        )
        return last
    # The memory that the kernel reserves varies between boots. That must not change the configuration.
    if abs(found.memory_mb - last.memory_mb) <= memory_slack_mb(last.memory_mb):
        return found._replace(memory_mb=last.memory_mb)
    return found


def _discovery_failures(reasons: Mapping[str, str], known: Collection[str]) -> list[str]:
    failed = [name for name, reason in reasons.items() if reason and name in known]
    if not failed:
        return []
    return [
        f"Discovery failed on {fold(failed)}, so the last known hardware is used. {failed[0]}: {reasons[failed[0]]}"
    ]


def _refuse_duplicates(names: list[str], source: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"The node {name} is defined twice, the second time by the {source} host. Keep one.")
        seen.add(name)
