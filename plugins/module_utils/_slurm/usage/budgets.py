"""Builds the result of slurm_budget_info from its options."""

from typing import Any, Dict, Mapping

from ..._errors import InputError
from ..._module import command_options, runner_from
from ..budget.status import BudgetWarning, read_budgets
from ..client import SlurmClient
from .dbd_config import DbdConfig
from .privacy import WAY_OUT, Viewer

BUDGETS_SPEC = {"rate_days": {"type": "int", "default": 30}, **command_options()}


def budgets_result(options: Mapping[str, Any]) -> Dict[str, Any]:
    days = options["rate_days"]
    if not 1 <= days <= 366:
        raise InputError(f"rate_days is {days}. Give a number of days from 1 to 366.")
    slurm = SlurmClient(runner_from(options))
    budgets, notes = read_budgets(slurm, days)
    if Viewer(slurm, DbdConfig(slurm)).misses_accounts():
        notes.append(BudgetWarning(None, f"PrivateData in slurmdbd.conf may hide budgets from this user. {WAY_OUT}"))
    return {"budgets": budgets, "notes": [dict(note._asdict()) for note in notes]}
