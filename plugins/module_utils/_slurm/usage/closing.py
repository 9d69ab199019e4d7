"""Closes a month, which freezes its bill."""

from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional, Sequence

from ..._errors import ClusterError, InputError, RefusedError
from ..._rates import parse_rates
from ..client import SlurmClient
from .books import Billing, StoreOptions, runaway_text
from .closed import Adjustment, ClosedMonthHead, Month, closed_head, closed_name, saved_prices
from .collector import Query
from .period import parse_period
from .privacy import WAY_OUT
from .query import DEFAULT_LOW_GPU_UTILIZATION, zone_mismatch, zone_name
from .store import Store, open_store
from .zone import Zone, time_zone

_BUDGET_KEYS = ("account", "currency", "amount", "remaining")


class CloseRequest(NamedTuple):
    period: str
    store: str
    rates: object
    timezone: Optional[str]


Budgets = Callable[[], Sequence[Mapping[str, Any]]]


def close_month(
    request: CloseRequest, slurm: SlurmClient, budgets: Budgets, now: int, check_mode: bool
) -> Dict[str, Any]:
    """Close the month. A month that is already closed is not changed."""
    if not request.store:
        raise InputError("A closed month is kept in the usage store. Set slurm_usage_store to a folder on this host.")
    rates = parse_rates(request.rates) if request.rates else None
    with open_store(request.store, not check_mode, slurm.runner.timeout) as store:
        if check_mode:
            store.check_write_access()
        mismatch = zone_mismatch(store, request.timezone, now)
        if mismatch:
            raise InputError(mismatch)
        with time_zone(zone_name(store, request.timezone)) as zone:
            month = _month(request.period, zone, now)
            query = Query([], rates, (), DEFAULT_LOW_GPU_UTILIZATION, 1, zone)
            books = Billing(slurm, query, now, StoreOptions(store, now, reread=False))
            changed = month not in books.closed
            if changed:
                _freeze(month, books, query, store, budgets)
            head = closed_head(store, month)
            bill = {"currency": head.currency, "charge": head.charge, "adjustment": head.adjustment}
            return {"changed": changed, "month": str(month), "timezone": zone.name, **bill, "notes": head.notes}


def _month(text: str, zone: Zone, now: int) -> Month:
    try:
        since, until = parse_period(text, None, zone, now)
    except InputError:
        since = until = None
    month = Month.of(zone.date(since or 0))
    if until is None or (since, until) != (zone.midnight(month.first()), zone.midnight(month.plus(1).first())):
        raise InputError(f'The period to close is "{text[:80]}". Give one month, such as 2025-03 or last-month.')
    if until > now:
        raise RefusedError(f"{month} has not ended in {zone.name}. Close it after {zone.text(until)}.")
    return month


def _freeze(month: Month, books: Billing, query: Query, store: Store, budgets: Budgets) -> None:
    if query.rates is None or books.history is None:
        raise InputError(f"{month} cannot be closed without prices. Set slurm_rates.")
    if not books.live.sees_queue:
        cause = WAY_OUT if books.live.settings else "Start slurmctld."
        raise RefusedError(f"{month} is not closed, because runaway jobs cannot be detected without the queue. {cause}")
    _check_saved(month, store)
    period = books.bounds(month)
    books.history.reread(month)
    counted = books.count(period)
    if counted.runaways:
        raise RefusedError(f"{month} is not closed, because it has runaway jobs: {runaway_text(counted.runaways)}")
    if not counted.tree.parents:
        raise ClusterError(
            f"{month} is not closed, because the account tree cannot be read. {' '.join(counted.admin_notes)}"
        )
    figures = counted.figures
    notes = list(counted.notes)
    if any(row["resource"] in ("cpu", "gpu") for row in figures["unpriced"]):
        notes.append("Some usage of this month had no price when it was closed, and is not charged.")
    left = [
        {**{key: one[key] for key in _BUDGET_KEYS}, "problems": one["problems"] + one.get("notes", [])}
        for one in budgets()
    ]
    statements = {**books.statements(period, counted), "closed": True, "budgets": left}
    head = ClosedMonthHead(
        currency=figures["currency"],
        charge=figures["totals"]["charge"],
        adjustment=figures["totals"]["adjustment"],
        prices=saved_prices(query.rates, month),
        adjustments=[Adjustment(**{**one, "account": one["account"] or ""}) for one in figures["adjustments"]],
        notes=notes,
        gpus_tracked=figures["gpus_tracked"],
        unmatched_prices=figures["unmatched_prices"],
    )
    # This call stores the utilization, so that a closed month can be reported without Slurm.
    books.utilization(period)
    books.history.freeze_days(month)
    # This file marks the month as closed, so it is written last. The store stops writing after any failed write.
    store.put(closed_name(month), head._asdict(), {"tree": counted.tree.parents, "statements": statements})
    _check_saved(month, store)


def _check_saved(month: Month, store: Store) -> None:
    if store.unsaved:
        raise ClusterError(f"{month} is not closed. {store.unsaved}")
