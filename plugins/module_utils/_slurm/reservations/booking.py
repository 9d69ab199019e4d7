"""One reservation, in a form in which what is asked for and what Slurm shows can be compared."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..._errors import ParseError
from ..._hostlist import expand, fold
from ..licenses import license_counts

ALL = "ALL"
REPEATS = ("HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY")
# These follow from how the nodes were given.
SLURMS_OWN_FLAGS = ("SPEC_NODES", "ALL_NODES", "PART_NODES")
HOLDERS = ("users", "groups", "accounts")

_LINE = re.compile(r"^ReservationName=(.*?) StartTime=(\d+) EndTime=(\d+) (.*)", re.MULTILINE)


class Booking(NamedTuple):
    """The texts after `partition` are sorted lists with commas."""

    name: str
    start: int  # in seconds since the epoch
    end: int
    nodes: str  # a folded hostlist, or ALL; empty where Slurm picks them
    node_count: int  # 0 unless Slurm picks them
    partition: str
    users: str
    groups: str
    accounts: str
    licenses: str  # each as name:count
    flags: str

    def has(self, *flags: str) -> bool:
        """Any of these."""
        return any(flag.partition("=")[0] in flags for flag in items(self.flags))

    @property
    def repeat(self) -> Optional[str]:
        return next((flag for flag in REPEATS if self.has(flag)), None)


class Existing(NamedTuple):
    booking: Booking
    held: str  # a hostlist of the nodes that it has now
    has_whole_nodes: bool


def items(text: str) -> List[str]:
    return text.split(",") if text else []


def joined(words: List[str]) -> str:
    return ",".join(sorted(set(words)))


def parse_existing(text: str) -> Dict[str, Existing]:
    """From `scontrol --oneliner show reservations`."""
    found = {}
    for name, start, end, rest in _LINE.findall(text):
        # The first of a key counts, since a comment at the end can hold anything.
        keys = dict(reversed(re.findall(r"(?:^| )(\w+)=(\S*)", rest.replace("=(null)", "="))))
        try:
            found[name] = _existing(name, int(start), int(end), keys)
        except (KeyError, ValueError) as error:
            raise ParseError(f"`scontrol show reservations` printed {name} in an unknown way: {rest[:300]}") from error
    if not found and text.strip() != "No reservations in the system":
        raise ParseError(f"`scontrol show reservations` printed something else. It began: {text[:200]!r}")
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
        # With ALL_NODES it has the nodes outside its partition too.
        partition="" if "ALL_NODES" in flags and "PART_NODES" not in flags else keys["PartitionName"],
        users=joined(items(keys["Users"])),
        groups=joined(items(keys["Groups"])),
        accounts=joined(items(keys["Accounts"].lower())),
        licenses=joined([f"{kind}:{count}" for kind, count in license_counts(keys["Licenses"])]),
        flags=joined([flag for flag in flags if flag not in SLURMS_OWN_FLAGS]),
    )
    return Existing(booking, held, "CoreIDs" not in keys)
