"""Looks for mistyped variables, once for the play. The slurm role runs the same check while it plans."""

from collections.abc import Mapping
from typing import Any

from ..modules._slurm_variables import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._typos.check import check_hosts


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        check_hosts(self.inventory(task_vars), task_vars["ansible_play_hosts"], options["roles"])
        return {"changed": False}
