"""Closes a month, which freezes its bill."""

import getpass
import os
from typing import Any, Callable, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, InputError, RefusedError
from ..._rates import parse_rates
from ..client import SlurmClient
from ..viewer import WAY_OUT
from .adjustments import Adjustment, parse_adjustments
from .books import BACKLOG, Billing, BillTerms, PeriodUsage, runaway_text
from .closed import ClosedMonthHead, Month, closed_head, closed_name, saved_prices
from .collector import Query
from .departments import parse_cost_centres
from .history import StoreOptions
from .live import JOBS_NOT_RECORDED
from .period import parse_period
from .query import DEFAULT_LOW_GPU_UTILIZATION, accepted_ids, zone_mismatch, zone_name
from .reconciliation import Reconciliation, difference_text, statement_note
from .statements import statements
from .store import Store, open_store
from .zone import Zone, time_zone

UNEXPLAINED = "unexplained"
_BUDGET_KEYS = ("account", "currency", "amount", "remaining")
_OVERRIDDEN = "The administrators closed this month although {}. The amounts may be wrong."


class CloseRequest(NamedTuple):
    """The options of the module slurm_bill."""

    period: str
    store: str
    rates: object
    timezone: Optional[str]
    adjustments: Optional[Sequence[object]] = None
    cost_centres: Optional[Mapping[object, object]] = None
    accept_corrections: Optional[Sequence[str]] = None
    allow: Optional[Sequence[str]] = None
    closed_by: Optional[str] = None


Budgets = Callable[[], Sequence[Mapping[str, Any]]]


def close_month(
    request: CloseRequest, slurm: SlurmClient, budgets: Budgets, now: int, check_mode: bool
) -> Dict[str, Any]:
    """Close the month. A month that is already closed is not changed."""
    if not request.store:
        raise InputError("A closed month is kept in the usage store. Set slurm_usage_store to a folder on this host.")
    rates = parse_rates(request.rates) if request.rates else None
    terms = BillTerms(parse_adjustments(request.adjustments, rates), parse_cost_centres(request.cost_centres))
    with open_store(request.store, not check_mode, slurm.runner.timeout) as store:
        if check_mode:
            store.check_write_access()
        mismatch = zone_mismatch(store, request.timezone, now)
        if mismatch:
            raise InputError(mismatch)
        with time_zone(zone_name(store, request.timezone)) as zone:
            month = _month(request.period, zone, now)
            query = Query([], rates, (), DEFAULT_LOW_GPU_UTILIZATION, 1, zone)
            storage = StoreOptions(store, now, accepted=accepted_ids(request.accept_corrections))
            books = Billing(slurm, query, terms, now, storage)
            changed = month not in books.closed
            if changed:
                if rates is None:
                    raise InputError(f"{month} cannot be closed without prices. Set slurm_rates.")
                counted = _count(month, books, store, UNEXPLAINED in (request.allow or ()))
                closer = request.closed_by or os.environ.get("SUDO_USER") or getpass.getuser()
                _freeze(month, books, counted, store, budgets(), (closer, zone.text(now)))
            head = closed_head(store, month)
            return {
                "changed": changed,
                "month": str(month),
                "timezone": zone.name,
                **{key: getattr(head, key) for key in ("currency", "charge", "adjustment", "closed_by", "closed_at")},
                "reconciliation": Reconciliation(head.reconciliation).as_dict(0),
                "notes": [*head.notes, *head.admin_notes],
            }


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


def _count(month: Month, books: Billing, store: Store, overrides: bool) -> PeriodUsage:
    """Count the month, and refuse if its bill may be wrong."""
    if not books.live.sees_queue:
        cause = WAY_OUT if books.live.settings else "Start slurmctld."
        raise RefusedError(f"{month} is not closed, because runaway jobs cannot be detected without the queue. {cause}")
    _check_saved(month, store)
    if books.history:
        books.history.begin_closing(month)
    counted = books.count(books.bounds(month))
    if counted.runaways:
        raise RefusedError(f"{month} is not closed, because it has runaway jobs: {runaway_text(counted.runaways)}")
    if not counted.tree.parents:
        raise ClusterError(
            f"{month} is not closed, because the account tree cannot be read. {' '.join(counted.admin_notes)}"
        )
    doubts = list(_doubts(counted))
    if doubts and not overrides:
        raise RefusedError(
            f"{month} is not closed, because {doubts[0][0]}. {' '.join(cause for _, cause in doubts)} To close it "
            f"anyway, add {UNEXPLAINED} to allow (close_allow). Its statements will then say that they may be wrong."
        )
    notes = [note for note in counted.notes if note != statement_note(counted.reconciliation)]
    admin_notes = [*counted.admin_notes, *(cause for _, cause in doubts if cause not in counted.notes)]
    if any(row["resource"] in ("cpu", "gpu") for row in counted.figures["unpriced"]):
        admin_notes.append("Some usage of this month had no price when it was closed, and is not charged.")
    notes += [_OVERRIDDEN.format(doubt) for doubt, _ in doubts]
    return counted._replace(notes=notes, admin_notes=list(dict.fromkeys(admin_notes)))


def _doubts(counted: PeriodUsage) -> Iterator[Tuple[str, str]]:
    """Yield each doubt in words for a statement, with the cause for the administrator."""
    found = counted.reconciliation
    if found.failure:
        yield "its usage could not be compared with Slurm's own sums", found.failure
    if found.unexplained():
        yield "its usage has an unexplained difference from Slurm's own sums", difference_text(found.unexplained())
    for note in (note for note in (JOBS_NOT_RECORDED, BACKLOG) if note in counted.notes):
        yield "Slurm's database may lack some of its jobs", note


def _freeze(
    month: Month,
    books: Billing,
    counted: PeriodUsage,
    store: Store,
    budgets: Sequence[Mapping[str, Any]],
    closer: Tuple[str, str],
) -> None:
    period, figures, rates = books.bounds(month), counted.figures, counted.summary.query.rates
    left: List[Dict[str, object]] = [
        {**{key: one.get(key) for key in _BUDGET_KEYS}, "problems": one["problems"] + one.get("notes", [])}
        for one in budgets
    ]
    closing = {"closed": True, "closed_by": closer[0], "closed_at": closer[1], "budgets": left}
    head = ClosedMonthHead(
        currency=figures["currency"],
        charge=figures["totals"]["charge"],
        adjustment=figures["totals"]["adjustment"],
        prices=saved_prices(rates, month) if rates else [],
        adjustments=[Adjustment(**{**one, "account": one["account"] or ""}) for one in figures["adjustments"]],
        notes=counted.notes,
        gpus_tracked=figures["gpus_tracked"],
        unmatched_prices=figures["unmatched_prices"],
        admin_notes=counted.admin_notes,
        reconciliation=counted.reconciliation.days,
        reductions=[one.id for one in books.history.reductions()] if books.history else [],
        closed_by=closer[0],
        closed_at=closer[1],
    )
    data = {**statements(books, period, counted), **closing}
    # An account that was deleted after the previous month is in the statements, so the tree needs it too.
    tree = books.trees.with_deleted(counted.tree, (row["account"] for row in data["accounts"]))
    # This call stores the utilization, so that a closed month can be reported without Slurm.
    books.utilization(period)
    if books.history:
        books.history.freeze_days(month)
    # This file marks the month as closed, so it is written last. The store stops writing after any failed write.
    body = {"tree": tree.parents, "cost_centres": counted.cost_centres, "statements": data}
    store.put(closed_name(month), head._asdict(), body)
    _check_saved(month, store)


def _check_saved(month: Month, store: Store) -> None:
    if store.unsaved:
        raise ClusterError(f"{month} is not closed. {store.unsaved}")
