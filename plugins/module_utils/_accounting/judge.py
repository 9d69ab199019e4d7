"""Every refusal that applying the accounts and budgets would give, and those of a change that breaks a budget."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from .._budget import find_pricing
from .._errors import InputError
from .._slurm.accounts import changes, checks
from .._slurm.accounts.database import Database, Key, new_database
from .._slurm.accounts.removal import InUse
from .._slurm.budget import guards, limits, stored
from .._slurm.budget.cluster import Cluster, Counter
from .._slurm.budget.config import Setup
from .._slurm.budget.guards import Problem
from .observe import Counters, Observed
from .wanted import Budgets, Wanted


class Verdict(NamedTuple):
    accounts: Optional[changes.AccountsPlan]  # None where the database exists and cannot be read
    budgets: List[limits.BudgetPlan]
    undeclared: List[str]  # the accounts whose budget is in the database alone
    notes: List[str]

    def diffs(self) -> List[Dict[str, str]]:
        diffs = [plan.diff() for plan in self.budgets]
        return [diff for diff in ([self.accounts.diff()] if self.accounts else []) + diffs if any(diff.values())]


def judge(seen: Observed, wanted: Wanted, now: int) -> Verdict:
    """Raises what the run would be refused for."""
    if not (wanted.is_empty or seen.after.has_slurmdbd):
        raise InputError(
            "Accounts, QOS and budgets need slurmdbd, which slurm.conf would not use. "
            "Put a host in the slurm_database group, or take them out of the inventory."
        )
    if seen.planned.release:
        checks.check_release(seen.planned.release, wanted.declared)
    if seen.before and not seen.database:
        _refuse(list(_problems_without_database(seen, seen.before, wanted)))
        return Verdict(None, [], [], [f"The accounts, QOS and budgets cannot be compared yet. {seen.silence}"])
    database = seen.database or new_database(seen.cluster)
    accounts = _plan_accounts(seen, wanted, database)
    after = Cluster(seen.after.config, accounts.after, _counters(seen, database), now, seen.audits)
    problems: List[Problem] = []
    plans = [_plan_budgets(seen, after, group, problems) for group in wanted.budgets]
    budgets = [plan for plan in plans if plan]
    _check_limits_are_free(budgets, wanted)
    kept = stored.budgets_in(seen.old_database) if seen.old_database else []
    if seen.before and seen.old_database:
        before = after._replace(config=seen.before.config, database=seen.old_database)
        change = stored.Change(before, after, seen.before, seen.after, wanted.price_lists, seen.counters is not None)
        problems += stored.problems(change, wanted.requests, wanted.allow)
    _refuse(problems)
    notes = [*accounts.warnings(), *(warning for plan in budgets for warning in plan.warnings)]
    notes += [
        f'The limit shown for account "{change.account}" does not yet allow for its jobs since prices changed.'
        for plan in budgets
        for change in plan.changes
        if change.before and change.after and (change.after.priced > change.before.priced or change.before.stale)
    ]
    return Verdict(accounts, budgets, sorted(set(kept) - wanted.requests.keys()), list(dict.fromkeys(notes)))


def _plan_accounts(seen: Observed, wanted: Wanted, database: Database) -> changes.AccountsPlan:
    database = database._replace(tres=database.tres | seen.tres)
    if seen.planned.release:
        database = checks.without_unenforced_limits(seen.planned.release, database)
    checks.check_tres(database, wanted.declared)
    plan = changes.make_plan(database, wanted.declared, seen.in_use, prepare=True)
    if seen.planned.pending and wanted.declared.removes:
        # What is to be removed is still there when the rest is created.
        changes.make_plan(database, wanted.early, InUse(set(), {}), prepare=True)
    return plan


def _counters(seen: Observed, database: Database) -> Counters:
    """Without the controller, the least that each budget is known to have used."""
    if seen.counters is not None:
        return seen.counters
    notes = {name: stored.readable_note(database, name) for name in stored.budgets_in(database)}
    return {name: {note.tres: Counter(None, note.minutes)} for name, note in notes.items() if note}


def _plan_budgets(
    seen: Observed, after: Cluster, group: Budgets, problems: List[Problem]
) -> Optional[limits.BudgetPlan]:
    """Adds to `problems`, so that one refusal has those of all budgets."""
    try:
        plan = limits.make_plan(after, group.requests, find_pricing(group.requests, group.prices, seen.after), False)
    except limits.UnenforcedError as error:
        problems += error.problems
        return None
    if seen.counters is None and seen.database:
        for request, change in zip(group.requests, plan.changes):
            if Key(request.account) in seen.database.associations:
                problems += [each for each in _unknown_usage(after, change) if each.guard not in request.allow]
    return plan


def _check_limits_are_free(plans: Sequence[limits.BudgetPlan], wanted: Wanted) -> None:
    for change in (change for plan in plans for change in plan.changes):
        key = Key(change.account)
        checks.check_limit_is_free(key, wanted.declared.associations.get(key, {}), change.after)


def _unknown_usage(after: Cluster, change: limits.BudgetChange) -> Iterator[Problem]:
    if not change.after:
        return
    start = f'The budget of account "{change.account}"'
    old, limit = change.old_limits[change.after.tres], change.limits[change.after.tres] or 0
    if not guards.is_safe(after.config) and (old is None or limit < old):
        yield Problem("overspent", f"{start} may be below what is spent, so that Slurm kills jobs. {stored.NO_USAGE}")
    if change.before and change.before.currency != change.after.currency:
        yield Problem("currency", f"{start} may have spent money in {change.before.currency}. {stored.NO_USAGE}")


def _problems_without_database(seen: Observed, before: Setup, wanted: Wanted) -> Iterator[Problem]:
    """A run that only starts slurmdbd must pass, so no name counts as unknown."""
    for group in wanted.budgets:
        pricing = find_pricing(group.requests, group.prices, seen.after)
        common = guards.common_problems(seen.after.config, pricing) if pricing else []
        allowed = [request.allow for request in group.requests if request.amount is not None]
        yield from (problem for problem in common if any(problem.guard not in allow for allow in allowed))
    for problem in stored.possible_problems(before.config, seen.after.config):
        if problem.guard not in wanted.allow:
            yield problem._replace(message=f"{problem.message} That would break a budget, if there is one.")
            yield problem._replace(message=seen.silence)


def _refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise limits.UnenforcedError(problems, "Budgets would not hold, or would do harm:")
