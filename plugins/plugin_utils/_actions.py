"""The base class of the action plugins."""

import abc
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import ClusterError
from ._hostvars import plain
from ._inventory import Inventory


class Action(ActionBase):
    """Validates the task's options, and turns a ClusterError into a failed result."""

    argument_spec: Mapping[str, object]

    def run(self, tmp: None = None, task_vars: Any = None) -> Mapping[str, object]:
        super().run(tmp, task_vars)
        try:
            return self.act(plain(self.validate_argument_spec(self.argument_spec)[1]), task_vars)
        except ClusterError as error:
            return {"failed": True, "msg": str(error)}

    @abc.abstractmethod
    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        """Return the task's result."""

    def inventory(self, task_vars: Mapping[str, Any]) -> Inventory:
        return Inventory(self._templar, self._loader, task_vars)

    def run_module(self, name: str, arguments: Mapping[str, object], task_vars: Mapping[str, Any]) -> Mapping[str, Any]:
        """Run a module on the task's host. A name without a dot is one of this collection's."""
        module = name if "." in name else f"hpcops.cluster.{name}"
        return dict(self._execute_module(module, dict(arguments), task_vars=task_vars))
