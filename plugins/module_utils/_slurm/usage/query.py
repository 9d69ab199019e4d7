"""Builds the result of slurm_usage_info from its options."""

import datetime
import time
from typing import Any, Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, InputError
from ..._module import command_options, runner_from
from ..._rates import parse_rates
from ..client import SlurmClient
from .adjustments import add_adjustments, parse_adjustments
from .books import MAX_RUNAWAY_IDS, SETTLING_SECONDS, Billing, BillTerms, PeriodUsage, StoreUnusableError
from .closed import lists_between
from .collector import Query
from .collectors.groups import GROUPS
from .departments import add_departments, parse_cost_centres
from .export import read_export
from .history import StoreOptions
from .job_ids import parse_job_ids
from .period import Period, parse_period, period_before
from .price_check import price_note, unmatched_prices
from .reconciliation import Reconciliation
from .records import JobRun
from .sacct import NoAccountingError
from .statements import statements, with_jobs
from .store import Store, open_store
from .summary import Summary
from .tree import Tree
from .utilization import unknown
from .zone import Zone, is_host_abbreviation, parse_day, time_zone

DEFAULT_LOW_GPU_UTILIZATION = 10
_WITHOUT_STORE = (
    "The usage store is not used, so closed months are recalculated, and their adjustments and purged jobs are missing."
)
_NOT_ALL_JOBS = "Utilization is available only for an entire live cluster, not with src or job_ids."
_COLUMN_OF_GROUP = {"account": "Account", "user": "User", "partition": "Partition", "qos": "QOS", "day": "Start"}
USAGE_SPEC = {
    **command_options(timeout=1800),
    "since": {"type": "str"},
    "until": {"type": "str"},
    "timezone": {"type": "str"},
    "group_by": {"type": "list", "elements": "str", "choices": list(GROUPS)},
    "rates": {"type": "dict"},
    "accounts": {"type": "list", "elements": "str"},
    "statements": {"type": "bool", "default": False},
    "statement_jobs": {"type": "bool", "default": False},
    "adjustments": {"type": "list", "elements": "raw"},
    "cost_centres": {"type": "dict"},
    "store": {"type": "path"},
    "accept_corrections": {"type": "list", "elements": "str"},
    "reread": {"type": "bool", "default": False},
    "job_ids": {"type": "list", "elements": "str"},
    "src": {"type": "path"},
    "low_gpu_utilization": {"type": "int", "default": DEFAULT_LOW_GPU_UTILIZATION},
    "steps": {"type": "bool"},
    "previous": {"type": "bool", "default": False},
    "max_rows": {"type": "int", "default": 500},
}


class UsageOptions(NamedTuple):
    since: Optional[str]
    until: Optional[str]
    timezone: Optional[str]
    group_by: Optional[List[str]]
    rates: object
    job_ids: Optional[List[str]]
    src: Optional[str]
    low_gpu_utilization: int
    max_rows: int
    store: Optional[str] = None
    reread: bool = False
    accounts: Optional[List[str]] = None
    statements: bool = False
    previous: bool = False
    steps: Optional[bool] = None
    statement_jobs: bool = False
    adjustments: Optional[List[object]] = None
    cost_centres: Optional[Mapping[object, object]] = None
    accept_corrections: Optional[List[str]] = None


def usage_result(params: Mapping[str, Any], check_mode: bool) -> Dict[str, Any]:
    options = UsageOptions._make(params[name] for name in UsageOptions._fields)
    usage, notes = query_usage(options, SlurmClient(runner_from(params)), int(time.time()), check_mode)
    return {**usage, "notes": notes}


def query_usage(
    options: UsageOptions, slurm: SlurmClient, now: int, check_mode: bool = False
) -> Tuple[Dict[str, object], List[str]]:
    """Return the figures, and notes on their limitations."""
    if not options.store:
        return _answer(options, slurm, now, None)
    if options.src or options.job_ids:
        raise InputError("store keeps complete days of a live cluster. Do not set store with src or job_ids.")
    with open_store(options.store, not check_mode, slurm.runner.timeout) as store:
        cause = zone_mismatch(store, options.timezone, now)
        options = options if cause else options._replace(timezone=zone_name(store, options.timezone))
        try:
            if not cause:
                accepted = accepted_ids(options.accept_corrections)
                storage = StoreOptions(store, now - SETTLING_SECONDS, options.reread, accepted)
                result, notes = _answer(options, slurm, now, storage)
                if store.unsaved and store.has_unsaved_days():
                    notes.append(f"The totals are correct, but new days were not stored. {store.unsaved}")
                return result, notes
        except StoreUnusableError as error:
            cause = str(error)
    result, notes = _answer(options, slurm, now, None, [_WITHOUT_STORE])
    return result, [f"{note} {cause}" if note == _WITHOUT_STORE else note for note in notes]


def accepted_ids(given: Optional[Sequence[str]]) -> FrozenSet[str]:
    return frozenset(word for entry in given or () for word in entry.replace(",", " ").split())


def zone_name(store: Store, given: Optional[str]) -> Optional[str]:
    info = store.info()
    return given or (info.timezone if info and not is_host_abbreviation(info.timezone) else None)


def zone_mismatch(store: Store, given: Optional[str], now: int) -> str:
    """Return an error message if the store uses another time zone. Aliases such as UTC and Etc/UTC are equal."""
    own = zone_name(store, None)
    if not given or not store.info() or given == own:
        return ""
    midnights, names = [], []
    for name in (own, given):
        with time_zone(name) as zone:
            names.append(zone.name)
            today = datetime.date(*time.gmtime(now)[:3])
            midnights.append([zone.midnight(today - datetime.timedelta(days=back)) for back in range(0, 1500, 5)])
    if midnights[0] == midnights[1]:
        return ""
    return (
        f"The days in {store.path} use the time zone {names[0]}, not {given}. Set timezone to {names[0]}, or omit it."
    )


def _answer(
    options: UsageOptions, slurm: SlurmClient, now: int, storage: Optional[StoreOptions], notes: Sequence[str] = ()
) -> Tuple[Dict[str, object], List[str]]:
    with time_zone(options.timezone) as zone:
        query = _query(options, zone)
        period = _period(options, zone, now)
        heading = {"period": _bounds(period, zone)}
        accounts = [name.strip() for name in options.accounts or () if name.strip()]
        terms = BillTerms(parse_adjustments(options.adjustments, query.rates), parse_cost_centres(options.cost_centres))
        for name in ("statements", "statement_jobs", "previous"):
            if getattr(options, name) and (options.src or options.job_ids):
                raise InputError(f"{name} needs all jobs of a live cluster. Do not set {name} with src or job_ids.")
        if options.src:
            figures, own = _from_export(options.src, options, query, terms, period, accounts)
            return {**heading, "available": True, **figures}, own
        try:
            books = Billing(slurm, query, terms, now, storage)
            counted = books.count(period, accounts, notes)
            more = {"utilization": unknown(_NOT_ALL_JOBS) if options.job_ids else books.utilization(period)}
            if options.statements or options.statement_jobs:
                more["statements"] = statements(books, period, counted)
            if options.statement_jobs:
                more["statements"] = with_jobs(more["statements"], books, period, counted)
            if options.previous:
                asked = parse_period(options.since or "this-month", options.until, zone, now)
                more["previous"] = _previous(books, period_before(asked, zone, now), counted, zone)
        except NoAccountingError as error:
            return {**heading, "available": False}, [str(error)]
        return {**heading, "available": True, **counted.figures, **more}, [*counted.notes, *counted.admin_notes]


def _bounds(period: Period, zone: Zone) -> Dict[str, object]:
    since, until = (None if instant is None else zone.text(instant) for instant in period)
    return {"since": since, "until": until, "timezone": zone.name}


def _previous(books: Billing, period: Period, counted: PeriodUsage, zone: Zone) -> Dict[str, object]:
    """Return the previous period's figures. A failure here does not affect the requested period."""
    heading = {"period": _bounds(period, zone)}
    try:
        if period.since == period.until:
            raise InputError("The previous period is empty.")
        return {**heading, "available": True, **books.comparison(period, counted)}
    except ClusterError as error:
        return {**heading, "available": False, "notes": [str(error)]}


def _from_export(
    path: str, options: UsageOptions, query: Query, terms: BillTerms, period: Period, accounts: List[str]
) -> Tuple[Dict[str, object], List[str]]:
    summary = Summary(query._replace(accounts=frozenset(name.lower() for name in accounts) or None))
    runaways: List[JobRun] = []
    source = read_export(path, period, query.zone, summary.columns(), _required_columns(options, query), runaways)
    summary.add(source.records)
    figures, notes = summary.result(source)
    starts = {one: query.zone.midnight(parse_day(f"{one.month}-01")) for one in terms.adjustments}
    due = (one for one in terms.adjustments if (period.since or 0) <= starts[one] < (period.until or 1 << 62))
    manual = [] if query.job_ids else [one for one in due if summary.query.counts(one.account)]
    add_adjustments(figures, manual, query.rates)
    add_departments(figures, summary.ledger, query.rates, Tree({}), None, terms.cost_centres)
    unmatched = []
    if query.rates and not query.job_ids:
        first = datetime.date.min if period.since is None else query.zone.date(period.since)
        after = datetime.date.max if period.until is None else query.zone.date(period.until)
        unmatched = unmatched_prices(lists_between(query.rates, first, after), summary.ledger, None)
    unmatched = [one for one in unmatched if not accounts or one["kind"] != "account"]
    notes += map(price_note, unmatched)
    if query.rates and query.rates.has_factors("accounts"):
        notes.append("An export has no account tree, so an account's factor does not apply to its sub-accounts.")
    if accounts:
        notes.append("An export has no account tree, so the sub-accounts of the given accounts are not counted.")
    branch = summary.query.accounts and sorted(summary.query.accounts)
    lacking = {
        "closed_months": [],
        "closings": [],
        "runaway_jobs": {"count": len(runaways) or None, "ids": [run.id for run in runaways[:MAX_RUNAWAY_IDS]]},
        "utilization": unknown(_NOT_ALL_JOBS),
        "reconciliation": Reconciliation(failure="An export cannot be compared with Slurm's sums.").as_dict(0),
    }
    return {**figures, **lacking, "branch": branch, "current_branch": branch, "unmatched_prices": unmatched}, notes


def _query(options: UsageOptions, zone: Zone) -> Query:
    if options.max_rows < 0:
        raise InputError(f"max_rows is {options.max_rows}. Give a number of rows, or 0 for all.")
    if not 0 <= options.low_gpu_utilization <= 100:
        raise InputError(f"low_gpu_utilization is {options.low_gpu_utilization}. Give a percentage, 0 to 100.")
    return Query(
        ["account"] if options.group_by is None else list(dict.fromkeys(options.group_by)),
        parse_rates(options.rates) if options.rates else None,
        () if options.job_ids is None else parse_job_ids(options.job_ids),
        options.low_gpu_utilization,
        options.max_rows,
        zone,
        steps=bool(options.low_gpu_utilization) if options.steps is None else options.steps,
    )


def _period(options: UsageOptions, zone: Zone, now: int) -> Period:
    since, until = options.since, options.until
    if options.src or (options.job_ids and not since and not until):
        return parse_period(since, until, zone, now)
    if until and not since:
        raise InputError("until is given without since. Give both, or since alone.")
    period = parse_period(since or "this-month", until, zone, now)
    if period.since is not None and period.since > now:
        raise InputError(f"since is {zone.text(period.since)}, which is in the future. Check it and timezone.")
    return Period(period.since, min(period.until or now, now))


def _required_columns(options: UsageOptions, query: Query) -> Dict[str, str]:
    required = {_COLUMN_OF_GROUP[name]: "group_by" for name in options.group_by or () if name != "gpu_type"}
    if query.rates and any(prices.partitions for prices in query.rates.history):
        required["Partition"] = "the partitions in rates"
    if query.rates and query.rates.change_dates():
        required["Start"] = "the changes in rates"
    for kind, column in (("qos", "QOS"), ("accounts", "Account"), ("free_states", "State")):
        if query.rates and query.rates.has_factors(kind):
            required[column] = f"{kind} in rates"
    if options.accounts:
        required["Account"] = "accounts"
    return required
