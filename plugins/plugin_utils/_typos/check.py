"""Finds variables that look like the collection's variables, but that the collection does not read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from ansible.utils.display import Display

from ...module_utils._errors import InputError
from ...module_utils._hostlist import fold
from .._cluster_layout import ClusterLayout
from .._hostvars import OTHERS, SITE_VARIABLES, other_patterns
from .._inventory import Inventory
from .known import PREFIXES, known_variables
from .numbers import check_typed_values
from .spelling import is_one_typo, nearest


class WatchedHostVars(Mapping[str, Mapping[str, Any]]):
    """Wraps hostvars and records the variable names of each host that is read, because a second read is slow."""

    def __init__(self, hostvars: Any) -> None:
        self._hostvars = hostvars
        self.hosts_with: dict[frozenset[str], list[str]] = defaultdict(list)

    def __getitem__(self, host: str) -> Mapping[str, Any]:
        variables: Mapping[str, Any] = self._hostvars[host]
        self.hosts_with[frozenset(variables)].append(host)
        return variables

    def __iter__(self) -> Iterator[str]:
        yield from self._hostvars

    def __len__(self) -> int:
        return len(self._hostvars)

    def untemplated(self, host: str) -> Mapping[str, Any]:
        """Another role's variable must not be evaluated here: it may run a lookup."""
        variables: Mapping[str, Any] = self._hostvars.raw_get(host)
        return variables


def check_hosts(inventory: Inventory, hosts: Iterable[str], roles: Collection[str]) -> None:
    """Look for typos of these roles' variables on these hosts."""
    hostvars = WatchedHostVars(inventory.hostvars)
    for host in hosts:
        hostvars.get(host)
    check_variables(hostvars, inventory.task_vars, inventory.variables().get(OTHERS), roles, Display().warning)


def check_variables(
    hostvars: WatchedHostVars,
    task_vars: Mapping[str, Any],
    others: object,
    roles: Collection[str] | None,
    warn: Callable[[str], None],
) -> None:
    """Refuse a typo of an unset variable that these roles (None for all) read. Warn about other unknown names."""
    check_typed_values(task_vars, reads_money=roles is None or not {"accounting", "report"}.isdisjoint(roles))
    known = known_variables()
    ours, needed = known.read_by(), known.read_by(roles)
    # hostvars lacks what the play and the roles set. A role's default does not count as set.
    own = hostvars[task_vars["inventory_hostname"]]
    play_vars = {
        name: task_vars[name]
        for name in task_vars
        if name not in own and not (name in known.defaults and task_vars[name] == known.defaults[name])
    }
    patterns = other_patterns(others)

    if roles is None and any(not names.isdisjoint(SITE_VARIABLES) for names in hostvars.hosts_with):
        _refuse_misplaced(hostvars, {*play_vars, *hostvars[ClusterLayout(task_vars["groups"]).primary]}, patterns)

    @cache
    def is_unknown(name: str) -> bool:
        looks_ours = name.lower().startswith(PREFIXES) or any(is_one_typo(name, other) for other in ours)
        return looks_ours and name not in ours and not any(fnmatchcase(name, pattern) for pattern in patterns)

    found: dict[tuple[bool, str, str], set[str]] = defaultdict(set)
    for names, hosts in hostvars.hosts_with.items():
        present = names | play_vars.keys()
        unknown = [name for name in present if is_unknown(str(name))]
        values = {**play_vars, **hostvars.untemplated(hosts[0])} if unknown else {}
        for name in (name for name in unknown if not _is_fact_or_result(name, values)):
            meant = nearest(name, ours)
            found[is_one_typo(name, meant) and meant in needed - present, name, meant].update(hosts)

    everywhere = {host for hosts in hostvars.hosts_with.values() for host in hosts}
    typos, unknown_names = [], []
    for (is_typo, name, meant), affected in sorted(found.items()):
        where = "" if affected == everywhere else f" on {_short(fold(affected))}"
        if is_typo:
            typos.append(f"{name}{where} is not a variable of ours, and {meant} is not set.")
        else:
            unknown_names.append(f"{name}{where} (nearest: {meant})")
    if unknown_names:
        warn(f"hpcops.cluster does not read {', '.join(unknown_names)}. Correct each name, or list it in {OTHERS}.")
    if typos:
        raise InputError(
            f"Nothing was changed. {' '.join(typos)} Correct the name. If it is meant for another role, "
            f"list it in {OTHERS}."
        )


def _refuse_misplaced(hostvars: WatchedHostVars, primary_vars: Collection[str], patterns: Sequence[str]) -> None:
    """Refuse a cluster-wide variable, such as slurm_prolog, that is set for nodes but not for the primary."""
    for name in SITE_VARIABLES:
        hosts = [host for names, found in hostvars.hosts_with.items() if name in names for host in found]
        if hosts and name not in primary_vars and not any(fnmatchcase(name, pattern) for pattern in patterns):
            raise InputError(
                f"Nothing was changed. {name} is set for {_short(fold(hosts))}, and not for the primary controller, "
                "whose variables describe the cluster. Move it to group_vars/all."
            )


def _is_fact_or_result(name: str, values: Mapping[str, Any]) -> bool:
    """Return whether the variable is a fact, a registered result, or `slurm_node` from the inventory plugin."""
    value = values.get(name)
    is_result = isinstance(value, Mapping) and ("changed" in value or (name == "slurm_node" and "base_state" in value))
    return is_result or name in values.get("ansible_facts", ())


def _short(hostlist: str) -> str:
    return hostlist if len(hostlist) <= 200 else hostlist[:200] + "..."
