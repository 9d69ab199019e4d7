"""Predict whether applying the accounts and budgets would fail, and whether a change would break an existing budget."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from .._budget import find_pricing
from .._errors import InputError
from .._slurm.accounts import changes, checks
from .._slurm.accounts.database import Database, Key, new_database
from .._slurm.accounts.removal import InUse
from .._slurm.budget import guards, limits, stored
from .._slurm.budget.cluster import BudgetCluster
from .._slurm.budget.config import ClusterSetup
from .._slurm.budget.guards import Problem
from .._slurm.counters import UsageCounter
from .observe import Counters, ObservedState
from .wanted import BudgetGroup, WantedState


class Verdict(NamedTuple):
    accounts: Optional[changes.AccountsPlan]  # None if the database exists but cannot be read
    budgets: List[limits.BudgetPlan]
    undeclared: List[str]  # the accounts whose budget is in the database but not in the inventory
    notes: List[str]

    def diffs(self) -> List[Dict[str, str]]:
        diffs = [plan.diff() for plan in self.budgets]
        return [diff for diff in ([self.accounts.diff()] if self.accounts else []) + diffs if any(diff.values())]


def judge(observed: ObservedState, wanted: WantedState, now: int) -> Verdict:
    """Return the planned changes, or raise the error that the real run would fail with."""
    if not (wanted.is_empty or observed.after.has_slurmdbd):
        raise InputError(
            "Accounts, QOS and budgets need slurmdbd, which slurm.conf would not use. "
            "Add a host to the slurm_database group, or remove the accounts, QOS and budgets from the inventory."
        )
    if observed.planned.release:
        checks.check_release(observed.planned.release, wanted.declared)
    if observed.before and not observed.database:
        _refuse(list(_problems_without_database(observed, observed.before, wanted)))
        return Verdict(
            None, [], [], [f"The accounts, QOS and budgets cannot be compared yet. {observed.database_error}"]
        )
    database = observed.database or new_database(observed.cluster)
    accounts = _plan_accounts(observed, wanted, database)
    after = BudgetCluster(observed.after.config, accounts.after, _counters(observed, database), now, observed.audits)
    problems: List[Problem] = []
    plans = [_plan_budgets(observed, after, group, problems) for group in wanted.budgets]
    budgets = [plan for plan in plans if plan]
    _check_no_budget_conflicts(budgets, wanted)
    kept = stored.budgets_in(observed.old_database) if observed.old_database else []
    if observed.before and observed.old_database:
        before = after._replace(config=observed.before.config, database=observed.old_database)
        change = stored.ConfigChange(
            before, after, observed.before, observed.after, wanted.price_lists, observed.counters is not None
        )
        problems += stored.problems(change, wanted.requests, wanted.allow)
    _refuse(problems)
    notes = [*accounts.warnings(), *(warning for plan in budgets for warning in plan.warnings)]
    notes += [
        f'The limit shown for account "{change.account}" does not yet include the effect of the price change.'
        for plan in budgets
        for change in plan.changes
        if change.before and change.after and (change.after.priced > change.before.priced or change.before.stale)
    ]
    return Verdict(accounts, budgets, sorted(set(kept) - wanted.requests.keys()), list(dict.fromkeys(notes)))


def _plan_accounts(observed: ObservedState, wanted: WantedState, database: Database) -> changes.AccountsPlan:
    database = database._replace(tres=database.tres | observed.tres)
    if observed.planned.release:
        database = checks.without_unenforced_limits(observed.planned.release, database)
    checks.check_tres(database, wanted.declared)
    plan = changes.make_plan(database, wanted.declared, observed.in_use, prepare=True)
    if observed.planned.pending and wanted.declared.removes:
        # New entries are created before old entries are removed, so that intermediate state must be valid too.
        changes.make_plan(database, wanted.early, InUse(set(), {}), prepare=True)
    return plan


def _counters(observed: ObservedState, database: Database) -> Counters:
    """Return the controller's counters. If the controller is down, use the usage in each note as a lower bound."""
    if observed.counters is not None:
        return observed.counters
    notes = stored.readable_notes(database, stored.budgets_in(database))
    return {note.holder(name): {note.tres: UsageCounter(None, note.minutes)} for name, note in notes.items()}


def _plan_budgets(
    observed: ObservedState, after: BudgetCluster, group: BudgetGroup, problems: List[Problem]
) -> Optional[limits.BudgetPlan]:
    """Append to `problems` instead of raising, so that one error can list the problems of all budgets."""
    try:
        plan = limits.make_plan(
            after, group.requests, find_pricing(group.requests, group.prices, observed.after), False
        )
    except limits.UnenforcedError as error:
        problems += error.problems
        return None
    if observed.counters is None and observed.database:
        for request, change in zip(group.requests, plan.changes):
            if Key(request.account) in observed.database.associations:
                problems += [each for each in _unknown_usage(after, change) if each.guard not in request.allow]
    return plan


def _check_no_budget_conflicts(plans: Sequence[limits.BudgetPlan], wanted: WantedState) -> None:
    for change in (change for plan in plans for change in plan.changes):
        key = Key(change.account)
        checks.check_no_budget_conflict(key, wanted.declared.associations.get(key, {}), change.after)


def _unknown_usage(after: BudgetCluster, change: limits.BudgetChange) -> Iterator[Problem]:
    if not change.after:
        return
    start = f'The budget of account "{change.account}"'
    old, limit = change.old_limits.get(change.limit_key), change.after.limit
    if not guards.is_safe(after.config) and (old is None or limit < old):
        yield Problem("overspent", f"{start} may be overspent already, so Slurm may kill jobs. {stored.NO_USAGE}")
    if change.before and change.before.currency != change.after.currency:
        yield Problem("currency", f"{start} may have spent money in {change.before.currency}. {stored.NO_USAGE}")


def _problems_without_database(observed: ObservedState, before: ClusterSetup, wanted: WantedState) -> Iterator[Problem]:
    """Check only the settings, not the names, because a run that only starts slurmdbd must succeed."""
    for group in wanted.budgets:
        pricing = find_pricing(group.requests, group.prices, observed.after)
        kinds = {(one.has_dates, one.allow) for one in group.requests if one.amount is not None}
        for is_grant, allow in sorted(kinds, key=str):
            common = guards.common_problems(observed.after.config, pricing, is_grant) if pricing else []
            yield from (problem for problem in common if problem.guard not in allow)
    for problem in stored.possible_problems(before.config, observed.after.config):
        if problem.guard not in wanted.allow:
            yield problem._replace(message=f"{problem.message} That would break a budget, if there is one.")
            yield problem._replace(message=observed.database_error)


def _refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise limits.UnenforcedError(problems, "Budgets would not be enforced, or would cause harm:")
