"""slurm.conf as Slurm understands it. Every key is in lower case; `keys.spelt` gives the manual's spelling."""

import itertools
import re
from typing import Container, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from ..._hostlist import MAX_NAMES, expand
from .keys import spelt
from .lines import Line, only_value, read_lines, written

# These keys may be repeated, and all lines count. For the scripts on 22.05, only the last line counts.
REPEATABLE = ("slurmctldhost", "prolog", "epilog", "prologslurmctld", "epilogslurmctld")
# These may be repeated too, and have keys of their own. Their value is the rest of the line, escaped for writing.
RECORDS = ("nodeset", "downnodes", "frontendname", "poweraction")
# A list in one of these keys gives one item to each node of the line.
PER_NODE = ("nodehostname", "nodeaddr", "bcastaddr", "port")
# An entry of slurm_nodes with one of these keys describes the node completely.
LAYOUT = ("boards", "corespersocket", "cpus", "sockets", "socketsperboard", "threadspercore")
MEMORY = ("realmemory", "memspeclimit")
MAX_MEMBERSHIPS = 10 * MAX_NAMES

Keys = Mapping[str, str]


class Partition(NamedTuple):
    keys: Keys  # with PartitionName=DEFAULT applied; `nodes` is as it was written
    nodes: Tuple[str, ...]  # each once, with ALL and NodeSets resolved; a name that no NodeName line has is kept

    def unknown(self, nodes: Container[str]) -> List[str]:
        return [name for name in self.nodes if name not in nodes and "{" not in name and "}" not in name]


class NodeLine(NamedTuple):
    names: str
    keys: Keys  # with NodeName=DEFAULT applied; per-node lists are not yet split


class SlurmConf(NamedTuple):
    settings: Dict[str, str]  # the values of a repeated key are on separate lines, in the file's order
    nodes: Dict[str, Keys]  # in the file's order; nodes may share one mapping, so do not change it
    partitions: Dict[str, Partition]
    node_lines: List[NodeLine]
    spellings: Dict[str, str]  # the file's own spelling of each key
    files: List[str]

    @property
    def has_slurmdbd(self) -> bool:
        return self.settings.get("accountingstoragetype", "").lower().endswith("slurmdbd")

    @property
    def slurmdbd_hosts(self) -> List[str]:
        """The primary comes first. A backup slurmdbd uses the same database."""
        if not self.has_slurmdbd:
            return []
        return [self.settings.get("accountingstoragehost") or "localhost", *self.values("accountingstoragebackuphost")]

    @property
    def partition_states(self) -> Dict[str, str]:
        return {name: partition.keys.get("state", "UP").upper() for name, partition in self.partitions.items()}

    def values(self, key: str) -> List[str]:
        return self.settings[key].split("\n") if key in self.settings else []


def read_slurm_conf(path: str, text: Optional[str] = None) -> SlurmConf:
    """Read the file at `path`, or `text` as if it were that file."""
    source = read_lines(path, text)
    by_kind: Dict[str, List[Line]] = {"nodename": [], "partitionname": [], "nodeset": []}
    values: Dict[str, List[str]] = {}
    for line in source.lines:
        key = line.key
        if key in by_kind:
            by_kind[key].append(line)
        if key in RECORDS:
            words = [written(line.value), *(f"{spelt(name)}={written(value)}" for name, value in line.pairs[1:])]
            values.setdefault(key, []).append(" ".join(words))
        elif key in REPEATABLE:
            values.setdefault(key, []).append(only_value(line))
        elif key not in by_kind:
            values[key] = [only_value(line)]
    nodes, node_lines = _nodes(by_kind["nodename"])
    return SlurmConf(
        settings={key: "\n".join(items) for key, items in values.items()},
        nodes=nodes,
        partitions=_partitions(by_kind["partitionname"], by_kind["nodeset"], nodes),
        node_lines=node_lines,
        spellings={key.lower(): key for line in source.lines for key, _ in line.pairs},
        files=source.files,
    )


def names_in(line: Line, hostlist: str) -> List[str]:
    try:
        return expand(hostlist)
    except InputError as error:
        raise line.error(str(error)) from error


def whole_number(text: str) -> Optional[int]:
    """Parse a number as Slurm does: a leading 0 means octal, k means 1024, and an empty text is 0."""
    match = re.fullmatch(r"\+?(?:0x([0-9a-f]{1,16})|(0[0-7]{0,21})|([1-9][0-9]{0,19}))(k?)", text or "0", re.IGNORECASE)
    if not match:
        return None
    value = sum(int(digits, base) for digits, base in zip(match.groups(), (16, 8, 10)) if digits)
    return value * (1024 if match.group(4) else 1)


def is_default(keys: Keys) -> bool:
    """Whether a partition's keys make it the default partition."""
    return keys.get("default", "").lower() in ("yes", "true", "up", "1")


def _with_defaults(lines: Sequence[Line]) -> Iterable[Tuple[Line, Dict[str, str]]]:
    """Apply the DEFAULT lines. Each extends the earlier DEFAULT lines, and applies to the lines below it."""
    defaults: Dict[str, str] = {}
    for line in lines:
        if line.value.upper() == "DEFAULT":
            defaults.update(line.others())
        else:
            yield line, {**defaults, **line.others()}


def _resolve_alias(keys: Dict[str, str], alias: str, key: str) -> None:
    """Slurm prefers the key to its alias, even if the key comes from DEFAULT and the alias from the line itself."""
    if alias in keys:
        keys.setdefault(key, keys.pop(alias))


def _nodes(lines: Sequence[Line]) -> Tuple[Dict[str, Keys], List[NodeLine]]:
    nodes: Dict[str, Keys] = {}
    node_lines = []
    for line, keys in _with_defaults(lines):
        _resolve_alias(keys, "procs", "cpus")
        if "feature" in keys:
            own = line.others()
            keys["features"] = own.get("feature", own.get("features", keys.pop("feature")))
        _normalize_counts(keys)
        names = names_in(line, line.value)
        if not names or line.value.upper() == "ALL":
            raise line.error(f'Slurm refuses "{line.value}" as a NodeName. Give the nodes\' names.')
        if len(nodes) + len(names) > MAX_NAMES:
            raise line.error(f"The file has more than the limit of {MAX_NAMES:,} nodes.")
        for name, own_keys in zip(names, _keys_per_node(line, keys, len(names))):
            if name in nodes:
                raise line.error(f"The node {name} is defined a second time. Keep one definition.")
            nodes[name] = own_keys
        node_lines.append(NodeLine(line.value, keys))
    return nodes, node_lines


def _normalize_counts(keys: Dict[str, str]) -> None:
    """Normalize the counts, so that lines which are equivalent to Slurm compare equal."""
    for key in keys.keys() & (*LAYOUT, *MEMORY):
        is_unlimited = key in MEMORY and keys[key].upper() in ("UNLIMITED", "INFINITE")
        value = (1 << 64) - 1 if is_unlimited else whole_number(keys[key])
        keys[key] = keys[key] if value is None else str(value)
    if keys.get("sockets") == "1" and keys.keys() & LAYOUT == {"sockets"}:
        del keys["sockets"]


def _keys_per_node(line: Line, keys: Keys, count: int) -> Iterable[Keys]:
    columns = {}
    for key in PER_NODE:
        value = keys.get(key, "")
        if key == "port" and re.match(r"[0-9]+[-,]", value):
            value = f"[{value}]"
        if re.search(r"[\s,\[]", value):
            items = names_in(line, value)
            if len(items) not in (1, count):
                raise line.error(f"{spelt(key)} has {len(items)} items for {count} nodes. Give one, or one for each.")
            columns[key] = items if len(items) == count else items * count
    if not columns:
        return itertools.repeat(keys)
    return ({**keys, **dict(zip(columns, row))} for row in zip(*columns.values()))


def _partitions(lines: Sequence[Line], nodesets: Sequence[Line], nodes: Mapping[str, Keys]) -> Dict[str, Partition]:
    # If two NodeSets have the same name, Slurm uses the first.
    sets = {line.value: line for line in reversed(nodesets)}
    partitions: Dict[str, Partition] = {}
    memberships = 0
    for line, keys in _with_defaults(lines):
        if line.value in partitions:
            raise line.error(f"The partition {line.value} is defined a second time. Keep one definition.")
        _resolve_alias(keys, "shared", "oversubscribe")
        members: List[str] = []
        for name in dict.fromkeys(_expand_members(line, keys.get("nodes", ""), nodes)):
            members.extend(_nodeset(sets[name], nodes) if name in sets else (name,))
            if memberships + len(members) > MAX_MEMBERSHIPS:
                raise line.error(f"The partitions together list more than the limit of {MAX_MEMBERSHIPS:,} nodes.")
        memberships += len(members)
        partitions[line.value] = Partition(keys, tuple(dict.fromkeys(members)))
    # If several partitions are marked as the default, Slurm uses the last.
    for name in [name for name, partition in partitions.items() if is_default(partition.keys)][:-1]:
        keys = {key: value for key, value in partitions[name].keys.items() if key != "default"}
        partitions[name] = partitions[name]._replace(keys=keys)
    return partitions


def _expand_members(line: Line, hostlist: str, nodes: Mapping[str, Keys]) -> List[str]:
    """Expand a list of nodes, including `feature{x}`. Terms such as `switch{x}` need topology.conf, and are kept."""
    listed = []
    for name in nodes if hostlist.upper() == "ALL" else names_in(line, hostlist):
        is_feature = name.startswith("feature{") and name.endswith("}")
        listed += _nodes_with_feature(name[len("feature{") : -1], nodes) if is_feature else [name]
    return listed


def _nodes_with_feature(feature: str, nodes: Mapping[str, Keys]) -> List[str]:
    return [name for name, keys in nodes.items() if feature in keys.get("features", "").split(",")]


def _nodeset(line: Line, nodes: Mapping[str, Keys]) -> List[str]:
    own = line.others()
    members = _expand_members(line, own.get("nodes", ""), nodes)
    if own.get("feature"):
        members += _nodes_with_feature(own["feature"], nodes)
    return members
