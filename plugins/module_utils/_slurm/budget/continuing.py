"""The note that carries a budget's spending on, across new prices, moved accounts and a wiped counter."""

from fractions import Fraction
from typing import Optional

from ..accounts.budget_note import BudgetNote
from . import minutes
from .cluster import Cluster
from .repricing import Repricing


def continued(
    cluster: Cluster, account: str, before: BudgetNote, fresh: BudgetNote, repricing: Optional[Repricing]
) -> BudgetNote:
    """`fresh` is the note of a new budget. What is spent keeps its value: only later minutes have the new price."""
    audit = minutes.audit_of(cluster, account, before)
    if before.currency.lower() == fresh.currency.lower():
        fresh = fresh._replace(currency=before.currency)
    same_price = (before.tres, before.price) == (fresh.tres, fresh.price)
    if repricing and repricing.stale_jobs and before.stale and same_price and fresh.priced <= before.priced:
        # To settle a part at each run would make each a change.
        repricing = None
    if repricing:
        fresh = fresh._replace(stale=cluster.now if repricing.stale_jobs else 0)
    elif fresh.priced:
        fresh = fresh._replace(stale=before.stale)
    # A change that is taken out of the rates and put back is not charged twice.
    fresh = fresh._replace(priced=max(fresh.priced, before.priced))
    is_as_counted = audit.minutes == cluster.used(account, before.tres) and not audit.before_move
    if not (same_price and is_as_counted and before.period in ("", fresh.period)) or (repricing and repricing.money):
        spent = minutes.money_spent(audit.note, audit.minutes) + (repricing.money if repricing else 0)
        return fresh._replace(spent=max(Fraction(0), spent))
    # What a removed account spent stays in the counter, so its jobs go on counting in the check of that.
    if fresh.under == tuple(name for name in before.under or () if name in cluster.database.parents):
        fresh = fresh._replace(under=before.under or ())
    # Where all minutes have one price, a reset leaves the note true.
    kept = audit.note if minutes.carries_over(before) else before
    return fresh._replace(since=kept.since, minutes=kept.minutes, spent=kept.spent)


def at_reset(cluster: Cluster, note: BudgetNote) -> BudgetNote:
    """Slurm resets its counters some minutes after midnight, so until then they may still hold the last period."""
    last_reset = cluster.resets[0]
    if last_reset is not None and last_reset <= note.since <= cluster.now < last_reset + cluster.config.lag:
        return note._replace(since=last_reset, minutes=0, spent=Fraction(0))
    return note
