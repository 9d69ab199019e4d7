"""The inventory's accounts, QOS, prices and budgets. No other code reads these variables to configure a cluster."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import InputError
from ...module_utils._rates import parse_rates
from ...module_utils._slurm.accounts.declared import Declared
from ...module_utils._slurm.budget.shares import Share
from ...module_utils._slurm.budget.weights import hourly_prices, needs_billing, parse_unit, render_weights
from .entries import Entry, budget_entries, named_entries


@dataclass(frozen=True)
class AccountingSpec:
    """The accounting variables. A field of type `object` is the unparsed value, or None if the variable is not set.

    Each value is validated where it is used, because a run that only writes files does not need most of the values.
    """

    accounts: tuple[Entry, ...]
    qos: tuple[Entry, ...]
    purge: object
    rates: object
    listed_budgets: object
    padding: object
    allow: object
    unit: object
    write_weights: object
    fleet_config: object
    prices: object
    region: object
    endpoint_url: object
    price_host: object
    is_skipped: bool  # the tags of site.yml skip accounting, so this run creates none of these

    @cached_property
    def budgets(self) -> tuple[Entry, ...]:
        """The budgets from slurm_accounts and slurm_budgets, each as options of the module slurm_budget."""
        return budget_entries(self.accounts, self.listed_budgets)

    @property
    def qos_names(self) -> tuple[str, ...]:
        return () if self.is_skipped else tuple(self.declared.qos)

    @property
    def user_accounts(self) -> tuple[str, ...]:
        """Each `user:account` pair that should exist."""
        keys = () if self.is_skipped else self.declared.associations
        return tuple(sorted({f"{key.user}:{key.account}" for key in keys if key.user}))

    def billing_weights(self, partition: str, gpu_types: Sequence[str], shares: Iterable[Share] = ()) -> str | None:
        """Return the TRESBillingWeights that the budgets need, or None if they count CPUs or the site's own weights.

        Weights also affect fair share, so a price list that is used only by the report does not change the weights.
        """
        budgets = [budget for budget in self.budgets if budget.get("state") != "absent"]
        try:
            wanted = bool(budgets) if self.write_weights is None else boolean(self.write_weights)
        except TypeError as error:
            raise InputError(f"slurm_budget_weights is {self.write_weights!r}. Give true or false.") from error
        if not wanted:
            return None
        for budget in budgets or [{}]:
            rates = parse_rates(budget.get("rates") or self.rates).today()
            if needs_billing(rates) and all(prices.billing_hour is None for prices in rates.all_prices()):
                unit = parse_unit(budget.get("unit", self.unit), "slurm_budget_unit")
                return render_weights(hourly_prices(rates, partition, gpu_types, shares), unit)
        return None

    @cached_property
    def declared(self) -> Declared:
        return Declared(self.accounts, self.qos)


def read_accounting(variables: Mapping[str, object], is_skipped: bool = False) -> AccountingSpec:
    def read(name: str) -> object:
        value = variables.get(name)
        return None if value == "" else value

    return AccountingSpec(
        accounts=named_entries(read("slurm_accounts"), "slurm_accounts"),
        qos=named_entries(read("slurm_qos"), "slurm_qos"),
        purge=read("slurm_accounts_purge"),
        rates=read("slurm_rates"),
        listed_budgets=read("slurm_budgets"),
        padding=read("slurm_budget_padding"),
        allow=read("slurm_budget_allow"),
        unit=read("slurm_budget_unit"),
        write_weights=read("slurm_budget_weights"),
        fleet_config=read("slurm_budget_fleet_config"),
        prices=read("slurm_budget_prices"),
        region=read("slurm_budget_region"),
        endpoint_url=read("slurm_budget_endpoint_url"),
        price_host=read("slurm_budget_price_host"),
        is_skipped=is_skipped,
    )
