"""Decides the next stage of a backup."""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..modules._backup_plan import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._backup.backing_up import Backup


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        return {"changed": False, **getattr(Backup(self._templar, task_vars, Display().warning), options["stage"])()}
