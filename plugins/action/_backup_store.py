"""Manages backup_dir, either directly on the control node or through the module on backup_host."""

import os
from collections.abc import Mapping
from typing import Any

from ..module_utils._slurm.backup.store_steps import take_store_step
from ..modules._backup_store import ARGUMENT_SPEC
from ..plugin_utils._backup.actions import HostAction


class ActionModule(HostAction):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        if options["request"]["host"]:
            arguments = {**options, "login_uid": self.login_uid()}
            return dict(self._execute_module("hpcops.cluster._backup_store", arguments, task_vars=task_vars))
        found = take_store_step(options["step"], options["request"], os.geteuid(), self._task.check_mode)
        return {"changed": options["step"] == "finish", "found": found}
