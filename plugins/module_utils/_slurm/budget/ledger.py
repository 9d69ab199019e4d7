"""Between money and Slurm's minutes, in exact arithmetic."""

import math
from fractions import Fraction
from typing import Any, Dict, Optional

from .cluster import Cluster
from .record import Record, decimal_text, find_record


def stored_record(cluster: Cluster, account: str) -> Optional[Record]:
    known = cluster.database.accounts.get(account)
    return find_record(known.records, cluster.database.cluster, account) if known else None


def after_resets(record: Record, used: int, last_reset: Optional[int], now: int) -> Record:
    """A reset, by the calendar or by hand, also ends what was carried over from earlier prices."""
    if last_reset is not None and last_reset > record.since:
        return record._replace(since=last_reset, minutes=0, spent=Fraction(0))
    if used < record.minutes:
        return record._replace(since=now, minutes=0, spent=Fraction(0))
    return record


def value(record: Record, minutes: int) -> Fraction:
    """The money spent when Slurm's counter stands at `minutes`."""
    return record.spent + (minutes - record.minutes) * record.price / 60


def limit_for(record: Record) -> int:
    return max(0, record.minutes + math.floor((record.amount * record.padding - record.spent) * 60 / record.price))


def carries_over(record: Record) -> bool:
    """Whether some of the counter's minutes were bought at another price."""
    return value(record, 0) != 0


def balance(account: str, record: Record, limit: int, used: int) -> Dict[str, Any]:
    return {
        "account": account,
        "currency": record.currency,
        "amount": decimal_text(record.amount),
        "padding": decimal_text(record.padding, 12, 0),
        "spendable": decimal_text(value(record, limit) if limit else Fraction(0)),
        "spent": decimal_text(value(record, used)),
        "remaining": decimal_text(max(0, limit - used) * record.price / 60),
        "limit": {"tres": record.tres, "minutes": limit, "used_minutes": used},
    }


def arithmetic(record: Record) -> str:
    amount, padding, price = (decimal_text(number, 12, 0) for number in (record.amount, record.padding, record.price))
    money = f"{amount} {record.currency} x {padding}"
    if carries_over(record):
        money = f"{record.minutes} minutes used + ({money} - {decimal_text(record.spent)} spent on them)"
    return f"{money} / ({price} an hour / 60) = {limit_for(record)} {record.tres} minutes"
