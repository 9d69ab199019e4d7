"""The steps that price budgets on AWS ParallelCluster, and that set budgets."""

import base64
import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._aws import fleet
from ...module_utils._errors import InputError
from ...module_utils._slurm.operations.step import UNLISTED
from .._accounting.tasks import AccountingTasks, BudgetTask
from .._engine.host import Host, StepError, call, module
from .._engine.run import Run
from .._engine.steps import Step, reading, writing
from .._findings import first_few

_MODULE_OPTIONS = ("padding", "allow", "unit", "rates", "fleet_config", "prices")


def with_fleet_prices(run: Run, tasks: AccountingTasks) -> AccountingTasks:
    priced = [_priced(run, task) if task["needs_fleet_prices"] else task for task in tasks["budget_tasks"]]
    return {**tasks, "budget_tasks": priced}


def set_budgets(run: Run, tasks: Sequence[BudgetTask], commands: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return each budget as the module slurm_budget describes it."""
    calls = [(run.controller, call(_set_budgets, task, commands)) for task in tasks]
    return [budget for budgets in run.in_turn(writing("Set the budgets"), calls) for budget in budgets]


def _set_budgets(host: Host, task: BudgetTask, commands: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    options = {name: task["options"].get(name) for name in _MODULE_OPTIONS}
    budgets = host.module("slurm_budget", UNLISTED, budgets=task["budgets"], **options, **commands)["budgets"]
    if changed := [budget["account"] for budget in budgets if budget["changed"]]:
        host.changes.append(f"set the budget of {first_few(changed)}")
    return list(budgets)


def _priced(run: Run, task: BudgetTask) -> BudgetTask:
    options: Mapping[str, Any] = task["options"]
    types, region = run.on_controller(reading("Read ParallelCluster's files"), call(_unpriced_types, options))
    if not types:
        return task
    # A head node rarely has permission to read AWS prices, so another host looks them up.
    step = Step("Look up the prices of the instance types", writes=False, becomes=False)
    look_up = module("ec2_price_info", instance_types=types, region=region, endpoint_url=options.get("endpoint_url"))
    prices = run.on_host(step, str(task["price_host"]), look_up)["prices"]
    return {**task, "options": {**options, "prices": {**prices, **options.get("prices", {})}}}


def _unpriced_types(host: Host, options: Mapping[str, Any]) -> tuple[list[str], str | None]:
    """Return the instance types that have no price yet, and their region."""
    path, region = options["fleet_config"], options.get("region")
    try:
        types = fleet.unpriced_types(fleet.parse_fleet(_read_file(host, path), path), options.get("prices", {}))
    except StepError as error:
        raise InputError(f"Cannot read {path}: {error}. Check slurm_budget_fleet_config.") from error
    if types and not region:
        region_path, content = os.path.join(os.path.dirname(path), fleet.REGION_FILE), b""
        with contextlib.suppress(StepError):
            content = _read_file(host, region_path)
        region = fleet.parse_region(content, region_path)
    return types, region


def _read_file(host: Host, path: str) -> bytes:
    return base64.b64decode(host.module("ansible.builtin.slurp", src=path)["content"])
