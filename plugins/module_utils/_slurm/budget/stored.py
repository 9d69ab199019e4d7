"""What a change would do to the budgets that the database already has, whoever set them.

Only what the change makes worse counts, so a budget that was set in spite of a refusal stops no other change.
"""

import contextlib
from typing import Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError, ParseError, RefusedError
from ..._rates import Rates, parse_rates
from ..accounts.budget_note import BudgetNote, find_note, has_note
from ..accounts.database import Database, Key
from . import guards
from .cluster import Cluster
from .config import BudgetConfig, Setup
from .guards import Problem
from .minutes import stored_note
from .request import Request
from .weights import hourly_prices, parse_weights, weights_match

NO_USAGE = "slurmctld does not answer; start it to find out."

_LONGEST_FIRST = ["NONE", "YEARLY", "QUARTERLY", "MONTHLY", "WEEKLY", "DAILY"]
_NAMED = 5


class Change(NamedTuple):
    before: Cluster
    after: Cluster
    old_setup: Setup
    new_setup: Setup
    price_lists: Sequence[object]  # the inventory's, as they were written
    knows_usage: bool


def budgets_in(database: Database) -> List[str]:
    notes = ((name, account.budget_notes) for name, account in sorted(database.accounts.items()))
    return [name for name, text in notes if has_note(text, database.cluster) and Key(name) in database.associations]


def readable_note(database: Database, account: str) -> Optional[BudgetNote]:
    with contextlib.suppress(ParseError, RefusedError):
        return find_note(database.accounts[account].budget_notes, database.cluster, account)
    return None


def readable_notes(database: Database, accounts: Iterable[str]) -> Dict[str, BudgetNote]:
    notes = ((name, readable_note(database, name)) for name in accounts if name in database.accounts)
    return {name: note for name, note in notes if note}


def problems(change: Change, declared: Mapping[str, Request], allow: Sequence[str]) -> List[Problem]:
    """A budget that is `declared` has the guards of setting it, or is on its way out."""
    judge = _Judge(change)
    accounts: Dict[Tuple[str, str], List[str]] = {}
    for account in budgets_in(change.before.database):
        request = declared.get(account)
        for problem in judge.problems(account, request):
            if problem.guard not in (request.allow if request else allow):
                accounts.setdefault((problem.guard, problem.message), []).append(account)
    found = [Problem(guard, f"{_budgets(names)}: {message}") for (guard, message), names in accounts.items()]
    undeclared = sorted({name for names in accounts.values() for name in names} - declared.keys())
    if undeclared:
        message = (
            f"{_budgets(undeclared)}: in Slurm's database, though not in the inventory. "
            "To end one, give its account `budget: absent`."
        )
        found.append(Problem(found[0].guard, message))
    return found


def possible_problems(before: BudgetConfig, after: BudgetConfig) -> Iterator[Problem]:
    """For a database that cannot be read."""
    if "limits" not in before.enforce:
        return
    yield from _worse_settings(before, after)
    if _starts_killing(before, after):
        yield Problem("overspent", "Without safe in AccountingStorageEnforce, Slurm kills jobs at a limit.")
    if _resets_sooner(before, after):
        yield Problem("decay", f"PriorityUsageResetPeriod={after.reset_period} may wipe usage at once.")
    old = {partition.name: partition.weights for partition in before.partitions}
    if any(old.values()) and not all(_charge_alike(old.get(each.name), each.weights) for each in after.partitions):
        yield Problem("weights", "The partitions' TRESBillingWeights change.")


class _Judge:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._before, self._after = change.before, change.after
        self._reachable = guards.reachable_qos(change.before), guards.reachable_qos(change.after)
        self._weights: Dict[object, List[Problem]] = {}

    def problems(self, account: str, request: Optional[Request]) -> Iterator[Problem]:
        note = readable_note(self._before.database, account)
        if note:
            yield from self._usage_problems(account, note, stays=not request or request.amount is not None)
        if request:
            return
        yield from _worse_settings(self._before.config, self._after.config)
        if not note:
            return
        if not stored_note(self._after, account):
            yield Problem("enforcement", "The slurmdbd that slurm.conf would name lacks it. Move the database first.")
        old, new = (
            list(guards.qos_problems(cluster, reachable.get(account, set()), account, note.tres))
            for cluster, reachable in zip((self._before, self._after), self._reachable)
        )
        yield from (problem for problem in new if problem not in old)
        if note.tres == "billing":
            if (note.currency, note.price) not in self._weights:
                self._weights[note.currency, note.price] = list(self._weight_problems(note))
            yield from self._weights[note.currency, note.price]

    def _usage_problems(self, account: str, note: BudgetNote, stays: bool) -> Iterator[Problem]:
        """The new slurm.conf is live before any budget is raised or removed."""
        before, after = self._before.config, self._after.config
        used, limit = self._before.used(account, note.tres), self._before.limit(account, note.tres)
        unknown = "" if self._change.knows_usage else f" Whether anything is spent is not known: {NO_USAGE}"
        if _starts_killing(before, after) and limit is not None and (unknown or 0 < used >= limit):
            message = "Without safe, Slurm kills the running jobs of a budget that is used up. "
            yield Problem("overspent", f"{message}Add safe to AccountingStorageEnforce, or raise it first.{unknown}")
        if stays and _resets_sooner(before, after) and (unknown or used):
            yield Problem(
                "decay",
                f"PriorityUsageResetPeriod={after.reset_period} may wipe what is spent at once, and gives the whole "
                f"amount anew in each period. Keep {before.reset_period}.{unknown}",
            )

    def _weight_problems(self, note: BudgetNote) -> Iterator[Problem]:
        """New prices are fine, as long as a billing unit stays worth what the budget's note says."""
        before, after = self._before.config, self._after.config
        if guards.bills_largest(after) and not guards.bills_largest(before):
            yield Problem("weights", guards.MAX_TRES)
        rates = [each for each in _readable(self._change.price_lists) if each.currency.lower() == note.currency.lower()]
        was_right, is_right = (
            _priced(setup, rates, note) for setup in (self._change.old_setup, self._change.new_setup)
        )
        old = {partition.name: partition.weights for partition in before.partitions}
        for name, weights in ((each.name, each.weights) for each in after.partitions if each.name not in is_right):
            models = [old[name]] if name in old else [] if was_right else list(old.values())
            if name in was_right or not any(_charge_alike(model, weights) for model in models):
                has = f"the TRESBillingWeights {weights}" if weights else "no TRESBillingWeights"
                had = f" in place of {old[name] or 'none'}" if name in old else ""
                yield Problem(
                    "weights",
                    f'Partition "{name}" would have {has}{had}, so the limit would stop meaning money. '
                    f"Let site.yml write the weights: set slurm_budget_weights: true, with slurm_rates in "
                    f"{note.currency} and slurm_budget_unit: {decimal_text(note.price, 12, 0)}.",
                )


def _worse_settings(before: BudgetConfig, after: BudgetConfig) -> Iterator[Problem]:
    def fault(problem: Problem) -> str:
        return problem.message if problem.guard == "decay" else problem.guard

    same_decay = after._replace(half_life=before.half_life) if before.decays and after.decays else after
    known = {fault(problem) for problem in guards.setting_problems(before)}
    return (problem for problem in guards.setting_problems(same_decay) if fault(problem) not in known)


def _starts_killing(before: BudgetConfig, after: BudgetConfig) -> bool:
    return guards.kills_jobs(after) and not guards.kills_jobs(before)


def _resets_sooner(before: BudgetConfig, after: BudgetConfig) -> bool:
    periods = [before.reset_period, after.reset_period]
    return set(periods) <= set(_LONGEST_FIRST) and _LONGEST_FIRST.index(periods[1]) > _LONGEST_FIRST.index(periods[0])


def _readable(price_lists: Sequence[object]) -> Iterator[Rates]:
    for rates in price_lists:
        # A list that no declared budget uses is the report's to refuse.
        with contextlib.suppress(InputError):
            yield parse_rates(rates)


def _priced(setup: Setup, price_lists: Sequence[Rates], note: BudgetNote) -> Set[str]:
    """The partitions whose weights are one of these lists in the note's billing units."""
    gpu_types = setup.gpu_types() if price_lists else {}
    shares = setup.shares() if price_lists else {}
    names = set()
    for rates in price_lists:
        for partition in setup.config.partitions:
            with contextlib.suppress(InputError):
                hourly = hourly_prices(
                    rates, partition.name, sorted(gpu_types[partition.name]), shares.get(partition.name, ())
                )
                names.update([partition.name] if weights_match(partition.weights, hourly, note.price) else [])
    return names


def _charge_alike(one: Optional[str], other: Optional[str]) -> bool:
    return (parse_weights(one) or (one or "").lower()) == (parse_weights(other) or (other or "").lower())


def _budgets(accounts: Sequence[str]) -> str:
    more = f" and {len(accounts) - _NAMED} more" if len(accounts) > _NAMED else ""
    return f"The budget{'s' * (len(accounts) > 1)} of {', '.join(accounts[:_NAMED])}{more}"
