"""A site's policy on which accounts may use which nodes."""

import re
from typing import Any, Dict, FrozenSet, Iterable, Mapping, NamedTuple, Optional, Sequence, Tuple

from .._errors import InputError
from .replies import Node


class Mark(NamedTuple):
    name: str
    features: FrozenSet[str]
    partitions: FrozenSet[str]


class Selection(NamedTuple):
    """Which nodes an account asks for and may have, whatever their state."""

    features: FrozenSet[str]
    site_marks: Tuple[Mark, ...] = ()
    marks: Optional[FrozenSet[str]] = None  # exactly these; None for any

    def matches(self, node: Node) -> bool:
        carried = {
            mark.name
            for mark in self.site_marks
            if node.partition in mark.partitions or not mark.features.isdisjoint(node.features)
        }
        return self.marks in (None, carried) and self.features <= carried.union(node.features)


def select(account: Optional[str], features: Optional[Sequence[str]], pools: Optional[Mapping[str, Any]]) -> Selection:
    """`pools` is the module's option, whose shape the argument spec has checked."""
    pools = pools or {}
    asked = _names(pools.get("default_features") if features is None else features)
    site_marks = _marks(pools.get("marks") or ())
    rules = pools.get("accounts") or ()
    for rule in rules:
        _check_rule(rule, {mark.name for mark in site_marks})
    if not account or not rules:
        return Selection(asked, site_marks)
    for rule in rules:
        match = re.fullmatch("(.+)".join(map(re.escape, rule["name"].split("*"))), account)
        if match:
            own = {feature.replace("*", "".join(match.groups())) for feature in _names(rule.get("features"))}
            return Selection(asked | own, site_marks, _names(rule.get("marks")))
    raise InputError(
        f"The account {account!r} is in none of the pools, which are for {', '.join(rule['name'] for rule in rules)}. "
        "Check its spelling, or add a rule to pools.accounts."
    )


def _marks(entries: Iterable[Mapping[str, Any]]) -> Tuple[Mark, ...]:
    marks: Dict[str, Mark] = {}
    for entry in entries:
        name = entry["name"]
        if name in marks:
            raise InputError(f"pools.marks has {name!r} twice. Give each mark one entry.")
        marks[name] = Mark(name, _names(entry.get("features")) | {name}, _names(entry.get("partitions")))
    return tuple(marks.values())


def _check_rule(rule: Mapping[str, Any], marks: Iterable[str]) -> None:
    where = f"The rule {rule['name']!r} in pools.accounts"
    stars = rule["name"].count("*")
    if stars > 1:
        raise InputError(f"{where} has {stars} stars. Use at most one.")
    if not stars and any("*" in feature for feature in _names(rule.get("features"))):
        raise InputError(f"{where} has * in its features but not in its name. Write the feature out.")
    unknown = sorted(_names(rule.get("marks")).difference(marks))
    if unknown:
        raise InputError(f"{where} has the mark {unknown[0]!r}, which is not defined. Add it to pools.marks.")


def _names(values: Optional[Iterable[str]]) -> FrozenSet[str]:
    return frozenset(word for value in values or () for word in value.replace(",", " ").split())
