"""A site's policy on which accounts may use which nodes."""

import re
from typing import Any, Dict, FrozenSet, Iterable, Mapping, NamedTuple, Optional, Sequence, Tuple

from .._errors import InputError
from .replies import MoabNode


class Mark(NamedTuple):
    name: str
    features: FrozenSet[str]
    partitions: FrozenSet[str]


class AccountRule(NamedTuple):
    name: str  # may hold one *
    marks: FrozenSet[str]
    features: FrozenSet[str]


class Pools(NamedTuple):
    default_features: FrozenSet[str]
    marks: Tuple[Mark, ...]
    accounts: Tuple[AccountRule, ...]


class Selection(NamedTuple):
    """The nodes that an account requests and may use, whatever their state."""

    features: FrozenSet[str]
    site_marks: Tuple[Mark, ...] = ()
    marks: Optional[FrozenSet[str]] = None  # a node must have exactly these marks; None allows any

    def matches(self, node: MoabNode) -> bool:
        carried = {
            mark.name
            for mark in self.site_marks
            if node.partition in mark.partitions or not mark.features.isdisjoint(node.features)
        }
        return self.marks in (None, carried) and self.features <= carried.union(node.features)


def parse_pools(option: Mapping[str, Any]) -> Pools:
    """Parse the module's pools option. The argument spec has already checked its structure."""
    marks: Dict[str, Mark] = {}
    for entry in option.get("marks") or ():
        name = entry["name"]
        if name in marks:
            raise InputError(f"pools.marks has {name!r} twice. Give each mark one entry.")
        marks[name] = Mark(name, _names(entry.get("features")) | {name}, _names(entry.get("partitions")))
    rules = tuple(
        AccountRule(entry["name"], _names(entry.get("marks")), _names(entry.get("features")))
        for entry in option.get("accounts") or ()
    )
    for rule in rules:
        _check_rule(rule, marks)
    return Pools(_names(option.get("default_features")), tuple(marks.values()), rules)


def select(account: Optional[str], features: Optional[Sequence[str]], pools: Pools) -> Selection:
    asked = pools.default_features if features is None else _names(features)
    if not account or not pools.accounts:
        return Selection(asked, pools.marks)
    for rule in pools.accounts:
        match = re.fullmatch("(.+)".join(map(re.escape, rule.name.split("*"))), account)
        if match:
            own = {feature.replace("*", "".join(match.groups())) for feature in rule.features}
            return Selection(asked | own, pools.marks, rule.marks)
    names = ", ".join(rule.name for rule in pools.accounts)
    raise InputError(
        f"The account {account!r} is in none of the pools, which are for {names}. "
        "Check its spelling, or add a rule to pools.accounts."
    )


def _check_rule(rule: AccountRule, marks: Iterable[str]) -> None:
    where = f"The rule {rule.name!r} in pools.accounts"
    stars = rule.name.count("*")
    if stars > 1:
        raise InputError(f"{where} has {stars} stars. Use at most one.")
    if not stars and any("*" in feature for feature in rule.features):
        raise InputError(f"{where} has * in its features but not in its name. Write the feature out.")
    unknown = sorted(rule.marks.difference(marks))
    if unknown:
        raise InputError(f"{where} has the mark {unknown[0]!r}, which is not defined. Add it to pools.marks.")


def _names(values: Optional[Iterable[str]]) -> FrozenSet[str]:
    return frozenset(word for value in values or () for word in value.replace(",", " ").split())
