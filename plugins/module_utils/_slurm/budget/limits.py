"""Compute the limit and the note for each budget, and check that setting them is safe."""

from fractions import Fraction
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError, RefusedError
from ..accounts.budget_note import WAITING, BudgetNote
from ..accounts.changes import AccountChange
from ..accounts.database import Key
from ..accounts.declared import suggestion
from . import grants, guards, minutes
from .cluster import BudgetCluster
from .continuing import at_reset, continued
from .guards import Problem
from .price_guards import account_factor, price_problems, weights_of
from .pricing import Pricing
from .repricing import Repricing
from .request import BudgetRequest, check_currency
from .stored import budgets_in

# Slurm keeps usage in seconds, in 64 bits.
_MAX_MINUTES = 2**63 // 60
# An account's description is limited to 64 KiB, which the notes of all clusters share.
_MAX_NAMES_LENGTH = 10_000
_NEARLY_ALL = Fraction(98, 100)

Limits = Dict[Tuple[str, str], Optional[int]]  # by holder (see BudgetNote.holder) and TRES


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
    old_limits: Limits
    limits: Limits
    result: Dict[str, object]
    is_lost: bool = False  # whether `before` is missing from the description
    qos_changes: Sequence[AccountChange] = ()  # for a grant

    @property
    def is_grant(self) -> bool:
        return any(note and note.qos for note in (self.before, self.after))

    @property
    def limit_key(self) -> Tuple[str, str]:
        return _limit_key(self.account, self.after) if self.after else ("", "")

    @property
    def changed(self) -> bool:
        return self.is_lost or bool(self.qos_changes) or (self.before, self.old_limits) != (self.after, self.limits)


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
    earlier: Optional[Mapping[str, Tuple[Fraction, int]]] = None,
) -> BudgetPlan:
    """Plan the budget changes. `pricing` may be None if budgets are only removed.

    `earlier` has the cost and the CPU-minutes of the jobs since the times in `earlier_starts`.
    """
    changes: List[BudgetChange] = []
    warnings: List[str] = []
    allowed: List[Problem] = []
    refused: List[Problem] = []
    reachable, usable = guards.reachable_qos(cluster), set()
    common = {kind: guards.common_problems(cluster.config, pricing, kind) for kind in (False, True) if pricing}
    removed = {request.account for request in requests if request.amount is None}
    budgeted = {*budgets_in(cluster.database), *(request.account for request in requests)} - removed
    for given in requests:
        account = given.account
        if given.amount is None or pricing is None:
            changes.append(_plan_removal(cluster, account, warnings))
            continue
        if Key(account) not in cluster.database.associations:
            missing = f'Slurm has no account "{account}".{suggestion(account, cluster.database.parents)}'
            # In check mode, an earlier task may have skipped creating the account.
            if not check_mode:
                raise InputError(f"{missing} Declare it in slurm_accounts.")
            warnings.append(f"{missing} The budget can be set only after the account is created.")
        check_currency(given, pricing.currency)
        request = effective_request(cluster, given, warnings)
        note = _new_note(
            cluster, request, pricing, (repricings or {}).get(account), (earlier or {}).get(account), warnings
        )
        changes.append(_change_to(cluster, account, note, warnings))
        qos = guards.grant_qos(cluster, note.qos) if note.qos else reachable.get(account, set())
        usable |= qos
        own = [
            *guards.qos_problems(cluster, qos, account, pricing.tres, pricing.factors.qos),
            *price_problems(cluster, account, qos, pricing),
            *(grants.grant_problems(cluster, account, budgeted) if note.qos else ()),
            *_limit_problems(cluster, changes[-1], note),
        ]
        for problem in (*common[bool(note.qos)], *own):
            (allowed if problem.guard in request.allow else refused).append(problem)
    if refused:
        raise UnenforcedError(refused)
    if pricing:
        warnings += [*pricing.warnings, *guards.warnings(cluster, pricing, usable)]
    warnings += [problem.message for problem in allowed if problem.guard != "zero"]
    return BudgetPlan(changes, list(dict.fromkeys(warnings)), _settings(allowed))


def earlier_starts(cluster: BudgetCluster, requests: Sequence[BudgetRequest], pricing: Pricing) -> Dict[str, int]:
    """Return the budgets whose spending so far only the jobs' records can tell, each with the time that it began."""
    starts = {}
    for request in (effective_request(cluster, one, []) for one in requests if one.amount is not None):
        account, before = request.account, cluster.database.budget_note(request.account)
        if request.has_dates:
            if _begins_anew(request, before) and 0 < request.start < cluster.now:
                starts[account] = request.start
        elif before is None and _was_counted_without_weights(cluster, account, pricing):
            starts[account] = cluster.last_reset or 0
    return starts


def effective_request(cluster: BudgetCluster, request: BudgetRequest, warnings: List[str]) -> BudgetRequest:
    """Apply a top-up, and keep the dates of a grant unless others are given."""
    before, start = cluster.database.budget_note(request.account), f'The account "{request.account}"'
    if request.is_top_up:
        if before is None:
            raise InputError(f"{start} has no budget to top up. Give the whole amount, without the plus sign.")
        request = request._replace(amount=before.amount + (request.amount or 0), padding=before.padding)
    if before and request.start > cluster.now and before.state != WAITING and request.start != before.start:
        warnings.append(
            f"{start} keeps its present budget until its grant begins. "
            f"Set the budget again on {minutes.day(request.start)} or later."
        )
        return request._replace(amount=before.amount, padding=before.padding, start=before.start, end=before.end)
    return request._replace(start=before.start, end=before.end) if before and not request.has_dates else request


def _begins_anew(request: BudgetRequest, before: Optional[BudgetNote]) -> bool:
    if not request.has_dates or before is None:
        return before is None
    if not request.start:
        return False
    return before.start != request.start or before.state == WAITING


def _plan_removal(cluster: BudgetCluster, account: str, warnings: List[str]) -> BudgetChange:
    before = cluster.database.budget_note(account)
    if before is None and any(cluster.limit(account, tres) is not None for tres in ("cpu", "billing")):
        warnings.append(f'The GrpTRESMins of account "{account}" was not set by a budget, so it is not removed.')
    old = {_limit_key(account, before): cluster.limit(*_limit_key(account, before))} if before else {}
    released = grants.qos_changes(cluster, account, before, None)
    return BudgetChange(account, before, None, old, dict.fromkeys(old), {"account": account}, qos_changes=released)


def _new_note(
    cluster: BudgetCluster,
    request: BudgetRequest,
    pricing: Pricing,
    repricing: Optional[Repricing],
    earlier: Optional[Tuple[Fraction, int]],
    warnings: List[str],
) -> BudgetNote:
    account = request.account
    before, factor = cluster.database.budget_note(account), account_factor(cluster, account, pricing)
    if not factor:
        raise InputError(f'The account "{account}" has the factor 0, so its budget could never run out. Remove one.')
    note = BudgetNote(
        request.amount or Fraction(0),
        pricing.currency,
        request.padding,
        pricing.tres,
        pricing.price * factor,
        cluster.now,
        0,
        Fraction(0),
        cluster.config.period,
        _sub_accounts(cluster, account, warnings),
        pricing.since,
        pricing.until,
        weights=tuple(sorted(weights_of(cluster, pricing))),
        factor=None if factor == 1 else factor,
    )
    note = grants.as_grant(cluster, request, note, before) if request.has_dates else note
    note = note._replace(minutes=cluster.counter(account, note))
    if before and not _begins_anew(request, before):
        warnings.extend(_audit_warnings(cluster, account, before, repricing))
        note = continued(cluster, account, before, note, repricing)
    elif note.qos:
        # Nothing is spent before a grant begins, so its note need not change while it waits.
        is_waiting = before is not None and before.state == note.state == WAITING
        note = note._replace(
            spent=earlier[0] if earlier else Fraction(0), since=before.since if before and is_waiting else note.since
        )
    else:
        note = note._replace(spent=_first_spending(cluster, account, note, pricing, earlier, warnings))
    return at_reset(cluster, note)


def _change_to(cluster: BudgetCluster, account: str, note: BudgetNote, warnings: List[str]) -> BudgetChange:
    before, limit = cluster.database.budget_note(account), note.limit
    if note.stale:
        warnings.append(minutes.stale_jobs(note))
    if limit > _MAX_MINUTES:
        raise InputError(
            f'The budget of account "{account}" exceeds the {_MAX_MINUTES} minutes that Slurm can count. '
            "Check the amount and the prices, or raise unit (slurm_budget_unit)."
        )
    is_new = before is None or note.since != before.since
    if minutes.carries_over(note) and cluster.next_reset and is_new and not note.qos:
        warnings.append(
            "A budget's limit was adjusted for earlier prices, or for usage that was wiped or moved. "
            "Run this again after the next reset of usage."
        )
    limits: Limits = {**({_limit_key(account, before): None} if before else {}), _limit_key(account, note): limit}
    used = cluster.counter(account, note)
    result = {**minutes.balance(account, note, limit, used), "arithmetic": minutes.arithmetic(note)}
    old_limits = {key: cluster.limit(*key) for key in limits}
    qos_changes = grants.qos_changes(cluster, account, before, note)
    warnings.extend(grants.warnings(cluster, account, note, qos_changes) if note.qos else ())
    is_lost = account in cluster.database.lost_notes
    return BudgetChange(account, before, note, old_limits, limits, result, is_lost, qos_changes)


def _limit_key(account: str, note: BudgetNote) -> Tuple[str, str]:
    return note.holder(account), note.tres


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


def _first_spending(
    cluster: BudgetCluster,
    account: str,
    note: BudgetNote,
    pricing: Pricing,
    earlier: Optional[Tuple[Fraction, int]],
    warnings: List[str],
) -> Fraction:
    """A new budget starts from the usage that Slurm has counted since the last reset."""
    if cluster.limit(account, note.tres) is not None:
        warnings.append(
            f'The account "{account}" had a GrpTRESMins but no budget note, perhaps because its description was '
            "replaced. Its spending is now computed from Slurm's usage counter, at today's price."
        )
    if _was_counted_without_weights(cluster, account, pricing):
        warnings.append(
            f'The budget of account "{account}" is charged for the jobs from before the billing weights were set, at '
            "the prices of the bill. A preview by site.yml does not show that amount."
        )
    if not (earlier and earlier[1]):
        return note.minutes * note.price / 60
    # The counter has only a part of these jobs if it has decayed, or was set to 0.
    share = Fraction(cluster.used(account, "cpu") + 1, earlier[1])
    return earlier[0] * (1 if share > _NEARLY_ALL else share)


def _was_counted_without_weights(cluster: BudgetCluster, account: str, pricing: Pricing) -> bool:
    """Return whether the billing counter is below what its CPUs and GPUs weigh at the lowest prices."""
    hourly = pricing.by_partition.values() if pricing.weights() else ()
    cpu = min((one.cpu for one in hourly), default=Fraction(0))
    gpu = min((price for one in hourly for price in one.gpus.values()), default=Fraction(0))
    least = cluster.used(account, "cpu") * cpu + cluster.used(account, "gres/gpu") * gpu
    return cluster.used(account, "billing") * pricing.price < least * _NEARLY_ALL


def _limit_problems(cluster: BudgetCluster, change: BudgetChange, note: BudgetNote) -> Iterator[Problem]:
    old, limit, used = change.old_limits[change.limit_key], note.limit, cluster.counter(change.account, note)
    start = f'The budget of account "{change.account}"'
    if old is None or limit < old:
        if limit == 0 and not note.state:
            yield Problem("zero", f"{start} comes to 0 minutes, which stops all of its jobs.")
        if limit <= used and used and not guards.is_safe(cluster.config):
            message = (
                f"{start} is below the {change.result['spent']} {note.currency} already spent, and Slurm would kill "
                "its running jobs. Add safe to AccountingStorageEnforce, or raise the amount."
            )
            yield Problem("overspent", message)
    is_continued = change.before is not None and change.before.start == note.start
    if change.before and is_continued and change.before.currency != note.currency and minutes.money_spent(note, used):
        message = (
            f"{start} was in {change.before.currency}. Its spending would count in {note.currency} unconverted. "
            "Change the currency after a reset of usage."
        )
        yield Problem("currency", message)


def _settings(problems: Sequence[Problem]) -> List[str]:
    return list(dict.fromkeys(line for problem in problems for line in problem.settings))


def _diff_line(account: str, note: Optional[BudgetNote], limits: Limits) -> str:
    money = (
        f"{decimal_text(note.amount)} {note.currency} x {decimal_text(note.padding, 12, 0)}" if note else "no budget"
    )
    limited = ",".join(f"{tres}={limit}" for (_, tres), limit in limits.items() if limit is not None)
    dates = (("from", note.start), ("until", note.end and note.end - 1)) if note else ()
    grant = "".join(f" {word} {minutes.day(instant)}" for word, instant in dates if instant)
    holder = f" on the QOS {note.qos}" if note and note.qos else ""
    return f"{account}: {money}{grant}{limited and f', GrpTRESMins={limited}'}{holder}\n"
