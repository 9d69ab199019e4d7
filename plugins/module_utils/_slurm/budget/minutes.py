"""Convert between money and Slurm's TRES-minutes, in exact arithmetic."""

import time
from fractions import Fraction
from typing import Dict, Optional

from ..._decimal_text import decimal_text
from ..accounts.budget_note import BudgetNote
from .cluster import Audit, BudgetCluster


def after_resets(note: BudgetNote, used: int, last_reset: Optional[int], now: int) -> BudgetNote:
    """Restart the note from zero if usage was reset. This also drops what was carried over from earlier prices."""
    if last_reset is not None and last_reset > note.since:
        return note.restarted_at(last_reset)
    if used < note.minutes:
        return note.restarted_at(now)
    return note


def audit_of(cluster: BudgetCluster, account: str, stored: BudgetNote) -> Audit:
    """Return the account's audit. If it has none, trust Slurm's counter."""
    used = cluster.counter(account, stored)
    if stored.qos and account not in cluster.audits:
        return Audit(stored, max(used, stored.minutes))
    return cluster.audits.get(account) or Audit(after_resets(stored, used, cluster.last_reset, cluster.now), used)


def money_spent(note: BudgetNote, minutes: int) -> Fraction:
    """Return the money spent when Slurm's counter reads `minutes`."""
    return note.spent + (minutes - note.minutes) * note.price / 60


def carries_over(note: BudgetNote) -> bool:
    """Return whether some minutes in the counter had another price, or do not belong to this budget."""
    return money_spent(note, 0) != 0


def balance(account: str, note: BudgetNote, limit: int, used: int) -> Dict[str, object]:
    return {
        "account": account,
        "currency": note.currency,
        "amount": decimal_text(note.amount),
        "padding": decimal_text(note.padding, 12, 0),
        "spendable": decimal_text(money_spent(note, limit) if limit else Fraction(0)),
        "spent": decimal_text(money_spent(note, used)),
        "remaining": decimal_text(max(0, limit - used) * note.price / 60),
        "limit": {"tres": note.tres, "minutes": limit, "used_minutes": used},
        "from": day(note.start) if note.start else None,
        "until": day(note.end - 1) if note.end else None,
        "qos": note.qos or None,
        "active": not note.state,
    }


def arithmetic(note: BudgetNote) -> str:
    if note.state:
        return "The grant is outside its dates, so its limit is 0 minutes."
    amount, padding, price = (decimal_text(number, 12, 0) for number in (note.amount, note.padding, note.price))
    money = f"{amount} {note.currency} x {padding}"
    if carries_over(note):
        money = f"{note.minutes} minutes used + ({money} - {decimal_text(note.spent)} spent on them)"
    return f"{money} / ({price} an hour / 60) = {note.limit} {note.tres} minutes"


def day(moment: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def stale_jobs(note: BudgetNote) -> str:
    return (
        f"Slurm counts the jobs that were running on {day(note.stale)}, when the weights changed, at the old prices. "
        "Set the budget again once they have ended, which charges the difference."
    )
