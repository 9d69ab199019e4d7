"""Check how a configuration change would affect the budgets that are already in the database.

Only new problems are reported, so a budget that was set by overriding a check does not block unrelated changes.
"""

import contextlib
from typing import Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError, ParseError, RefusedError
from ..._rates import Rates, parse_rates
from ..accounts.budget_note import BudgetNote, has_note
from ..accounts.database import Database, Key
from . import guards
from .cluster import BudgetCluster
from .config import BudgetConfig, ClusterSetup
from .guards import Problem
from .price_guards import ANY_WEIGHTS
from .request import BudgetRequest
from .weights import hourly_prices, parse_weights, weights_match

NO_USAGE = "slurmctld does not answer; start it to find out."

_LONGEST_FIRST = ["NONE", "YEARLY", "QUARTERLY", "MONTHLY", "WEEKLY", "DAILY"]
_MAX_LISTED = 5


class ConfigChange(NamedTuple):
    before: BudgetCluster
    after: BudgetCluster
    old_setup: ClusterSetup
    new_setup: ClusterSetup
    price_lists: Sequence[object]  # from the inventory, not yet parsed
    knows_usage: bool


def budgets_in(database: Database) -> List[str]:
    notes = ((name, account.budget_notes) for name, account in sorted(database.accounts.items()))
    return [name for name, text in notes if has_note(text, database.cluster) and Key(name) in database.associations]


def readable_note(database: Database, account: str) -> Optional[BudgetNote]:
    with contextlib.suppress(ParseError, RefusedError):
        return database.budget_note(account)
    return None


def readable_notes(database: Database, accounts: Iterable[str]) -> Dict[str, BudgetNote]:
    notes = ((name, readable_note(database, name)) for name in accounts if name in database.accounts)
    return {name: note for name, note in notes if note}


def problems(change: ConfigChange, declared: Mapping[str, BudgetRequest], allow: Sequence[str]) -> List[Problem]:
    """Return the new problems. A `declared` budget gets most of its checks elsewhere, when it is set or removed."""
    checker = _ChangeChecker(change)
    accounts: Dict[Tuple[str, str], List[str]] = {}
    for account in budgets_in(change.before.database):
        request = declared.get(account)
        for problem in checker.problems(account, request):
            if problem.guard not in (request.allow if request else allow):
                accounts.setdefault((problem.guard, problem.message), []).append(account)
    found = [Problem(guard, f"{_name_budgets(names)}: {message}") for (guard, message), names in accounts.items()]
    undeclared = sorted({name for names in accounts.values() for name in names} - declared.keys())
    if undeclared:
        message = (
            f"{_name_budgets(undeclared)}: in Slurm's database, though not in the inventory. "
            "To remove a budget, give its account `budget: absent`."
        )
        found.append(Problem(found[0].guard, message))
    return found


def possible_problems(before: BudgetConfig, after: BudgetConfig) -> Iterator[Problem]:
    """Yield the problems that a budget might have. This is used when the database cannot be read."""
    if "limits" not in before.enforce:
        return
    yield from _new_setting_problems(before, after)
    if _starts_killing(before, after):
        yield Problem("overspent", "Without safe in AccountingStorageEnforce, Slurm kills jobs at a limit.")
    if _resets_sooner(before, after):
        yield Problem("decay", f"PriorityUsageResetPeriod={after.reset_period} may wipe usage at once.")
    old = {partition.name: partition.weights for partition in before.partitions}
    if any(old.values()) and not all(_same_weights(old.get(each.name), each.weights) for each in after.partitions):
        yield Problem("weights", "The partitions' TRESBillingWeights change.")


class _ChangeChecker:
    def __init__(self, change: ConfigChange) -> None:
        self._change = change
        self._before, self._after = change.before, change.after
        self._reachable = guards.reachable_qos(change.before), guards.reachable_qos(change.after)
        self._weights: Dict[object, List[Problem]] = {}

    def problems(self, account: str, request: Optional[BudgetRequest]) -> Iterator[Problem]:
        note = readable_note(self._before.database, account)
        if note:
            yield from self._usage_problems(account, note, stays=not request or request.amount is not None)
        if request:
            return
        yield from _new_setting_problems(self._before.config, self._after.config, bool(note and note.qos))
        if not note:
            return
        if not self._after.database.budget_note(account):
            yield Problem(
                "enforcement", "The slurmdbd in the new slurm.conf lacks the budget. Move the database first."
            )
        old, new = (
            list(guards.qos_problems(cluster, reachable.get(account, set()), account, note.tres))
            for cluster, reachable in zip((self._before, self._after), self._reachable)
        )
        yield from (problem for problem in new if problem not in old)
        if note.tres == "billing" and ANY_WEIGHTS not in note.weights:
            note = note._replace(price=note.price / (note.factor or 1))
            if (note.currency, note.price) not in self._weights:
                self._weights[note.currency, note.price] = list(self._weight_problems(note))
            yield from self._weights[note.currency, note.price]

    def _usage_problems(self, account: str, note: BudgetNote, stays: bool) -> Iterator[Problem]:
        """Check against the current limit, because the new slurm.conf is live before a budget is raised or removed."""
        before, after = self._before.config, self._after.config
        used, limit = self._before.counter(account, note), self._before.limit(note.holder(account), note.tres)
        unknown = "" if self._change.knows_usage else f" The current spending is unknown: {NO_USAGE}"
        if _starts_killing(before, after) and limit is not None and (unknown or 0 < used >= limit):
            message = "Without safe, Slurm kills the running jobs of a budget that is used up. Add safe to "
            yield Problem("overspent", f"{message}AccountingStorageEnforce, or raise the budget first.{unknown}")
        if stays and _resets_sooner(before, after) and (unknown or used):
            yield Problem(
                "decay",
                f"PriorityUsageResetPeriod={after.reset_period} may wipe the spending immediately, and grants the full "
                f"amount again in every period. Keep {before.reset_period}.{unknown}",
            )

    def _weight_problems(self, note: BudgetNote) -> Iterator[Problem]:
        """New prices are accepted as long as a billing unit keeps the price that the budget note records."""
        before, after = self._before.config, self._after.config
        if guards.bills_largest(after) and not guards.bills_largest(before):
            yield Problem("weights", guards.MAX_TRES)
        rates = [
            each for each in _valid_rates(self._change.price_lists) if each.currency.lower() == note.currency.lower()
        ]
        was_right, is_right = (
            _matching_partitions(setup, rates, note) for setup in (self._change.old_setup, self._change.new_setup)
        )
        old = {partition.name: partition.weights for partition in before.partitions}
        for name, weights in ((each.name, each.weights) for each in after.partitions if each.name not in is_right):
            models = [old[name]] if name in old else [] if was_right else list(old.values())
            if name in was_right or not any(_same_weights(model, weights) for model in models):
                has = f"the TRESBillingWeights {weights}" if weights else "no TRESBillingWeights"
                had = f" in place of {old[name] or 'none'}" if name in old else ""
                yield Problem(
                    "weights",
                    f'Partition "{name}" would have {has}{had}, so the limit would no longer match the budget amount. '
                    f"Let site.yml write the weights: set slurm_budget_weights: true, with slurm_rates in "
                    f"{note.currency} and slurm_budget_unit: {decimal_text(note.price, 12, 0)}.",
                )


def _new_setting_problems(before: BudgetConfig, after: BudgetConfig, is_grant: bool = False) -> Iterator[Problem]:
    def fault(problem: Problem) -> str:
        return problem.message if problem.guard == "decay" else problem.guard

    same_decay = after._replace(half_life=before.half_life) if before.decays and after.decays else after
    known = {fault(problem) for problem in guards.setting_problems(before, is_grant)}
    return (problem for problem in guards.setting_problems(same_decay, is_grant) if fault(problem) not in known)


def _starts_killing(before: BudgetConfig, after: BudgetConfig) -> bool:
    return guards.kills_jobs(after) and not guards.kills_jobs(before)


def _resets_sooner(before: BudgetConfig, after: BudgetConfig) -> bool:
    periods = [before.reset_period, after.reset_period]
    return set(periods) <= set(_LONGEST_FIRST) and _LONGEST_FIRST.index(periods[1]) > _LONGEST_FIRST.index(periods[0])


def _valid_rates(price_lists: Sequence[object]) -> Iterator[Rates]:
    for rates in price_lists:
        # An invalid price list that no declared budget uses is rejected by the report, not here.
        with contextlib.suppress(InputError):
            yield parse_rates(rates)


def _matching_partitions(setup: ClusterSetup, price_lists: Sequence[Rates], note: BudgetNote) -> Set[str]:
    """Return the partitions whose weights match one of the price lists, in the note's billing units."""
    gpu_types = setup.gpu_types() if price_lists else {}
    shares = setup.shares() if price_lists else {}
    names = set()
    for rates in price_lists:
        for partition in setup.config.partitions:
            with contextlib.suppress(InputError):
                hourly = hourly_prices(
                    rates.today(), partition.name, sorted(gpu_types[partition.name]), shares.get(partition.name, ())
                )
                names.update([partition.name] if weights_match(partition.weights, hourly, note.price) else [])
    return names


def _same_weights(one: Optional[str], other: Optional[str]) -> bool:
    return (parse_weights(one) or (one or "").lower()) == (parse_weights(other) or (other or "").lower())


def _name_budgets(accounts: Sequence[str]) -> str:
    more = f" and {len(accounts) - _MAX_LISTED} more" if len(accounts) > _MAX_LISTED else ""
    noun = "budgets" if len(accounts) > 1 else "budget"
    return f"The {noun} of {', '.join(accounts[:_MAX_LISTED])}{more}"
