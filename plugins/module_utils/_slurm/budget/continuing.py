"""Carry a budget's spending over into its new note after a price change, an account move or a wiped counter."""

from fractions import Fraction
from typing import Optional

from ..accounts.budget_note import BudgetNote
from . import minutes
from .cluster import BudgetCluster
from .repricing import Repricing


def continued(
    cluster: BudgetCluster, account: str, before: BudgetNote, fresh: BudgetNote, repricing: Optional[Repricing]
) -> BudgetNote:
    """Merge the stored note into `fresh`, the note of a new budget. The new price applies only to later minutes."""
    audit = minutes.audit_of(cluster, account, before)
    if before.currency.lower() == fresh.currency.lower():
        fresh = fresh._replace(currency=before.currency)
    same_price = (before.tres, before.price) == (fresh.tres, fresh.price)
    has_same_weights = set(before.weights) <= set(fresh.weights) or fresh.priced > before.priced
    has_spent = bool(minutes.money_spent(audit.note, audit.minutes))
    is_edited = has_spent and not (same_price and has_same_weights) and fresh.priced <= before.priced
    fresh = fresh._replace(edited=cluster.now if is_edited else audit.note.edited)
    if repricing and repricing.stale_jobs and before.stale and same_price and fresh.priced <= before.priced:
        # Wait until all stale jobs have ended. Charging them one by one would make every run report a change.
        repricing = None
    if repricing:
        fresh = fresh._replace(stale=cluster.now if repricing.stale_jobs else 0)
    elif fresh.priced:
        fresh = fresh._replace(stale=before.stale)
    # A price change that is removed from the rates and added again must not be charged twice.
    fresh = fresh._replace(priced=max(fresh.priced, before.priced))
    is_as_counted = audit.minutes == cluster.counter(account, before) and not audit.before_move
    # Jobs are audited at today's prices from the note's time on, so the note must not be older than the weights.
    has_new_weights = bool(fresh.weights) and not (before.weights and has_same_weights)
    is_same = same_price and not has_new_weights and before.period in ("", fresh.period)
    if (
        not (is_same and is_as_counted)
        or (repricing and repricing.money)
        or (before.qos and before.under != fresh.under)
    ):
        spent = minutes.money_spent(audit.note, audit.minutes) + (repricing.money if repricing else 0)
        return fresh._replace(spent=max(Fraction(0), spent))
    # A removed account's usage stays in the counter, so the audit must keep counting that account's jobs.
    if fresh.under == tuple(name for name in before.under or () if name in cluster.database.parents):
        fresh = fresh._replace(under=before.under or ())
    # If all minutes have the same price, the old note is still correct after a reset.
    kept = audit.note if minutes.carries_over(before) else before
    return fresh._replace(since=kept.since, minutes=kept.minutes, spent=kept.spent)


def at_reset(cluster: BudgetCluster, note: BudgetNote) -> BudgetNote:
    """Start the note from zero just after a reset is due, when Slurm's counters may still hold the last period."""
    last_reset = cluster.last_reset_of(note)
    if last_reset is not None and last_reset <= note.since <= cluster.now < last_reset + cluster.config.lag:
        return note.restarted_at(last_reset)
    return note
