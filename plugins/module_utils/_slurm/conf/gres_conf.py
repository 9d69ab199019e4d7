"""gres.conf as Slurm understands it. Every key is in lower case."""

from typing import Dict, List, NamedTuple, Optional, Tuple

from ..._hostlist import MAX_NAMES
from .lines import read_lines
from .slurm_conf import Keys, names_in

_ALIASES = {"files": "file", "link": "links", "cpus": "cores"}
OFF = "off"
_MAX_MENTIONS = 10 * MAX_NAMES


class GresLine(NamedTuple):
    names: Optional[str]  # NodeName; a line without NodeName applies to every node
    keys: Keys


class GresConf(NamedTuple):
    lines: List[GresLine]
    named: Dict[str, List[Keys]]  # the lines that name each node
    common: List[Keys]
    files: List[str]

    def for_node(self, name: str) -> Tuple[Keys, ...]:
        """Return the lines that this node's slurmd uses, in the order in which it applies them."""
        return (*self.named.get(name, ()), *self.common)


def detector_of(conf: GresConf, node: str) -> str:
    """Return the node's own AutoDetect, or else the last AutoDetect that is set for all nodes."""
    lines = [*conf.named.get(node, ()), *reversed(conf.common)]
    return next((keys["autodetect"].lower() for keys in lines if "autodetect" in keys), OFF)


def read_gres_conf(path: str, text: Optional[str] = None) -> GresConf:
    """Read the file at `path`, or `text` as if it were that file."""
    source = read_lines(path, text)
    conf = GresConf([], {}, [], source.files)
    mentions = 0
    for line in source.lines:
        if line.key not in ("nodename", "name", "autodetect"):
            raise line.error(f"The line begins with {line.pairs[0][0]}. Begin it with NodeName, Name or AutoDetect.")
        keys = {_ALIASES.get(key.lower(), key.lower()): value for key, value in line.pairs}
        names = keys.pop("nodename", None)
        conf.lines.append(GresLine(names, keys))
        if names is None:
            conf.common.append(keys)
            continue
        listed = dict.fromkeys(names_in(line, names))
        mentions += len(listed)
        if mentions > _MAX_MENTIONS:
            raise line.error(f"The lines together name more than the limit of {_MAX_MENTIONS:,} nodes.")
        for name in listed:
            conf.named.setdefault(name, []).append(keys)
    return conf
