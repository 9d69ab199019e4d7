"""Advances an operation. plugin_utils/_engine/run.py explains how."""

import importlib
from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import InputError
from ..modules._operation import ARGUMENT_SPEC
from ..plugin_utils import _operations
from ..plugin_utils._actions import Action
from ..plugin_utils._engine.coordinator import advance
from ..plugin_utils._engine.host import Host


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        run = options["run"]
        if not run["controller"]:
            raise InputError("The group slurm_controller is empty. Put the host that runs slurmctld in it.")
        operation = importlib.import_module(f"{_operations.__name__}.{run['name']}")
        controller = Host(run["controller"], self, task_vars)
        return advance(operation, run, controller, options["after"])
