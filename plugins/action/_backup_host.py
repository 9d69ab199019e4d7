"""Gives the module the variables of the host to which the task is delegated."""

from collections.abc import Mapping
from typing import Any

from ..modules._backup_host import ARGUMENT_SPEC
from ..plugin_utils._backup.actions import HostAction


class ActionModule(HostAction):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        return self.on_server("backup", options, task_vars)
