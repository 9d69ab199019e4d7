"""The controller's nodes, from `scontrol show nodes`."""

import functools
import re
from datetime import datetime
from typing import Dict, FrozenSet, List, NamedTuple, Optional, Tuple

from .._errors import ParseError
from .._runner import Runner
from .gres import gpus_in_gres, occupied_gpus

COMMAND = ("scontrol", "--all", "--details", "--oneliner", "show", "nodes")
# The conditions that need an administrator. A node that is powered down, reserved or rebooting does not.
PROBLEMS = ("down", "not_responding", "invalid", "failing", "drained", "draining")

_BUSY = ("allocated", "mixed")
# sinfo joins a base state and a flag into one word, and appends other flags as symbols.
_SINFO_STATES = {
    "drained": ("idle", "DRAIN"),
    "draining": ("allocated", "DRAIN"),
    "fail": ("idle", "FAIL"),
    "failing": ("allocated", "FAIL"),
    "completing": ("idle", "COMPLETING"),
    "inval": ("idle", "INVALID_REG"),
    "maint": ("idle", "MAINTENANCE"),
    "planned": ("idle", "PLANNED"),
    "reserved": ("idle", "RESERVED"),
}
_SINFO_SYMBOLS = {
    "*": "NOT_RESPONDING",
    "~": "POWERED_DOWN",
    "#": "POWERING_UP",
    "!": "POWER_DOWN",
    "%": "POWERING_DOWN",
    "$": "MAINTENANCE",
    "@": "REBOOT_REQUESTED",
    "^": "REBOOT_ISSUED",
    "-": "PLANNED",
}
# The flags that keep a node without jobs from counting as idle. The first match gives the node's condition.
_NOT_IDLE = (
    ("COMPLETING", "completing"),
    ("REBOOT_REQUESTED", "rebooting"),
    ("MAINTENANCE", "maintenance"),
    ("POWERING_UP", "powering_up"),
    ("POWERED_DOWN", "powered_down"),
    ("POWERING_DOWN", "powered_down"),
    ("RESERVED", "reserved"),
    ("PLANNED", "planned"),
)

# One pattern for the complete record is several times faster than splitting it. _SKIP matches any other keys.
_SKIP = r"(?: [^ \n]*)*? "
_RECORD = re.compile(
    rf"(\S+){_SKIP}CoresPerSocket=(\d+){_SKIP}CPUAlloc=(\d+)(?: CPUEfctv=(\d+))?{_SKIP}CPUTot=(\d+)"
    rf"{_SKIP}AvailableFeatures=(\S*) ActiveFeatures=\S* Gres=(\S*)(?: GresDrain=\S*)?(?: GresUsed=(\S*))?"
    r"(?: NodeAddr=(\S*))?(?: NodeHostName=\S*)?(?: (?:BcastAddr|Port)=\S*)*(?: Version=(\S*))?"
    rf".*? RealMemory=(\d+) AllocMem=\d+{_SKIP}Sockets=(\d+){_SKIP}State=(\S+) ThreadsPerCore=(\d+)"
    rf"(?: TmpDisk=\d+ Weight=(\d+))?{_SKIP}(?:Partitions=(\S*) +)?BootTime=\S+ SlurmdStartTime=(\S+)"
)
# The keys that slurm_sprint_node_table prints after the reason, in any release up to 26.05.
_LATER_KEY = re.compile(
    r" (?:Comment|Extra|InstanceId|InstanceType|ReservationName"
    r"|TLSCertTokenSet|TLSCertLastRenewal|Topology|Parameters)="
)
# Slurm puts a [user@time] stamp after a reason's first line, and indents the other lines.
_INDENT = " " * 8
_STAMP = re.compile(r" \[([^\[\]]*)@(\d{9,}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\](?=\s*\Z| {8}| [A-Z]\w*=)")
_AFTER_LAST_LINE = re.compile(rf"(?<! {{7}}){_LATER_KEY.pattern}")


class Node(NamedTuple):
    name: str
    address: str
    state: str  # the base state in lower case: idle, mixed, allocated, down, error, future or unknown
    flags: FrozenSet[str]  # as Slurm spells them: DRAIN, NOT_RESPONDING, POWERED_DOWN, ...
    reason: Optional[str]
    reason_user: Optional[str]
    reason_time: Optional[int]  # this and the other times are seconds since the epoch
    partitions: Tuple[str, ...]
    features: Tuple[str, ...]
    gres: str  # as Slurm prints it, for `gres.parse_gres`; empty where there is none
    gres_used: str
    sockets: int
    cores_per_socket: int
    threads_per_core: int
    cpus: int
    cpus_usable: int  # without the cores that are reserved for the system
    cpus_allocated: int
    memory_mb: int
    version: Optional[str]  # slurmd's version, once it has registered
    slurmd_start_time: Optional[int]
    weight: int = 1

    @property
    def gpus(self) -> Dict[str, int]:
        """The number of GPUs by type."""
        return dict(_gpus(self.gres))

    @property
    def gpus_allocated(self) -> Dict[str, int]:
        return dict(_occupied_gpus(self.gres, self.gres_used))

    @property
    def busy(self) -> bool:
        """Whether a job runs or is still ending here. Slurm shows a node with only suspended jobs as not busy."""
        return _is_busy(self.state, self.flags)

    @property
    def condition(self) -> str:
        return condition(self.state, self.flags)


@functools.lru_cache(maxsize=None)
def parse_state(text: str) -> Tuple[str, FrozenSet[str]]:
    """Return the base state and flags of scontrol's `IDLE+CLOUD+POWERED_DOWN` or sinfo's `drained*`."""
    signs = "".join(_SINFO_SYMBOLS)
    base, *flags = (word.strip(signs) for word in text.upper().split("+"))
    base, flag = _SINFO_STATES.get(base.lower(), (base.lower(), ""))
    if not base.isalpha():
        raise ParseError(f'"{text}" is not a node state.')
    return base, frozenset(filter(None, [flag, *flags, *(_SINFO_SYMBOLS[sign] for sign in signs if sign in text)]))


@functools.lru_cache(maxsize=None)
def condition(state: str, flags: FrozenSet[str]) -> str:
    """Reduce a state and its flags to one word, so that each node is counted once."""
    if "INVALID_REG" in flags:
        return "invalid"
    if "REBOOT_ISSUED" in flags:
        return "rebooting"
    if "DRAIN" in flags:
        return "draining" if _is_busy(state, flags) else "drained"
    if "FAIL" in flags:
        return "failing"
    if state in ("down", "error"):
        return "down"
    if "NOT_RESPONDING" in flags and flags.isdisjoint(("POWERED_DOWN", "POWERING_DOWN", "POWERING_UP")):
        return "not_responding"
    if state in _BUSY:
        return state
    return next((word for flag, word in _NOT_IDLE if flag in flags), state)


def parse_nodes(text: str) -> List[Node]:
    first, *records = ("\n" + text).split("\nNodeName=")
    if first.strip() not in ("", "No nodes in the system") or not (records or first.strip()):
        raise ParseError(f"`scontrol show nodes` printed something other than nodes. It began: {text[:200]!r}")
    return [_node(record) for record in records]


def read_nodes(runner: Runner) -> List[Node]:
    """Read every node that Slurm shows, including those of hidden partitions, in Slurm's order."""
    return parse_nodes(runner.run(COMMAND))


def _node(record: str) -> Node:
    # Without --oneliner a record has several lines.
    match = _RECORD.match(record) or _RECORD.match(re.sub(r"\s+", " ", record))
    if not match:
        raise ParseError(f"`scontrol show nodes` printed a node that cannot be read: {'NodeName=' + record[:600]!r}")
    name, cores, allocated, usable, cpus, features, gres, used, address, version = match.groups()[:10]
    memory, sockets, state, threads, weight, partitions, started = match.groups()[10:]
    base, flags = parse_state(state)
    reason, reason_user, reason_time = _reason(record)
    return Node(
        name,
        address or name,
        base,
        flags,
        reason,
        reason_user,
        reason_time,
        _names(partitions),
        _names(features),
        "" if gres == "(null)" else gres,
        used or "",
        int(sockets),
        int(cores),
        int(threads),
        int(cpus),
        int(usable or cpus),
        int(allocated),
        int(memory),
        None if version in ("N/A", "(null)") else version,
        _time(started),
        int(weight or 1),
    )


def _reason(record: str) -> Tuple[Optional[str], Optional[str], Optional[int]]:
    before, found, text = record.partition(" Reason=")
    # A comment may hold "Reason=" too.
    if not found or _LATER_KEY.search(before):
        return None, None, None
    # Without --oneliner, the lines of a record are joined by a newline and three spaces instead of one space.
    text = text.replace("\n   ", " ")
    stamp = min(_STAMP.finditer(text), key=_stamp_rank, default=None)
    if not stamp:
        return _LATER_KEY.split(text)[0].strip() or None, None, None
    rest = text[stamp.end() :]
    more = _AFTER_LAST_LINE.split(rest)[0].split(_INDENT) if rest.startswith(_INDENT) else []
    lines = [text[: stamp.start()], *filter(None, map(str.strip, more))]
    # On 24.11 a resume cannot clear the reason, so we set it to a space.
    if not "".join(lines).strip():
        return None, None, None
    return "\n".join(lines), stamp.group(1), _time(stamp.group(2))


def _stamp_rank(stamp: "re.Match[str]") -> Tuple[bool, bool]:
    """Rank a stamp: the lowest is most likely Slurm's own, and not one that a reason or comment quotes.

    We ask Slurm for times in seconds, so a stamp with a formatted date is probably quoted. An unknown key after a
    stamp may come from a later release, so it only lowers the stamp's chance against another stamp.
    """
    rest = stamp.string[stamp.end() :]
    return not stamp.group(2).isdigit(), bool(rest.strip()) and not (rest.startswith(_INDENT) or _LATER_KEY.match(rest))


def _time(text: str) -> Optional[int]:
    if text.isdigit():
        return int(text) or None
    # Saved output has Slurm's default format, in local time.
    return int(datetime.strptime(text, "%Y-%m-%dT%H:%M:%S").timestamp()) if text[10:11] == "T" else None


def _is_busy(state: str, flags: FrozenSet[str]) -> bool:
    return state in _BUSY or "COMPLETING" in flags


@functools.lru_cache(maxsize=None)
def _names(text: Optional[str]) -> Tuple[str, ...]:
    return tuple(text.split(",")) if text and text != "(null)" else ()


_gpus = functools.lru_cache(maxsize=None)(gpus_in_gres)
_occupied_gpus = functools.lru_cache(maxsize=None)(occupied_gpus)
