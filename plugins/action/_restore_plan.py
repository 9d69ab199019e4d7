"""Decides the next stage of a restore."""

from collections.abc import Mapping
from typing import Any

from ..modules._restore_plan import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._backup.restoring import Restoring


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        stages = Restoring(self._templar, self._loader, task_vars, self._task.check_mode)
        return {"changed": False, **getattr(stages, options["stage"])()}
