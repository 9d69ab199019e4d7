"""hpcops.cluster.budget: set one account's budget."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._accounting import steps
from ...module_utils._slurm.host.options import HostOptions
from .._accounting.spec import read_accounting
from .._accounting.tasks import AccountingTasks, plan_tasks
from .._engine.host import command_options, remote
from .._engine.run import Run
from .._engine.steps import reading
from .._inventory import Inventory
from .._planning.host_options import read_paths
from .._site.budgets import set_budgets, with_fleet_prices
from .._typos.check import check_hosts


def perform(run: Run) -> None:
    tasks, commands, host = run.decide(_read)
    tasks = with_fleet_prices(run, tasks)
    only_budget = {**tasks, "accounts": None, "qos": None, "early_accounts": [], "early_qos": []}
    held = run.on_controller(reading("Rehearse the new budget"), remote(steps.guard_alone, host, only_budget, None, []))
    run.summary.note(*held)
    (budget,) = set_budgets(run, tasks["budget_tasks"], commands)
    if budget.get("amount"):
        run.summary.note(
            f"{budget['account']} has a budget of {budget['amount']} {budget['currency']}, of which jobs may spend "
            f"{budget['spendable']}. It has spent {budget['spent']}, and {budget['remaining']} is left.",
            budget["arithmetic"],
        )
    if tasks["overrides_inventory"]:
        run.summary.next(
            "The inventory also gives this account a budget. Change it there too, or the next site.yml puts it back."
        )


def _read(inventory: Inventory) -> tuple[AccountingTasks, Mapping[str, Any], HostOptions]:
    check_hosts(inventory, [inventory.task_host], ["accounting"])
    variables: Mapping[str, Any] = inventory.variables()
    tasks = plan_tasks(read_accounting(variables), only=variables["accounting_budget"])
    return tasks, command_options(variables), read_paths(variables)
