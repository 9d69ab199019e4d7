"""What one task knows of the inventory, the play and the variables."""

import tempfile
from collections import ChainMap
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.module_utils.common.yaml import yaml_load
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ._cluster_layout import ClusterLayout
from ._hostvars import Variables

ROLES = Path(__file__).parents[2] / "roles"


class Inventory:
    def __init__(self, templar: Templar, loader: DataLoader, task_vars: Mapping[str, Any]) -> None:
        self.templar, self.loader, self.task_vars = templar, loader, task_vars
        self.groups, self.hostvars = task_vars["groups"], task_vars["hostvars"]
        self.layout = ClusterLayout(self.groups)
        self.task_host = str(task_vars["inventory_hostname"])

    @cached_property
    def limit(self) -> list[str]:
        """The hosts that the play's pattern and --limit select."""
        return list(map(str, self.task_vars["ansible_play_hosts_all"]))

    @cached_property
    def batch(self) -> Collection[str]:
        """The hosts that run the current task, in order."""
        return dict.fromkeys(map(str, self.task_vars["ansible_play_batch"]))

    def variables(self, host: str = "", role: str = "") -> Variables:
        """The variables of `host`, or of the task's own host. The defaults of `role` fill in what is not set.

        Another host gets the play's variables, but not those that the inventory sets for the task's own host.
        """
        defaults = role_defaults(role) if role else {}
        if host in ("", self.task_host):
            return Variables(self.templar, ChainMap(self.task_vars, defaults))  # type: ignore[arg-type]
        own = set(self.hostvars[self.task_host])
        play_vars = {name: self.task_vars[name] for name in self.task_vars if name not in own or name == "omit"}
        return Variables(self.templar, {**defaults, **play_vars}, self.hostvars[host])


@cache
def role_defaults(role: str) -> Mapping[str, object]:
    return yaml_load((ROLES / role / "defaults/main.yml").read_bytes()) or {}


def private_path(name: str) -> Path:
    """A path for data that must not be in a task's result. Only this user can read it, until the playbook ends."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"hpcops-{name}")


def private_folder() -> str:
    return tempfile.mkdtemp(dir=str(constants.DEFAULT_LOCAL_TMP))
