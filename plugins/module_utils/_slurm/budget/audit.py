"""Check each budget's usage counter against the account tree and slurmdbd's records.

Reading every job is expensive. So the hourly totals are read first, and jobs only if a counter is below its total.
"""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Dict, Mapping, Tuple

from ..._decimal_text import decimal_text
from ..._errors import CommandError
from ..accounts.budget_note import BudgetNote
from ..accounts.transactions import creations
from ..client import SlurmClient
from .cluster import Audit, BudgetCluster, read_counters
from .config import DECAYS
from .moves import Subtree, budgets_by_account, subtree_of
from .records import read_jobs, read_sums

# The hourly totals lag by up to two hours, which is too much for a budget this recent. Read its few jobs instead.
_RECENT_SECONDS = 86400
# The controller and the database count a job separately. The controller loses seconds at a suspension or a restart.
_TOLERANCE = Fraction(101, 100)


def audited(slurm: SlurmClient, cluster: BudgetCluster, notes: Mapping[str, BudgetNote]) -> BudgetCluster:
    """Add the audits, unless usage decays or the reset period has changed. A low counter is normal in those cases."""
    period = cluster.config.period
    notes = {
        account: note
        for account, note in notes.items()
        if account in cluster.counters and period != DECAYS and note.period in ("", period)
    }
    starts = [note.since for note in notes.values() if note.under is not None]
    created = creations(slurm, cluster.database.cluster, min(starts)) if starts else {}
    subtrees = {account: subtree_of(cluster, account, note, created) for account, note in notes.items()}
    moved = sorted({name for subtree in subtrees.values() for name in subtree.moved} - cluster.counters.keys())
    if moved:
        cluster = cluster._replace(counters={**read_counters(slurm, moved), **cluster.counters})
    audits = {account: _audit_moves(cluster, account, note, subtrees[account]) for account, note in notes.items()}
    audits.update(_audit_wiped_counters(slurm, cluster, audits, subtrees))
    return cluster._replace(audits=audits)


def _audit_moves(cluster: BudgetCluster, account: str, note: BudgetNote, subtree: Subtree) -> Audit:
    last_reset = cluster.last_reset
    if last_reset is not None and last_reset > note.since:
        note = note.restarted_at(last_reset)
    shifts = {name: sign * cluster.used(name, note.tres) for name, sign in subtree.moved.items()}
    causes = tuple(
        f'The account "{name}" was moved {"away from" if shift > 0 else "under"} it, with '
        f"{_money(note, abs(shift))} of usage."
        for name, shift in shifts.items()
        if shift
    )
    minutes = max(0, cluster.used(account, note.tres) + sum(shifts.values()))
    return Audit(note, minutes, frozenset(subtree.accounts if shifts else ()), causes)


def _audit_wiped_counters(
    slurm: SlurmClient, cluster: BudgetCluster, audits: Mapping[str, Audit], subtrees: Mapping[str, Subtree]
) -> Dict[str, Audit]:
    """Return updated audits for the budgets whose counter may be lower than the real usage."""
    suspects = dict(audits)
    failure = ""
    try:
        summed = _hourly_totals(slurm, cluster, audits, subtrees)
        suspects = {
            account: audit
            for account, audit in audits.items()
            if account not in summed or _is_too_low(audit, summed[account] // 60, subtrees[account])
        }
        recorded = _job_totals(slurm, cluster, suspects, subtrees) if suspects else {}
    except CommandError as error:
        summed, recorded, failure = {}, {}, str(error)
    found = {}
    for account, audit in suspects.items():
        minimum, total = recorded.get(account, (0, 0))
        start = f'The budget of account "{account}"'
        if _is_too_low(audit, minimum // 60, subtrees[account]):
            minutes = audit.note.minutes + minimum // 60
            cause = (
                f"Slurm's usage counter is missing {_money(audit.note, minutes - audit.minutes)} that jobs spent. "
                "Either RawUsage was set to 0 on the account or a sub-account, or slurmctld lost its state."
            )
            audit = audit._replace(minutes=minutes, causes=(*audit.causes, cause))
        if failure:
            audit = audit._replace(warnings=(f"{start} could not be checked against the jobs' records. {failure}",))
        elif (
            _is_too_low(audit, summed.get(account, 0) // 60, subtrees[account])
            and summed.get(account, 0) > total * _TOLERANCE
        ):
            warning = (
                f"{start} may have spent up to {_money(audit.note, (summed[account] - total) // 60)} more. sreport "
                "shows this usage, but no job record does. It is either idle time of a reservation, or jobs from "
                "before RawUsage was set to 0 that are purged or hidden from this user."
            )
            audit = audit._replace(warnings=(warning,))
        found[account] = audit
    return found


def _is_too_low(audit: Audit, minutes: int, subtree: Subtree) -> bool:
    """Return whether the counter grew by less than `minutes`, allowing for each counter being rounded down."""
    return (audit.minutes + len(subtree.moved) - audit.note.minutes) * _TOLERANCE < minutes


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
    slurm: SlurmClient, cluster: BudgetCluster, audits: Mapping[str, Audit], subtrees: Mapping[str, Subtree]
) -> Dict[str, Tuple[int, int]]:
    """Return, in TRES-seconds, the minimum growth of each counter and the usage that the hourly totals should show."""
    owners = budgets_by_account({account: subtrees[account].accounts for account in audits})
    last_reset = cluster.last_reset
    minimum = dict.fromkeys(audits, Fraction(0))
    total = dict.fromkeys(audits, 0)
    first = min(audit.note.since for audit in audits.values())
    for job in read_jobs(slurm, cluster, owners, first - first % 3600):
        for account in owners.get(job.account, ()):
            note = audits[account].note
            count = job.tres.get(note.tres, 0)
            total[account] += count * job.seconds(note.since - note.since % 3600, cluster.now)
            since = max(note.since, last_reset + cluster.config.lag if last_reset else 0)
            if not job.is_runaway:
                until = cluster.now - cluster.config.lag if job.is_running else cluster.now
                minimum[account] += count * job.seconds(since, until) * job.factor
    return {account: (int(minimum[account]), total[account]) for account in audits}


def _money(note: BudgetNote, minutes: int) -> str:
    return f"{decimal_text(minutes * note.price / 60)} {note.currency}"
