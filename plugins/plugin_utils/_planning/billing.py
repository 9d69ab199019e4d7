"""The TRESBillingWeights that the declared budgets need."""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import InputError
from ...module_utils._rates import parse_rates
from ...module_utils._slurm.budget.weights import hourly_prices, needs_billing, parse_unit, render_weights
from .._budgets import declared_budgets


def billing_weights(variables: Mapping[str, Any], partition: str, gpu_types: Sequence[str]) -> str | None:
    """None where counting CPUs is enough.

    Weights also steer fair share, so a price list that only serves the report leaves them alone.
    """
    budgets = [budget for budget in declared_budgets(variables) if budget.get("state") != "absent"]
    forced = variables.get("slurm_budget_weights")
    try:
        wanted = bool(budgets) if forced is None else boolean(forced)
    except TypeError as error:
        raise InputError(f"slurm_budget_weights is {forced!r}. Give true or false.") from error
    if not wanted:
        return None
    for budget in budgets or [{}]:
        rates = parse_rates(budget.get("rates") or variables.get("slurm_rates"))
        if needs_billing(rates):
            unit = parse_unit(budget.get("unit", variables.get("slurm_budget_unit")), "slurm_budget_unit")
            return render_weights(hourly_prices(rates, partition, gpu_types), unit)
    return None
