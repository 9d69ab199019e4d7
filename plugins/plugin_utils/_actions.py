"""The base class of the action plugins."""

import abc
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import ClusterError
from ._cluster_layout import ClusterLayout
from ._hostvars import Variables, plain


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

    def run_module(self, name: str, arguments: Mapping[str, object], task_vars: Mapping[str, Any]) -> Mapping[str, Any]:
        """Run one of the collection's modules on the task's host."""
        return dict(self._execute_module(f"hpcops.cluster.{name}", dict(arguments), task_vars=task_vars))

    def primary_variables(self, task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        """Return the primary controller's variables, even if --limit excludes that host."""
        primary = ClusterLayout(task_vars["groups"]).primary
        own = {} if primary == task_vars["inventory_hostname"] else task_vars["hostvars"][primary]
        return Variables(self._templar, task_vars, own)
