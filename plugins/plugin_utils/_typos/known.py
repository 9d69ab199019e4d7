"""The collection's variables, read from the roles' argument specs and defaults."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from ansible.module_utils.common.yaml import yaml_load

from .._inventory import ROLES, role_defaults

PREFIXES = ("slurm_", "slurmdbd_")


class Known(NamedTuple):
    by_role: Mapping[str, frozenset[str]]
    defaults: Mapping[str, object]

    def read_by(self, roles: Collection[str] | None = None) -> frozenset[str]:
        """None stands for every role."""
        return frozenset().union(*(self.by_role[role] for role in (self.by_role if roles is None else roles)))


@cache
def known_variables() -> Known:
    by_role = {}
    defaults: dict[str, object] = {}
    for path in ROLES.glob("*/meta/argument_specs.yml"):
        role, entry_points = path.parents[1], yaml_load(path.read_bytes())["argument_specs"].values()
        names = (name for entry in entry_points for name in entry.get("options", ()))
        by_role[role.name] = frozenset(name for name in names if name.startswith(PREFIXES))
        defaults.update(role_defaults(role.name))
    return Known(by_role, defaults)
