"""Preserves partition states that were set with scontrol, which slurmctld forgets on a restart."""

import re
from typing import Dict, Mapping, Optional

from ..client import SlurmClient
from .compare import Parsed
from .difference import Change


def set_by_hand(states: Mapping[str, str], old: Optional[Parsed]) -> Dict[str, str]:
    declared = _declared(old)
    return {name: state for name, state in states.items() if state != declared.get(name, "UP")}


def wanted(by_hand: Mapping[str, str], change: Change) -> Dict[str, str]:
    """A State that changes in the inventory takes precedence. KeepPartState would otherwise hide it."""
    before = _declared(change.olds[0])
    declared = {name: state for name, state in _declared(change.new).items() if before.get(name, state) != state}
    return {**by_hand, **declared}


def kept_on_reconfigure(text: str) -> bool:
    return bool(re.search(r"^\s*ReconfigFlags=\S*KeepPart(State|Info)", text, re.IGNORECASE | re.MULTILINE))


def written_in(text: str, states: Mapping[str, str]) -> str:
    def with_state(line: "re.Match[str]") -> str:
        if line.group(2) not in states:
            return line.group()
        return f"{line.group(1)} State={states[line.group(2)]}" + re.sub(r"(?i)\sState=\S+", "", line.group(3))

    return re.sub(r"(?im)^(PartitionName=(\S+))(.*)$", with_state, text)


def restore(slurm: SlurmClient, states: Mapping[str, str]) -> None:
    for partition in slurm.partitions() if states else ():
        if states.get(partition.name, partition.state) != partition.state:
            slurm.set_partition_state(partition.name, states[partition.name])


def _declared(parsed: Optional[Parsed]) -> Dict[str, str]:
    return parsed.conf.partition_states if parsed else {}
