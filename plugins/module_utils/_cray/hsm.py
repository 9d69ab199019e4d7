"""Parses the JSON of Cray EX's Hardware State Manager (HSM)."""

import json
import re
from typing import Dict, Iterator, List, NamedTuple, Optional

from .._errors import ParseError
from .._xml import excerpt

LIMIT_MIB = 1024

_PART = re.compile(r"(x[0-9]+c[0-9]+s[0-9]+b[0-9]+n[0-9]+)[adp][0-9]+")
_PART_TYPES = ("Processor", "Memory", "NodeAccel")


class Hardware(NamedTuple):
    """The hardware of one node. Each part is the FRU information of a populated location."""

    populated: bool
    summary: Dict[str, object]
    processors: List[Dict[str, object]]
    memory: List[Dict[str, object]]
    accelerators: List[Dict[str, object]]


class Component(NamedTuple):
    nid: Optional[int]
    role: str
    state: str
    enabled: bool


def parse_hardware(data: bytes, source: str) -> Dict[str, Hardware]:
    """Return the nodes by xname, from HSM's flat list or from a nested query reply."""
    document = _load(data, source)
    records = {str(record["ID"]).lower(): record for record in _records(document)}
    nodes = {
        xname: Hardware(_is_populated(record), object_at(record, "NodeLocationInfo"), [], [], [])
        for xname, record in records.items()
        if record.get("Type") == "Node" and "Status" in record
    }
    if not nodes:
        raise _wrong_reply_error(document, source, "hardware record of a node", "inventory hardware")
    for xname, record in records.items():
        kind = record.get("Type")
        match = _PART.fullmatch(xname) if kind in _PART_TYPES and _is_populated(record) else None
        if match and match.group(1) in nodes:
            node = nodes[match.group(1)]
            part = object_at(record, "PopulatedFRU", f"{kind}FRUInfo")
            if kind == "Memory":
                node.memory.append(part)
            # Redfish lets a GPU be listed among the processors.
            elif kind == "NodeAccel" or part.get("ProcessorType") in ("GPU", "Accelerator", "FPGA"):
                node.accelerators.append(part)
            else:
                node.processors.append(part)
    return nodes


def parse_components(data: bytes, source: str) -> Dict[str, Component]:
    """Return the components that are nodes, by xname."""
    document = _load(data, source)
    components: Dict[str, Component] = {}
    for record in _records(document):
        if record.get("Type", "Node") != "Node" or "State" not in record:
            continue
        xname, nid, enabled = str(record["ID"]).lower(), record.get("NID"), record.get("Enabled")
        if nid is not None and whole_number(nid) is None:
            raise ParseError(f"{source} gives {xname} the NID {excerpt(str(nid))}. It must be a whole number.")
        if not isinstance(enabled, (bool, type(None))):
            raise ParseError(f"{source} gives {xname} Enabled {excerpt(str(enabled))}. It must be true or false.")
        component = Component(
            whole_number(nid), str(record.get("Role") or ""), str(record["State"]), enabled is not False
        )
        if components.setdefault(xname, component) != component:
            raise ParseError(f"{source} lists {xname} twice with different values. Give a single reply from HSM.")
    if not components:
        raise _wrong_reply_error(document, source, "component that is a node", "state components")
    return components


def object_at(record: object, *keys: str) -> Dict[str, object]:
    """Return the object under these keys, or {}. HSM omits or nulls what a node's BMC did not report."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def whole_number(value: object) -> Optional[int]:
    match = re.fullmatch(r"([0-9]{1,18})(?:\.0*)?", str(value))
    return int(match.group(1)) if match else None


def _is_populated(record: Dict[str, object]) -> bool:
    status = str(record.get("Status") or "empty").strip().lower()
    if status not in ("populated", "empty"):
        # Treating an unknown status as empty would silently shrink the node.
        raise ParseError(
            f"HSM gives {excerpt(str(record['ID']))} the Status {excerpt(status)}. It must be Populated or Empty."
        )
    return status == "populated"


def _records(document: object) -> Iterator[Dict[str, object]]:
    """Yield every object that has an ID. HSM nests records only in lists."""
    pending = [document]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            if isinstance(item.get("ID"), str):
                yield item
            pending += [value for value in item.values() if isinstance(value, list)]


def _load(data: bytes, source: str) -> object:
    if len(data) > LIMIT_MIB << 20:
        raise ParseError(f"{source} is larger than the limit of {LIMIT_MIB} MiB.")
    if not data or data.isspace():
        raise ParseError(f"{source} is empty (line 1, column 1), where JSON is expected. Get the output again.")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise ParseError(
            f"{source} is cut off or is not JSON, at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Get the complete output again, with `--format json`."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ParseError(f"{source} is not JSON from HSM: {error}.") from error


def _wrong_reply_error(document: object, source: str, wanted: str, command: str) -> ParseError:
    problem = object_at(document).get("detail") or object_at(document).get("title")
    if problem:
        return ParseError(f"{source} is an error from HSM: {excerpt(str(problem))}.")
    return ParseError(f"{source} has no {wanted}. Give the output of `cray hsm {command} list --format json`.")
