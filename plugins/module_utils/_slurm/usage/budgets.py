"""Builds the result of slurm_budget_info from its options."""

from typing import Any, Dict, List, Mapping

from ..._errors import InputError
from ..._module import command_options, runner_from
from ..._rates import parse_rates
from ..budget.status import BudgetWarning, read_budgets
from ..client import SlurmClient
from ..dbd_config import DbdConfig
from ..viewer import WAY_OUT, Viewer

_RATE_DAYS = 30
BUDGETS_SPEC = {"rate_days": {"type": "int", "default": _RATE_DAYS}, "rates": {"type": "dict"}, **command_options()}


def budgets_result(options: Mapping[str, Any]) -> Dict[str, Any]:
    days = options["rate_days"]
    if not 1 <= days <= 366:
        raise InputError(f"rate_days is {days}. Give a number of days from 1 to 366.")
    slurm = SlurmClient(runner_from(options))
    budgets, notes = read_budgets(slurm, days, parse_rates(options["rates"]) if options["rates"] else None)
    if Viewer(slurm, DbdConfig(slurm)).misses_accounts():
        notes.append(BudgetWarning(None, f"PrivateData in slurmdbd.conf may hide budgets from this user. {WAY_OUT}"))
    return {"budgets": budgets, "notes": [dict(note._asdict()) for note in notes]}


def budgets_with_unreadable(slurm: SlurmClient, rates: object) -> List[Dict[str, object]]:
    """Return the budgets for a closing. A damaged or hidden budget has no figures, so that its statement says so."""
    budgets, notes = read_budgets(slurm, _RATE_DAYS, parse_rates(rates))
    return budgets + [{"account": note.account, "problems": [note.text]} for note in notes if note.left_out]
