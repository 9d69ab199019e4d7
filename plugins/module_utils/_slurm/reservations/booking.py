"""A reservation in a normalised form, so that a request can be compared with what Slurm shows."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..._errors import ParseError
from ..._hostlist import expand, fold
from ..licenses import license_counts

ALL = "ALL"
REPEATS = ("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY")
# Slurm sets these flags itself, depending on how the nodes were specified.
AUTOMATIC_FLAGS = ("SPEC_NODES", "ALL_NODES", "PART_NODES")
HOLDERS = ("users", "groups", "accounts")

_LINE = re.compile(r"^ReservationName=(.*?) StartTime=(\d+) EndTime=(\d+) (.*)", re.MULTILINE)


class Booking(NamedTuple):
    """A reservation. The fields after `partition` are sorted, comma-separated lists."""

    name: str
    start: int  # in seconds since the epoch
    end: int
    nodes: str  # a folded hostlist, or ALL; empty if Slurm picks the nodes
    node_count: int  # 0 unless Slurm picks the nodes
    partition: str
    users: str
    groups: str
    accounts: str
    licenses: str  # each as name:count
    flags: str

    def has(self, *flags: str) -> bool:
        """Return whether any of these flags is set."""
        return any(flag.partition("=")[0] in flags for flag in items(self.flags))

    @property
    def repeat(self) -> Optional[str]:
        return next((flag for flag in REPEATS if self.has(flag)), None)


class Existing(NamedTuple):
    booking: Booking
    held: str  # a hostlist of the nodes that are currently reserved
    has_whole_nodes: bool


def items(text: str) -> List[str]:
    return text.split(",") if text else []


def joined(words: List[str]) -> str:
    return ",".join(sorted(set(words)))


def parse_existing(text: str) -> Dict[str, Existing]:
    """Parse the output of `scontrol --oneliner show reservations`."""
    found = {}
    for name, start, end, rest in _LINE.findall(text):
        # Use the first occurrence of a key, because the comment at the end of the line can contain anything.
        keys = dict(reversed(re.findall(r"(?:^| )(\w+)=(\S*)", rest.replace("=(null)", "="))))
        try:
            found[name] = _existing(name, int(start), int(end), keys)
        except (KeyError, ValueError) as error:
            raise ParseError(f"Cannot parse {name} in `scontrol show reservations`: {rest[:300]}") from error
    if not found and text.strip() != "No reservations in the system":
        raise ParseError(f"Cannot parse the output of `scontrol show reservations`. It began: {text[:200]!r}")
    return found


def _existing(name: str, start: int, end: int, keys: Dict[str, str]) -> Existing:
    flags, held = items(keys["Flags"]), fold(expand(keys["Nodes"]))
    nodes = ALL if {"ALL_NODES", "PART_NODES"}.intersection(flags) else held if "SPEC_NODES" in flags else ""
    booking = Booking(
        name=name,
        start=start,
        end=end,
        nodes=nodes,
        node_count=0 if nodes else int(keys["NodeCnt"]),
        # With ALL_NODES, the reservation also has the nodes outside its partition.
        partition="" if "ALL_NODES" in flags and "PART_NODES" not in flags else keys["PartitionName"],
        users=joined(items(keys["Users"])),
        groups=joined(items(keys["Groups"])),
        accounts=joined(items(keys["Accounts"].lower())),
        licenses=joined([f"{kind}:{count}" for kind, count in license_counts(keys["Licenses"])]),
        flags=joined([flag for flag in flags if flag not in AUTOMATIC_FLAGS]),
    )
    return Existing(booking, held, "CoreIDs" not in keys)
