"""Parses topology.conf into a form that does not depend on spelling or layout."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..._errors import InputError
from ..._hostlist import expand
from .lines import read_lines

FILE_NAME = "topology.conf"


class TopologyLine(NamedTuple):
    key: str  # switchname, blockname or blocksizes
    value: str
    nodes: List[str]  # sorted, since Slurm keeps them as a set
    switches: List[str]
    others: Dict[str, str]


def read_topology(text: str) -> Optional[List[TopologyLine]]:
    """Return the lines in file order, which Slurm uses to break ties. None if the text is invalid or has an Include."""
    # Slurm treats a byte order mark as part of the first line.
    if re.search(r"^\s*include\s|\ufeff", text, re.IGNORECASE | re.MULTILINE):
        return None
    lines = []
    try:
        for line in read_lines(FILE_NAME, text).lines:
            others = line.others()
            nodes, switches = (expand(others.pop(key, "")) for key in ("nodes", "switches"))
            lines.append(TopologyLine(line.key, line.value, sorted(set(nodes)), switches, others))
    except InputError:
        return None
    return lines
