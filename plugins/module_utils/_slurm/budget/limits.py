"""Compute the limit and the note for each budget, and check that setting them is safe."""

from fractions import Fraction
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError, RefusedError
from ..accounts.budget_note import BudgetNote
from ..accounts.database import Key
from ..accounts.declared import suggestion
from . import guards, minutes
from .cluster import BudgetCluster
from .continuing import at_reset, continued
from .guards import Problem
from .pricing import Pricing
from .repricing import Repricing
from .request import BudgetRequest, check_currency
from .weights import weight

# Slurm keeps usage in seconds, in 64 bits.
_MAX_MINUTES = 2**63 // 60
# An account's description is limited to 64 KiB, which the notes of all clusters share.
_MAX_NAMES_LENGTH = 10_000


class UnenforcedError(RefusedError):
    def __init__(self, problems: Sequence[Problem], heading: str = "No budget was changed.") -> None:
        messages = list(dict.fromkeys(problem.message for problem in problems))
        names = ", ".join(dict.fromkeys(problem.guard for problem in problems))
        lines = [heading, *(f"- {message}" for message in messages[:20])]
        lines += [f"- And {len(messages) - 20} more."] if len(messages) > 20 else []
        super().__init__("\n".join([*lines, f"To override these checks, add to allow (slurm_budget_allow): {names}."]))
        self.problems = problems
        self.settings = _settings(problems)


class BudgetChange(NamedTuple):
    account: str
    before: Optional[BudgetNote]
    after: Optional[BudgetNote]
    old_limits: Dict[str, Optional[int]]  # by TRES
    limits: Dict[str, Optional[int]]
    result: Dict[str, object]
    is_lost: bool = False  # whether `before` is missing from the description

    @property
    def changed(self) -> bool:
        return self.is_lost or (self.before, self.old_limits) != (self.after, self.limits)


class BudgetPlan(NamedTuple):
    changes: List[BudgetChange]
    warnings: List[str]
    settings: List[str]  # the lines that slurm.conf is missing

    def diff(self) -> Dict[str, str]:
        changed = [change for change in self.changes if change.changed]
        return {
            "before": "".join(_diff_line(change.account, change.before, change.old_limits) for change in changed),
            "after": "".join(_diff_line(change.account, change.after, change.limits) for change in changed),
        }


def make_plan(
    cluster: BudgetCluster,
    requests: Sequence[BudgetRequest],
    pricing: Optional[Pricing],
    check_mode: bool,
    repricings: Optional[Mapping[str, Repricing]] = None,
) -> BudgetPlan:
    """Plan the budget changes. `pricing` may be None if budgets are only removed."""
    changes: List[BudgetChange] = []
    warnings: List[str] = []
    allowed: List[Problem] = []
    refused: List[Problem] = []
    reachable = guards.reachable_qos(cluster)
    common = guards.common_problems(cluster.config, pricing) if pricing else []
    for request in requests:
        if request.amount is None or pricing is None:
            changes.append(_plan_removal(cluster, request.account, warnings))
            continue
        if Key(request.account) not in cluster.database.associations:
            missing = (
                f'Slurm has no account "{request.account}".{suggestion(request.account, cluster.database.parents)}'
            )
            # In check mode, an earlier task may have skipped creating the account.
            if not check_mode:
                raise InputError(f"{missing} Declare it in slurm_accounts.")
            warnings.append(f"{missing} The budget can be set only after the account is created.")
        change = _plan_budget(
            cluster, request, request.amount, pricing, (repricings or {}).get(request.account), warnings
        )
        changes.append(change)
        qos = reachable.get(request.account, set())
        own = [
            *guards.qos_problems(cluster, qos, request.account, pricing.tres),
            *_limit_problems(cluster, change, pricing),
        ]
        for problem in (*common, *own):
            (allowed if problem.guard in request.allow else refused).append(problem)
    if refused:
        raise UnenforcedError(refused)
    if pricing:
        qos = {name for change in changes if change.after for name in reachable.get(change.account, ())}
        warnings += [*pricing.warnings, *guards.warnings(cluster, pricing, qos)]
    warnings += [problem.message for problem in allowed if problem.guard != "zero"]
    return BudgetPlan(changes, list(dict.fromkeys(warnings)), _settings(allowed))


def _plan_removal(cluster: BudgetCluster, account: str, warnings: List[str]) -> BudgetChange:
    before = cluster.database.budget_note(account)
    if before is None and any(cluster.limit(account, tres) is not None for tres in ("cpu", "billing")):
        warnings.append(f'The GrpTRESMins of account "{account}" was not set by a budget, so it is not removed.')
    old = {before.tres: cluster.limit(account, before.tres)} if before else {}
    return BudgetChange(account, before, None, old, dict.fromkeys(old), {"account": account})


def _plan_budget(
    cluster: BudgetCluster,
    request: BudgetRequest,
    amount: Fraction,
    pricing: Pricing,
    repricing: Optional[Repricing],
    warnings: List[str],
) -> BudgetChange:
    account = request.account
    check_currency(request, pricing.currency)
    before = cluster.database.budget_note(account)
    used = cluster.used(account, pricing.tres)
    note = BudgetNote(
        amount,
        pricing.currency,
        request.padding,
        pricing.tres,
        pricing.price,
        cluster.now,
        used,
        used * pricing.price / 60,
        cluster.config.period,
        _sub_accounts(cluster, account, warnings),
        pricing.since,
        pricing.until,
    )
    if before is None:
        warnings.extend(_earlier_usage(cluster, account, pricing))
    else:
        note = continued(cluster, account, before, note, repricing)
        warnings.extend(_audit_warnings(cluster, account, before, repricing))
    note = at_reset(cluster, note)
    if note.stale:
        warnings.append(minutes.stale_jobs(note))
    limit = note.limit
    if limit > _MAX_MINUTES:
        raise InputError(
            f'The budget of account "{account}" exceeds the {_MAX_MINUTES} minutes that Slurm can count. '
            "Check the amount and the prices, or raise unit (slurm_budget_unit)."
        )
    if minutes.carries_over(note) and cluster.next_reset and (before is None or note.since != before.since):
        warnings.append(
            "A budget's limit was adjusted for earlier prices, or for usage that was wiped or moved. "
            "Run this again after the next reset of usage."
        )
    limits: Dict[str, Optional[int]] = {**({before.tres: None} if before else {}), note.tres: limit}
    result = {**minutes.balance(account, note, limit, used), "arithmetic": minutes.arithmetic(note)}
    old_limits = {tres: cluster.limit(account, tres) for tres in limits}
    return BudgetChange(account, before, note, old_limits, limits, result, account in cluster.database.lost_notes)


def _sub_accounts(cluster: BudgetCluster, account: str, warnings: List[str]) -> Optional[Tuple[str, ...]]:
    names = cluster.sub_accounts(account)
    if sum(map(len, names)) + len(names) <= _MAX_NAMES_LENGTH:
        return tuple(names)
    warnings.append(
        f'The account "{account}" has {len(names)} sub-accounts, too many to list in its budget note. If a '
        "sub-account is moved away, its usage will no longer count against the budget, without a warning."
    )
    return None


def _audit_warnings(
    cluster: BudgetCluster, account: str, before: BudgetNote, repricing: Optional[Repricing]
) -> Iterator[str]:
    audit = minutes.audit_of(cluster, account, before)
    yield from (*audit.warnings, *(repricing.warnings if repricing else ()))
    if audit.causes:
        yield f'The spending of account "{account}" was carried over. {" ".join(audit.causes)}'
    if account in cluster.database.lost_notes:
        yield f'The description of account "{account}" was replaced. The budget note is restored from slurmdbd\'s log.'


def _earlier_usage(cluster: BudgetCluster, account: str, pricing: Pricing) -> Iterator[str]:
    if cluster.limit(account, pricing.tres) is not None:
        yield (
            f'The account "{account}" had a GrpTRESMins but no budget note, perhaps because its description was '
            "replaced. Its spending is now computed from Slurm's usage counter, at today's price."
        )
    if pricing.tres == "billing":
        lightest = min(weight(hourly.cpu, pricing.price) for hourly in pricing.by_partition.values())
        if cluster.used(account, "billing") * 2 < cluster.used(account, "cpu") * lightest:
            yield f'Usage of account "{account}" from before the billing weights were set costs almost nothing.'


def _limit_problems(cluster: BudgetCluster, change: BudgetChange, pricing: Pricing) -> Iterator[Problem]:
    old, limit, used = (
        change.old_limits[pricing.tres],
        change.limits[pricing.tres] or 0,
        cluster.used(change.account, pricing.tres),
    )
    start = f'The budget of account "{change.account}"'
    if old is None or limit < old:
        if limit == 0:
            yield Problem("zero", f"{start} comes to 0 minutes, which stops all of its jobs.")
        if limit <= used and used and not guards.is_safe(cluster.config):
            message = (
                f"{start} is below the {change.result['spent']} {pricing.currency} already spent, and Slurm would kill "
                "its running jobs. Add safe to AccountingStorageEnforce, or raise the amount."
            )
            yield Problem("overspent", message)
    if (
        change.before
        and change.after
        and change.before.currency != change.after.currency
        and minutes.money_spent(change.after, used)
    ):
        message = (
            f"{start} was in {change.before.currency}. Its spending would count in {pricing.currency} unconverted. "
            "Change the currency after a reset of usage."
        )
        yield Problem("currency", message)


def _settings(problems: Sequence[Problem]) -> List[str]:
    return list(dict.fromkeys(line for problem in problems for line in problem.settings))


def _diff_line(account: str, note: Optional[BudgetNote], limits: Dict[str, Optional[int]]) -> str:
    money = (
        f"{decimal_text(note.amount)} {note.currency} x {decimal_text(note.padding, 12, 0)}" if note else "no budget"
    )
    limited = ",".join(f"{tres}={limit}" for tres, limit in limits.items() if limit is not None)
    return f"{account}: {money}{limited and f', GrpTRESMins={limited}'}\n"
