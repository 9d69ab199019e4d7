"""Calls the _slurm_maintenance module repeatedly while it waits for jobs or for another run to end.

A wait of several days therefore consists of short calls, and needs no long-lived SSH session.
"""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..modules._slurm_maintenance import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import plain
from ..plugin_utils._this_run import this_run, when_admitted

# Between two steps on the controller, the nodes run the site's tasks and reboot.
_EXTRA_LEASE_SECONDS = 3000


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        # In `options`, a path that begins with ~ has been expanded for the control node.
        given = plain(self._task.args)

        def call_module(claim: Mapping[str, object]) -> Mapping[str, Any]:
            result = self.run_module("_slurm_maintenance", {**given, "claim": claim}, task_vars)
            self.cleanup(force=True)
            return result

        # The module applies maintenance_wait_timeout to each node, and returns every few minutes.
        while (result := when_admitted(this_run("maintain", _EXTRA_LEASE_SECONDS), call_module)).get("waiting"):
            # AWX can be set to end a job that prints nothing.
            Display().display(f"Waiting for jobs to end. Nodes left to update: {result['remaining']}")
        return result
