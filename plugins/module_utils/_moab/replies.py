"""Parses Moab's XML replies."""

import re
from typing import TYPE_CHECKING, Dict, FrozenSet, List, NamedTuple, Optional, Tuple

from .._errors import ParseError
from .._xml import excerpt, parse_xml

if TYPE_CHECKING:
    from lxml.etree import _Element

_JOB_ID = re.compile(r"(?:Moab\.)?[0-9]+(?:\[[0-9]+\])?")
_EQUALS = ("", "=", "==", "%=")


class MoabNode(NamedTuple):
    name: str
    state: str
    features: Tuple[str, ...]
    partition: str
    reservations: Tuple[str, ...]
    jobs: Tuple[str, ...]
    processors: Optional[int]
    memory_mb: Optional[int]


class Reservation(NamedTuple):
    name: str
    flags: Optional[FrozenSet[str]]  # None where the reply has no such attribute
    start: Optional[int]
    end: Optional[int]
    belongs_to_job: bool
    accounts: Optional[FrozenSet[str]]  # the accounts that the ACL admits; None if it has no account entry
    nodes: Tuple[str, ...]


def parse_nodes(data: bytes, source: str) -> List[MoabNode]:
    """Parse the output of `checknode --xml ALL` or `mdiag -n --xml`."""
    nodes: Dict[str, MoabNode] = {}
    for number, element in enumerate(_elements(data, source, "node"), 1):
        get = element.get
        name = get("NODEID", "").strip()
        if not name:
            raise ParseError(f"Node {number} of {source} (line {element.sourceline}) has no NODEID. Get it again.")
        if name in nodes:
            raise ParseError(f"{source} lists the node {name!r} twice (line {element.sourceline}). Give one reply.")
        if name != "GLOBAL":
            nodes[name] = MoabNode(
                name,
                get("NODESTATE", "").strip() or "Unknown",
                _words(get("FEATURES")),
                get("PARTITION", "").strip(),
                _words(get("RSVLIST")),
                _words(get("JOBLIST")),
                _number(get("RCPROC")),
                _number(get("RCMEM")),
            )
    if not nodes:
        raise ParseError(f"{source} lists no nodes. Check that Moab reaches its resource manager, and ask again.")
    return list(nodes.values())


def parse_reservations(data: bytes, source: str) -> List[Reservation]:
    """Parse the output of `mdiag -r --xml`."""
    return [_reservation(element, source) for element in _elements(data, source, "rsv")]


def _reservation(element: "_Element", source: str) -> Reservation:
    get = element.get
    name = get("Name", "").strip()
    if not name:
        raise ParseError(f"A reservation in {source} (line {element.sourceline}) has no Name. Get it again.")
    flags = get("flags", get("Flags"))
    acl = [
        (entry.get("type", "").upper(), entry.get("name", ""), entry.get("cmp", "")) for entry in element.iter("ACL")
    ]
    on_accounts = [(names, comparison) for kind, names, comparison in acl if kind == "ACCT"]
    # An entry with any comparison other than equality is assumed to admit nobody.
    admitted = frozenset(word for names, comparison in on_accounts if comparison in _EQUALS for word in _words(names))
    belongs_to_job = (
        bool(_JOB_ID.fullmatch(name))
        or any(get(key, "").lower().startswith("job") for key in ("Type", "SubType"))
        or any(entry[:2] == ("JOB", name) for entry in acl)
    )
    return Reservation(
        name,
        None if flags is None else frozenset(_words(flags.upper())),
        _number(get("starttime")),
        _number(get("endtime")),
        belongs_to_job,
        admitted if on_accounts else None,
        # An entry may end in its number of tasks: node1:16.
        tuple(entry.partition(":")[0] for entry in _words(get("AllocNodeList"))),
    )


def _elements(data: bytes, source: str, tag: str) -> List["_Element"]:
    """Return the reply's entries. An error reply in XML must not be mistaken for an empty list."""
    root = parse_xml(data, source)
    others = [child for child in root if child.tag != tag]
    only_others = len(others) == len(root) and (others or root.attrib)
    errors = [child for child in others if "error" in str(child.tag).lower()]
    if root.tag != "Data" or errors or only_others or (root.text or "").strip():
        unexpected = (errors or others or [root])[0] if root.tag == "Data" else root
        content = " ".join(str(text) for part in unexpected.iter() for text in [*part.values(), part.text or ""])
        raise ParseError(
            f"{source} is not a list of <{tag}> in <Data>: it has <{unexpected.tag}> at line {unexpected.sourceline}, "
            f"with {excerpt(content)}. It is an error from Moab, or the output of another command."
        )
    return root.findall(tag)


def _words(text: Optional[str]) -> Tuple[str, ...]:
    if not text or text == "[NONE]":
        return ()
    return tuple(text.replace(",", " ").split())


def _number(text: Optional[str]) -> Optional[int]:
    digits = (text or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) <= 18 else None
