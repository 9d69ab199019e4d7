"""The old and the new value of each setting that changes."""

from typing import Dict, Iterator, List, Mapping, Optional, Tuple

from ..._hostlist import fold
from ..conf.keys import spelt
from ..conf.secrets import is_secret
from .compare import Parsed

_MAX_LISTED = 30
_LONGEST_VALUE = 200


def changed_values(old: Optional[Parsed], new: Parsed) -> str:
    if not old:
        return ""
    changes = [*_differences(old.conf.settings, new.conf.settings), *_differences(old.cgroup, new.cgroup)]
    for name, partition in new.conf.partitions.items():
        before = old.conf.partitions.get(name)
        if before:
            sides = ({**side.keys, "nodes": fold(side.nodes)} for side in (before, partition))
            changes += [f"partition {name} {text}" for text in _differences(*sides)]
    by_difference: Dict[Tuple[str, ...], List[str]] = {}
    for name, keys in new.conf.nodes.items():
        if old.conf.nodes.get(name, keys) != keys:
            by_difference.setdefault(tuple(_differences(old.conf.nodes[name], keys)), []).append(name)
    changes += [f"{fold(names)} {text}" for texts, names in by_difference.items() for text in texts]
    more = [f"{len(changes) - _MAX_LISTED:,} more, which --diff shows"] if len(changes) > _MAX_LISTED else []
    return f"Values: {'; '.join(changes[:_MAX_LISTED] + more)}." if changes else ""


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for key in sorted({*old, *new}):
        if old.get(key) != new.get(key):
            yield f"{spelt(key)}: {_shown(key, old.get(key))} -> {_shown(key, new.get(key))}"


def _shown(key: str, value: Optional[str]) -> str:
    if value is None:
        return "(unset)"
    if is_secret(key, value):
        return "(secret)"
    text = value.replace("\n", ", ") or '""'
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
