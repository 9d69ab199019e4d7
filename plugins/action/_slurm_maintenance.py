"""Runs the module of this name, and again for as long as it is waiting for jobs to end.

A wait of days is thus made of short calls, and no SSH session has to last.
"""

import math
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._waiting import wait_until


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        result: dict[str, object] = {}

        def has_answered() -> bool:
            nonlocal result
            result = self._execute_module(task_vars=task_vars)
            self.cleanup(force=True)
            if result.get("waiting"):
                # AWX can be set to end a job that prints nothing.
                Display().display(f"Waiting for jobs to end. Nodes left to update: {result['remaining']}")
            return not result.get("waiting")

        # The module applies maintenance_wait_timeout, to each node.
        wait_until(has_answered, math.inf, longest_pause=1)
        return result
