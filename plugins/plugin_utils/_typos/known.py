"""The collection's variables, read from the roles' argument specs and defaults."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ansible.module_utils.common.yaml import yaml_load

PREFIXES = ("slurm_", "slurmdbd_")
_ROLES = Path(__file__).parents[3] / "roles"


class Known(NamedTuple):
    by_role: Mapping[str, frozenset[str]]
    defaults: Mapping[str, object]

    def read_by(self, roles: Collection[str] | None = None) -> frozenset[str]:
        """None stands for every role."""
        return frozenset().union(*(self.by_role[role] for role in (self.by_role if roles is None else roles)))


@cache
def known_variables() -> Known:
    by_role, defaults = {}, {}
    for path in _ROLES.glob("*/meta/argument_specs.yml"):
        role, entry_points = path.parents[1], _load(path)["argument_specs"].values()
        names = (name for entry in entry_points for name in entry.get("options", ()))
        by_role[role.name] = frozenset(name for name in names if name.startswith(PREFIXES))
        defaults.update(_load(role / "defaults/main.yml"))
    return Known(by_role, defaults)


def _load(path: Path) -> Any:
    return yaml_load(path.read_bytes()) or {}
