"""Runs the _operation module with this run's identity, and waits for another run if the operation requires it."""

from collections.abc import Mapping
from typing import Any

from ..modules._operation import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._this_run import this_run, when_admitted


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        # In `options`, a path that begins with ~ has been expanded for the control node.
        given = self._task.args.get("config_dir")
        config_dir = str(given or self.primary_variables(task_vars).get("slurm_config_dir") or "/etc/slurm")

        def call_module(claim: Mapping[str, object]) -> Mapping[str, Any]:
            return self.run_module("_operation", {**options, "config_dir": config_dir, "claim": claim}, task_vars)

        return when_admitted(this_run(options["name"], options["extra_lease"]), call_module)
