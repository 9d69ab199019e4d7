"""Cray XC: `xthwinv -X` has the hardware, and only `xtcli status` tells service nodes from compute nodes."""

import re
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Tuple

from .._errors import ParseError
from .._hardware import Gres, NodeRecord
from .._inventory import Inventory, some_of
from .._xml import excerpt, parse_xml
from .devices import numbered_devices

if TYPE_CHECKING:
    from lxml.etree import _Element

_MAX_NID = 99999
_ROW_START = re.compile(r"\s*(c[0-9]+-[0-9]+c[0-9]+s[0-9]+n[0-9]+):")
# An empty slot has no core and no architecture before the "|".
_ROW_REST = re.compile(r"\s*(service|-)(?:\s[^|]*)?\|\s*([a-z_-]+)\s+\[[^\]]*\]")
_NUMBER = re.compile(r"([0-9]{1,10})(?:\.0*)?")
_ABSENT_STATES = ("empty", "disabled")


class Slot(NamedTuple):
    service: bool
    state: str


class Board(NamedTuple):
    """A <node> element of xthwinv. The fields stay text, because a node that is left out may have no numbers."""

    cname: str
    fields: Dict[str, str]
    accelerators: List[str]
    place: str

    @property
    def name(self) -> str:
        nid = self.fields.get("nid", "")
        return f"nid{int(nid):05d}" if nid.isdecimal() and len(nid) <= 9 else self.cname

    def number(self, field: str, minimum: int = 1, maximum: int = 10**9) -> int:
        text = self.fields.get(field, "")
        match = _NUMBER.fullmatch(text)
        if not match or not minimum <= int(match.group(1)) <= maximum:
            found = f"has the {field} {excerpt(text)}" if text else f"has no {field}"
            raise ParseError(f"{self.place} {found}. It must be a whole number from {minimum} to {maximum:,}.")
        return int(match.group(1))


def parse_status(data: bytes, source: str) -> Dict[str, Slot]:
    """Return each row of `xtcli status`, by cname."""
    text = data.decode("utf-8-sig", "replace")
    slots: Dict[str, Slot] = {}
    for number, line in enumerate(text.lower().splitlines(), 1):
        start = _ROW_START.match(line)
        if not start:
            continue
        rest = _ROW_REST.match(line, start.end())
        if not rest:
            raise ParseError(
                f"Line {number} of {source} is cut off or is not a row of `xtcli status`: {excerpt(line)}. "
                "Get the complete output again."
            )
        slot = Slot(rest.group(1) == "service", rest.group(2))
        if slots.setdefault(start.group(1), slot) != slot:
            raise ParseError(
                f"Line {number} of {source} contradicts an earlier row of {start.group(1)}. Give one output."
            )
    if not slots:
        found = f"has no node rows: it starts with {excerpt(text)}" if text.strip() else "is empty"
        raise ParseError(f"{source} {found}. Service nodes are known only from the output of `xtcli status PARTITION`.")
    return slots


def parse_hardware(data: bytes, source: str) -> List[Board]:
    root = parse_xml(data, source)
    boards = [_board(element, source) for element in root.iterfind("module_list/module/node_list/node")]
    if not boards:
        raise ParseError(
            f"{source} has no module_list/module/node_list/node under <{root.tag}>. "
            "Give the output of `xthwinv -X PARTITION`, with a capital X; attr.xthwinv.xml has another schema."
        )
    return boards


def _board(element: "_Element", source: str) -> Board:
    fields = {}
    accelerators = []
    for child in element:
        tag = child.tag
        if tag == "memory":
            fields["memory/sizeGB"] = (child.findtext("sizeGB") or "").strip()
        elif tag == "accelerator_list":
            accelerators += [(kind.text or "").strip() for kind in child.iterfind("accelerator/type")]
        else:
            fields[tag] = (child.text or "").strip()
    cname = fields.get("cname", "").lower()
    if not cname:
        raise ParseError(f"{source} has a node without a cname at line {element.sourceline}. Get the output again.")
    return Board(cname, fields, accelerators, f"{source}, line {element.sourceline}: the node {cname}")


def xc_inventory(boards: List[Board], slots: Dict[str, Slot], status_source: str) -> Inventory:
    inventory = Inventory()
    taken: Dict[str, str] = {}
    without_status = []
    for board in boards:
        slot = slots.get(board.cname)
        reason = _why_left_out(board, slot)
        if reason:
            inventory.skip(board.name, board.cname, reason)
        elif slot is None:
            without_status.append(board.cname)
        else:
            node = _record(board, inventory)
            if node.name in taken or board.cname in taken:
                other = taken.get(node.name, board.cname)
                raise ParseError(f"{board.place} ({node.name}) repeats the nid or cname of {other}. Give one output.")
            taken[node.name] = taken[board.cname] = board.cname
            inventory.nodes.append(node)
    if without_status:
        raise ParseError(
            f"{status_source} has no row for {some_of(without_status)}, which may be service nodes. "
            "Get the complete output of both commands again, for the same partition."
        )
    for cname in slots.keys() - {board.cname for board in boards}:
        service, state = slots[cname]
        missed = not service and state not in _ABSENT_STATES
        reason = "not listed by xthwinv" if missed else "service node" if service else f"state is {state}"
        inventory.skip(cname, cname, reason, unexpected=missed)
    return inventory


def _why_left_out(board: Board, slot: Optional[Slot]) -> Optional[str]:
    if slot and slot.service:
        return "service node"
    status = board.fields.get("status", "").lower()
    if status != "enabled":
        return f"status is {status or 'missing'}"
    return f"state is {slot.state}" if slot and slot.state in _ABSENT_STATES else None


def _record(board: Board, inventory: Inventory) -> NodeRecord:
    name = f"nid{board.number('nid', 0, _MAX_NID):05d}"
    cores, sockets = board.number("cores"), board.number("sockets")
    if cores % sockets:
        raise ParseError(
            f"{board.place} has {cores} cores, which {sockets} sockets cannot share evenly. Fix or disable the node."
        )
    for kind in {kind for kind in board.accelerators if kind.upper() not in ("GPU", "MIC")}:
        inventory.warn(name, f"the accelerator type {excerpt(kind)} is unknown, and is not counted.")
    memory_mb = board.number("memory/sizeGB") * 1024
    gres = _gres([kind.upper() for kind in board.accelerators])
    return NodeRecord(name, sockets, cores // sockets, board.number("hyper_threads"), memory_mb, gres)


def _gres(accelerators: List[str]) -> Tuple[Gres, ...]:
    gpus, mics = accelerators.count("GPU"), accelerators.count("MIC")
    gres = [Gres("craynetwork", 2 if mics else 4)]
    if gpus:
        gres.append(numbered_devices("gpu", "/dev/nvidia", gpus))
    if mics:
        gres.append(numbered_devices("mic", "/dev/mic", mics))
    return tuple(gres)
