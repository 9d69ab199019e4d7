"""Decides the steps of one phase of a change."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import ClusterError
from ..modules._slurm_steps import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._plan_files import load_plan
from ..plugin_utils._steps.decide import decide, failure, warning_of_hosts_left_behind
from ..plugin_utils._steps.observe import observe
from ..plugin_utils._steps.retiring import warnings_of_retired_hosts
from ..plugin_utils._steps.scope import Scope


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        phase, planned = options["phase"], task_vars["__slurm_plan"]
        plan, scope = load_plan(planned["folder"]), Scope(**planned["scope"])
        taken = [] if phase == scope.phases[0] else list(task_vars.get("__slurm_decided", {}).get("taken", ()))
        observed = observe(task_vars, scope, taken, self._task.check_mode)
        if phase == "end":
            if warning := warning_of_hosts_left_behind(observed, plan):
                Display().warning(warning)
            if message := failure(observed):
                raise ClusterError(message)
            for warning in warnings_of_retired_hosts(observed, plan):
                Display().warning(warning)
            return {"changed": False}
        steps = decide(phase, observed, plan, scope)
        return {
            "changed": False,
            "names": [step.name for step in steps],
            "steps": {step.name: asdict(step) for step in steps},
            "taken": taken + [step.tasks for step in steps],
        }
