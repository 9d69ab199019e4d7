"""Validates the accounting role's variables, and plans the role's tasks."""

from collections.abc import Mapping
from typing import Any

from ..modules._accounting_plan import ARGUMENT_SPEC
from ..plugin_utils._accounting.spec import read_accounting
from ..plugin_utils._accounting.tasks import plan_tasks
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._planning.reservations import reservations_of


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        variables = Variables(self._templar, task_vars)
        previews_site = bool(variables.get("ansible_check_mode") and variables.get("slurm_cluster_name"))
        tasks = plan_tasks(read_accounting(variables), previews_site, options["only"])
        reservations = reservations_of(variables, task_vars) if options["only"] is None else None
        return {"changed": False, **tasks, "reservations": reservations}
