"""Check each budget's usage counter against the account tree, slurmdbd's records and the prices.

Reading every job is expensive. So the hourly totals are read first, and jobs only if a counter differs from its total,
or may have counted them at another price than the bill does.
"""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import AbstractSet, Dict, Mapping, NamedTuple, Optional

from ..._decimal_text import decimal_text
from ..._errors import CommandError
from ..accounts.budget_note import WAITING, BudgetNote
from ..accounts.transactions import creations
from ..client import SlurmClient
from ..dbd_config import DbdConfig
from ..viewer import Viewer
from .cluster import Audit, BudgetCluster, read_counters
from .config import DECAYS
from .job_prices import job_prices
from .moves import Subtree, budgets_by_account, subtree_of
from .price_guards import has_same_prices, may_count_other_prices
from .pricing import Pricing
from .records import JobRecord, read_jobs, read_sums
from .repricing import outdated_since

# The hourly totals lag by up to two hours, which is too much for a budget this recent. Read its few jobs instead.
_RECENT_SECONDS = 86400
# The controller and the database count a job separately. The controller loses seconds at a suspension or a restart.
_TOLERANCE = Fraction(101, 100)


class _Recorded(NamedTuple):
    """What the jobs' records say about the time since a note was written, in the counter's TRES-seconds."""

    least: int = 0  # the counter must have grown by this much
    most: int = 0  # it cannot have grown by more
    allocated: int = 0  # what the hourly totals should show


def audited(
    slurm: SlurmClient, cluster: BudgetCluster, notes: Mapping[str, BudgetNote], pricing: Optional[Pricing] = None
) -> BudgetCluster:
    """Add the audits, unless usage decays or the reset period has changed. A low counter is normal in those cases."""
    period = cluster.config.period
    # A grant's counter keeps the usage of an account that moves away, so it is trusted until the grant is set again.
    notes = {
        account: note
        for account, note in notes.items()
        if account in cluster.counters
        and (
            note.under == tuple(cluster.sub_accounts(account))
            if note.qos
            else period != DECAYS and note.period in ("", period)
        )
        and note.state != WAITING
    }
    starts = [note.since for note in notes.values() if note.under is not None and not note.qos]
    created = creations(slurm, cluster.database.cluster, min(starts)) if starts else {}
    subtrees = {
        account: subtree_of(cluster, account, note._replace(under=None) if note.qos else note, created)
        for account, note in notes.items()
    }
    moved = sorted({name for subtree in subtrees.values() for name in subtree.moved} - cluster.counters.keys())
    if moved:
        cluster = cluster._replace(counters={**read_counters(slurm, moved), **cluster.counters})
    audits = {account: _audit_moves(cluster, account, note, subtrees[account]) for account, note in notes.items()}
    audits.update(_audit_counters(slurm, cluster, audits, subtrees, pricing))
    return cluster._replace(audits=audits)


def _audit_moves(cluster: BudgetCluster, account: str, note: BudgetNote, subtree: Subtree) -> Audit:
    last_reset = cluster.last_reset_of(note)
    if last_reset is not None and last_reset > note.since:
        note = note.restarted_at(last_reset)
    shifts = {name: sign * cluster.used(name, note.tres) for name, sign in subtree.moved.items()}
    causes = tuple(
        f'The account "{name}" was moved {"away from" if shift > 0 else "under"} it, with '
        f"{_money(note, abs(shift))} of usage."
        for name, shift in shifts.items()
        if shift
    )
    minutes = max(0, cluster.counter(account, note) + sum(shifts.values()))
    return Audit(note, minutes, frozenset(subtree.accounts if shifts else ()), causes)


def _audit_counters(
    slurm: SlurmClient,
    cluster: BudgetCluster,
    audits: Mapping[str, Audit],
    subtrees: Mapping[str, Subtree],
    pricing: Optional[Pricing],
) -> Dict[str, Audit]:
    """Return updated audits for the budgets whose counter may differ from the real usage."""
    # A price that has changed since the note was written is charged when the budget is set, and not here.
    priced = {
        account
        for account, audit in audits.items()
        if pricing
        and has_same_prices(cluster, account, audit.note, pricing)
        and not outdated_since(audit.note, pricing)
    }
    mispriced = may_count_other_prices(cluster, {name: audits[name] for name in priced}, pricing) if pricing else set()
    suspects = dict(audits)
    try:
        summed = _hourly_totals(slurm, cluster, audits, subtrees)
        suspects = {
            account: audit
            for account, audit in audits.items()
            if account in mispriced
            or account not in summed
            or _is_too_low(audit, summed[account], subtrees[account])
            or _is_too_high(audit, summed[account], subtrees[account])
        }
        recorded = _job_totals(slurm, cluster, suspects, subtrees, pricing, priced) if suspects else {}
        too_high = [
            name for name, audit in suspects.items() if _is_too_high(audit, recorded[name].most, subtrees[name])
        ]
        complete_since = _complete_since(slurm, cluster.now) if too_high else 0
    except CommandError as error:
        warning = 'The budget of account "{}" could not be checked against the jobs\' records. '
        # Without records, the counter is still known to be no lower than in the note.
        return {
            name: _corrected(name, audit, subtrees[name], _Recorded(), 0, cluster.now + 1)._replace(
                warnings=(warning.format(name) + str(error),)
            )
            for name, audit in suspects.items()
        }
    return {
        name: _corrected(name, audit, subtrees[name], recorded[name], summed.get(name, 0), complete_since)
        for name, audit in suspects.items()
    }


def _corrected(
    account: str, audit: Audit, subtree: Subtree, recorded: _Recorded, summed: int, complete_since: int
) -> Audit:
    note, start = audit.note, f'The budget of account "{account}"'
    has_unknown_usage = summed > recorded.allocated * _TOLERANCE
    if _is_too_low(audit, recorded.least, subtree):
        minutes = note.minutes + recorded.least // 60
        cause = (
            f"Slurm's usage counter is missing {_money(note, minutes - audit.minutes)} that jobs spent. "
            "Either RawUsage was set to 0, slurmctld lost its state, or Slurm counted jobs at a lower price."
        )
        audit = audit._replace(minutes=minutes, causes=(*audit.causes, cause))
    elif _is_too_high(audit, recorded.most, subtree):
        excess = _money(note, audit.minutes - note.minutes - recorded.most // 60)
        if has_unknown_usage or note.since < complete_since:
            if _is_too_high(audit, summed, subtree):
                doubt = f"{start} has spent {excess} that no job record explains. slurmdbd may lack those jobs."
                return audit._replace(warnings=(doubt,))
            return audit
        cause = (
            f"Slurm's usage counter has {excess} more than the bill for the same jobs. "
            "Either a job's record was corrected, or Slurm counted jobs at a higher price."
        )
        return audit._replace(minutes=note.minutes + recorded.most // 60, causes=(*audit.causes, cause))
    if has_unknown_usage and _is_too_low(audit, summed, subtree):
        warning = (
            f"{start} may have spent up to {_money(note, (summed - recorded.allocated) // 60)} more. sreport "
            "shows this usage, but no job record does. It is either idle time of a reservation, or jobs from "
            "before RawUsage was set to 0 that are purged or hidden from this user."
        )
        return audit._replace(warnings=(warning,))
    return audit


def _complete_since(slurm: SlurmClient, now: int) -> int:
    """Return the time from which this user can expect slurmdbd to show every job."""
    config = DbdConfig(slurm)
    if slurm.accounting_backlog() or Viewer(slurm, config).may_miss_jobs():
        return now + 1
    return config.purged_until(now)


def _is_too_low(audit: Audit, seconds: int, subtree: Subtree) -> bool:
    """Return whether the counter grew by less than `seconds`, allowing for each counter being rounded down."""
    return (audit.minutes + len(subtree.moved) - audit.note.minutes) * _TOLERANCE < seconds // 60


def _is_too_high(audit: Audit, seconds: int, subtree: Subtree) -> bool:
    return audit.minutes - len(subtree.moved) - audit.note.minutes > (seconds // 60 + 1) * _TOLERANCE


def _hourly_totals(
    slurm: SlurmClient, cluster: BudgetCluster, audits: Mapping[str, Audit], subtrees: Mapping[str, Subtree]
) -> Dict[str, int]:
    """Return the TRES-seconds used since the hour in which each note was written. Recent notes are skipped."""
    old = {account: audit.note for account, audit in audits.items() if audit.note.since < cluster.now - _RECENT_SECONDS}
    hours = sorted({note.since // 3600 for note in old.values()})
    with ThreadPoolExecutor(4) as pool:
        sums = dict(zip(hours, pool.map(lambda hour: read_sums(slurm, cluster, hour * 3600), hours)))
    return {
        account: sum(
            sign * sums[note.since // 3600].get((name, note.tres), 0)
            for name, sign in {account: 1, **subtrees[account].moved}.items()
        )
        for account, note in old.items()
    }


def _job_totals(
    slurm: SlurmClient,
    cluster: BudgetCluster,
    audits: Mapping[str, Audit],
    subtrees: Mapping[str, Subtree],
    pricing: Optional[Pricing],
    priced: AbstractSet[str],
) -> Dict[str, _Recorded]:
    """The jobs of the budgets in `priced` count at the bill's prices, and those of the others as Slurm counts them."""
    owners = budgets_by_account({account: subtrees[account].accounts for account in audits})
    prices, lag = job_prices(pricing, cluster.database.parents), cluster.config.lag
    least, most = dict.fromkeys(audits, Fraction(0)), dict.fromkeys(audits, Fraction(0))
    allocated = dict.fromkeys(audits, 0)

    def counted(account: str, job: JobRecord, since: int, until: int) -> Fraction:
        note = audits[account].note
        if prices and account in priced:
            return prices.cost(job, since, until) * 3600 / note.price
        return job.tres.get(note.tres, 0) * job.seconds(since, until) * job.factor

    first = min(audit.note.since for audit in audits.values()) - lag
    for job in read_jobs(slurm, cluster, owners, first - first % 3600):
        for account in owners.get(job.account, ()):
            note = audits[account].note
            allocated[account] += job.tres.get(note.tres, 0) * job.seconds(note.since - note.since % 3600, cluster.now)
            # The counter lags behind running jobs, both now and when the note was written.
            most[account] += counted(
                account, job, note.since - lag if job.end >= note.since else note.since, cluster.now
            )
            last_reset = cluster.last_reset_of(note)
            if not job.is_runaway:
                since = max(note.since, last_reset + lag if last_reset else 0)
                least[account] += counted(account, job, since, cluster.now - lag if job.is_running else cluster.now)
    return {account: _Recorded(int(least[account]), int(most[account]), allocated[account]) for account in audits}


def _money(note: BudgetNote, minutes: int) -> str:
    return f"{decimal_text(minutes * note.price / 60)} {note.currency}"
