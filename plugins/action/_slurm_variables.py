"""Looks for mistyped variables, once for the play. The slurm role runs the same check while it plans."""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..modules._slurm_variables import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._typos.check import OTHERS, WatchedHostVars, check_variables


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        hostvars = WatchedHostVars(task_vars["hostvars"])
        for host in task_vars["ansible_play_hosts"]:
            hostvars.get(host)
        others = Variables(self._templar, task_vars).get(OTHERS)
        check_variables(hostvars, task_vars, others, options["roles"], Display().warning)
        return {"changed": False}
