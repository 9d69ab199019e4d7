"""Checking each budget's counter against the account tree and slurmdbd's records.

Reading every job is dear, so the hourly sums are asked first, and jobs only for a counter that is below them.
"""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Dict, Mapping, Tuple

from ..._decimal_text import decimal_text
from ..._errors import CommandError
from ..accounts.budget_note import BudgetNote
from ..accounts.transactions import creations
from ..client import SlurmClient
from .cluster import Audit, Cluster, read_counters
from .config import DECAYS
from .moves import Branch, branch_of, owners_of
from .records import read_jobs, read_sums

# The hourly sums are up to two hours behind, which is too much for a budget this young. Its jobs are few.
_YOUNG = 86400
# The controller and the database count each job apart, and a suspension or a restart costs the former some seconds.
_TOLERANCE = Fraction(101, 100)


def audited(slurm: SlurmClient, cluster: Cluster, notes: Mapping[str, BudgetNote]) -> Cluster:
    """Where usage decays, or is reset in another way than when the note was written, a lower counter is no fault."""
    period = cluster.config.period
    notes = {
        account: note
        for account, note in notes.items()
        if account in cluster.counters and period != DECAYS and note.period in ("", period)
    }
    starts = [note.since for note in notes.values() if note.under is not None]
    created = creations(slurm, cluster.database.cluster, min(starts)) if starts else {}
    branches = {account: branch_of(cluster, account, note, created) for account, note in notes.items()}
    moved = sorted({name for branch in branches.values() for name in branch.moved} - cluster.counters.keys())
    if moved:
        cluster = cluster._replace(counters={**read_counters(slurm, moved), **cluster.counters})
    audits = {account: _with_moves(cluster, account, note, branches[account]) for account, note in notes.items()}
    audits.update(_wiped(slurm, cluster, audits, branches))
    return cluster._replace(audits=audits)


def _with_moves(cluster: Cluster, account: str, note: BudgetNote, branch: Branch) -> Audit:
    last_reset = cluster.resets[0]
    if last_reset is not None and last_reset > note.since:
        note = note._replace(since=last_reset, minutes=0, spent=Fraction(0))
    shifts = {name: sign * cluster.used(name, note.tres) for name, sign in branch.moved.items()}
    causes = tuple(
        f'The account "{name}" was moved {"away from" if shift > 0 else "under"} it, with '
        f"{_money(note, abs(shift))} of usage."
        for name, shift in shifts.items()
        if shift
    )
    minutes = max(0, cluster.used(account, note.tres) + sum(shifts.values()))
    return Audit(note, minutes, frozenset(branch.accounts if shifts else ()), causes)


def _wiped(
    slurm: SlurmClient, cluster: Cluster, audits: Mapping[str, Audit], branches: Mapping[str, Branch]
) -> Dict[str, Audit]:
    """The audits whose counter may be below what was used."""
    suspects = dict(audits)
    failure = ""
    try:
        summed = _summed(slurm, cluster, audits, branches)
        suspects = {
            account: audit
            for account, audit in audits.items()
            if account not in summed or _is_short(audit, summed[account] // 60, branches[account])
        }
        recorded = _recorded(slurm, cluster, suspects, branches) if suspects else {}
    except CommandError as error:
        summed, recorded, failure = {}, {}, str(error)
    found = {}
    for account, audit in suspects.items():
        least, whole = recorded.get(account, (0, 0))
        start = f'The budget of account "{account}"'
        if _is_short(audit, least // 60, branches[account]):
            minutes = audit.note.minutes + least // 60
            cause = (
                f"Slurm's counter lacks {_money(audit.note, minutes - audit.minutes)} that its jobs spent: RawUsage "
                "was set to 0 on it or below it, or slurmctld lost its state."
            )
            audit = audit._replace(minutes=minutes, causes=(*audit.causes, cause))
        if failure:
            audit = audit._replace(warnings=(f"{start} could not be checked against the jobs' records. {failure}",))
        elif (
            _is_short(audit, summed.get(account, 0) // 60, branches[account])
            and summed.get(account, 0) > whole * _TOLERANCE
        ):
            warning = (
                f"{start} may have spent up to {_money(audit.note, (summed[account] - whole) // 60)} more, which "
                "sreport has and no job's record: idle time of a reservation, or jobs that are purged or hidden from "
                "this user after RawUsage was set to 0."
            )
            audit = audit._replace(warnings=(warning,))
        found[account] = audit
    return found


def _is_short(audit: Audit, minutes: int, branch: Branch) -> bool:
    """Whether the counter has grown by less than this. Each counter that goes into it is rounded down."""
    return (audit.minutes + len(branch.moved) - audit.note.minutes) * _TOLERANCE < minutes


def _summed(
    slurm: SlurmClient, cluster: Cluster, audits: Mapping[str, Audit], branches: Mapping[str, Branch]
) -> Dict[str, int]:
    """The seconds since the hour in which each older note was written."""
    old = {account: audit.note for account, audit in audits.items() if audit.note.since < cluster.now - _YOUNG}
    hours = sorted({note.since // 3600 for note in old.values()})
    with ThreadPoolExecutor(4) as pool:
        sums = dict(zip(hours, pool.map(lambda hour: read_sums(slurm, cluster, hour * 3600), hours)))
    return {
        account: sum(
            sign * sums[note.since // 3600].get((name, note.tres), 0)
            for name, sign in {account: 1, **branches[account].moved}.items()
        )
        for account, note in old.items()
    }


def _recorded(
    slurm: SlurmClient, cluster: Cluster, audits: Mapping[str, Audit], branches: Mapping[str, Branch]
) -> Dict[str, Tuple[int, int]]:
    """In seconds of each budget's TRES: the least that its counter must have gained, and what the sums should have."""
    owners = owners_of({account: branches[account].accounts for account in audits})
    last_reset = cluster.resets[0]
    least = dict.fromkeys(audits, Fraction(0))
    whole = dict.fromkeys(audits, 0)
    first = min(audit.note.since for audit in audits.values())
    for job in read_jobs(slurm, cluster, owners, first - first % 3600):
        for account in owners.get(job.account, ()):
            note = audits[account].note
            count = job.tres.get(note.tres, 0)
            whole[account] += count * job.seconds(note.since - note.since % 3600, cluster.now)
            since = max(note.since, last_reset + cluster.config.lag if last_reset else 0)
            if not job.is_runaway:
                least[account] += (
                    count * job.seconds(since, cluster.now - cluster.config.lag * job.is_running) * job.factor
                )
    return {account: (int(least[account]), whole[account]) for account in audits}


def _money(note: BudgetNote, minutes: int) -> str:
    return f"{decimal_text(minutes * note.price / 60)} {note.currency}"
