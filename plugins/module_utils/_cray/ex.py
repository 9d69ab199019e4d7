"""Cray EX: HSM's hardware records have no NIDs or roles, so they are joined to the components by xname."""

import re
from typing import Dict, List, Optional, Tuple

from .._errors import ParseError
from .._hardware import Gres, NodeRecord
from .._inventory import Inventory
from .._xml import excerpt
from .devices import numbered_devices
from .hsm import Component, Hardware, object_at, whole_number

_NVIDIA = re.compile(r"nvidia|tesla|\bG?[ABHV][1-3]00\b", re.IGNORECASE)
_AMD = re.compile(r"\bamd\b|advanced micro|instinct|\bMI[0-9]{3}", re.IGNORECASE)
# These models show each of their two dies as a GPU.
_TWO_DIES = re.compile(r"\bMI250", re.IGNORECASE)
_FIRST_RENDER_NODE = 128


def ex_inventory(hardware: Dict[str, Hardware], components: Optional[Dict[str, Component]]) -> Inventory:
    inventory = Inventory()
    if components is None:
        for xname, node in hardware.items():
            if node.populated:
                _add_node(inventory, xname, xname, node)
            else:
                inventory.skip(xname, xname, "not populated")
        for record in inventory.nodes:
            inventory.warn(
                record.name,
                "roles are unknown, so the list may include management nodes, and the nodes are named by xname. "
                "Give hsm_components_src to get only the compute nodes.",
            )
        return inventory

    for xname in hardware.keys() - components.keys():
        inventory.skip(xname, xname, "not among the components", unexpected=hardware[xname].populated)
    taken: Dict[str, str] = {}
    for xname, component in sorted(components.items()):
        name = xname if component.nid is None else f"nid{component.nid:06d}"
        reason = _why_left_out(component)
        if reason:
            inventory.skip(name, xname, reason)
        elif component.nid is None:
            inventory.skip(name, xname, "no NID", unexpected=True)
        elif taken.setdefault(name, xname) != xname:
            raise ParseError(f"HSM gives {taken[name]} and {xname} the same NID, {component.nid}. Fix that in HSM.")
        elif xname not in hardware or not hardware[xname].populated:
            inventory.skip(name, xname, "no hardware in HSM", unexpected=True)
        else:
            _add_node(inventory, name, xname, hardware[xname])
    return inventory


def _why_left_out(component: Component) -> Optional[str]:
    if component.role.lower() != "compute":
        return f"role is {component.role or 'missing'}"
    if not component.enabled:
        return "disabled"
    return "state is Empty" if component.state.lower() == "empty" else None


def _add_node(inventory: Inventory, name: str, xname: str, node: Hardware) -> None:
    layouts = {
        (whole_number(part.get("TotalCores")), whole_number(part.get("TotalThreads"))) for part in node.processors
    }
    cores, threads = next(iter(layouts), (None, None))
    sockets = whole_number(object_at(node.summary, "ProcessorSummary").get("Count")) or 0
    memory_mb = _memory_mb(node)
    if len(layouts) > 1:
        inventory.skip(name, xname, "its processors differ", unexpected=True)
    elif not cores or not threads or threads % cores:
        inventory.skip(name, xname, "no usable core and thread counts in HSM", unexpected=True)
    elif not memory_mb:
        inventory.skip(name, xname, "no memory in HSM", unexpected=True)
    else:
        if sockets > len(node.processors) + len(node.accelerators):
            inventory.warn(name, "HSM counts more processors than it has records for. Only the recorded ones are used.")
        gres = _gpus(node.accelerators, name, inventory)
        inventory.nodes.append(NodeRecord(name, len(node.processors), cores, threads // cores, memory_mb, gres))


def _memory_mb(node: Hardware) -> int:
    """Sum the DIMMs, or use the node's total: memory that is soldered to the processor has no DIMM records."""
    total_gib = whole_number(object_at(node.summary, "MemorySummary").get("TotalSystemMemoryGiB")) or 0
    return sum(whole_number(part.get("CapacityMiB")) or 0 for part in node.memory) or total_gib * 1024


def _gpus(accelerators: List[Dict[str, object]], name: str, inventory: Inventory) -> Tuple[Gres, ...]:
    nvidia = amd = 0
    for part in accelerators:
        model = f"{part.get('Manufacturer') or ''} {part.get('Model') or ''}".strip()
        if _NVIDIA.search(model):
            nvidia += 1
        elif _AMD.search(model):
            amd += 2 if _TWO_DIES.search(model) else 1
        else:
            inventory.warn(name, f"the accelerator {excerpt(model)} is unknown, and is not counted.")
    gres = [numbered_devices("gpu", "/dev/nvidia", nvidia)] if nvidia else []
    if amd:
        gres.append(numbered_devices("gpu", "/dev/dri/renderD", amd, _FIRST_RENDER_NODE))
    return tuple(gres)
