"""Validates the accounts and budgets on the primary controller."""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import RefusedError
from ..modules._accounting_check import ARGUMENT_SPEC
from ..plugin_utils._accounting.check import accounting_lines, checked_tasks, warning_of_undeclared, with_fleet_prices
from ..plugin_utils._accounting.spec import read_accounting
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._plan_files import load_plan
from ..plugin_utils._planning.reservations import reservations_of

_UNFINISHED = (
    "Nothing was changed. A change of the configuration is unfinished, so the reservation {} must stay as it is. "
    "Run site.yml without tags."
)
_SKIPPED = " This run's tags skip the inventory's accounts and budgets. To include them, run without tags."


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        preview, primary = options["preview"], task_vars["__slurm_primary_survey"]
        variables = Variables(self._templar, task_vars) if preview else self.primary_variables(task_vars)
        tasks, is_skipped = checked_tasks(variables), read_accounting(variables).is_skipped
        pending = "__slurm_plan" in task_vars and task_vars["__slurm_plan"]["scope"]["pending"]
        reservations = None if is_skipped else reservations_of(variables, task_vars)
        declares = tasks["accounts"] or tasks["qos"] or tasks["budget_tasks"] or reservations is not None
        if not (declares or (pending and not preview)):
            return {"changed": False}
        if options["fleet_prices"] is None and any(task["needs_fleet_prices"] for task in tasks["budget_tasks"]):
            return {"changed": False, "budget_tasks": tasks["budget_tasks"]}
        arguments = {
            **{name: primary["host"][name] for name in ("config_dir", "bin_dir", "timeout")},
            **_configuration(task_vars),
            "pending": pending,
            "reservations": reservations,
            "tasks": with_fleet_prices(tasks, options["fleet_prices"] or {}),
        }
        result = self._execute_module("hpcops.cluster._accounting_info", arguments, task_vars=task_vars)
        result.pop("invocation", None)
        if result.get("failed"):
            return {**result, "msg": result["msg"] + (_SKIPPED if is_skipped else "")}
        if result["released"] and "__slurm_plan" not in task_vars and primary["survey"]["controller"]["has_journal"]:
            # Confirming the unfinished change would report these reservations as lost.
            raise RefusedError(_UNFINISHED.format(", ".join(result["released"])))
        found = {"changed": False, **{key: result[key] for key in ("cluster", "awaits_database")}}
        found["released"] = [] if is_skipped else result["released"]
        undeclared = [] if is_skipped else result["undeclared_budgets"]
        for warning in result["notes"] if preview else warning_of_undeclared(undeclared):
            Display().warning(warning)
        if preview:
            found.update(changed=result["differs"], diff=result["diffs"], drift=result["drift"])
        return found


def _configuration(task_vars: Mapping[str, Any]) -> dict[str, str]:
    """A run that skips the configuration has no plan, so the current slurm.conf is used."""
    if "__slurm_plan" not in task_vars:
        return {"release": task_vars["__slurm_primary_survey"]["survey"]["controller"]["release"]}
    plan = load_plan(task_vars["__slurm_plan"]["folder"])
    return {"slurm_conf": accounting_lines(plan.slurm_conf), "release": plan.release}
