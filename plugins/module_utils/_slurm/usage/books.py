"""Calculates a live cluster's usage and bill for a period, with or without a store."""

import contextlib
import datetime
from decimal import Decimal
from typing import Any, Dict, FrozenSet, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import CommandError, InputError
from ..._rates import Rates
from ..._wording import short_list
from ..client import SlurmClient
from ..viewer import WAY_OUT
from . import day_sums
from .adjustments import Adjustment, add_adjustments, check_accounts, not_billed
from .closed import Month, lists_between, rates_of
from .collector import Query
from .departments import add_departments
from .history import History, StoreOptions
from .live import Live
from .period import ONE_DAY, Period, complete_days
from .price_check import names_in_cluster, price_note, unmatched_prices
from .reconciliation import Reconciler, Reconciliation, difference_text, statement_note
from .records import JobRun, Record, Source
from .store import StoreInfo
from .summary import Summary
from .tree import Tree
from .trees import Trees
from .utilization import Utilization
from .zone import UNNAMED

# This long after midnight, slurmdbd has rolled up the day's last hour.
SETTLING_SECONDS = 3600
BACKLOG = "The controller has not yet sent all job records to slurmdbd, so recent jobs may be missing."
_MAX_NAMES_IN_NOTE = 5
MAX_RUNAWAY_IDS = 100


class BillTerms(NamedTuple):
    """What the inventory adds to a bill, besides the prices."""

    adjustments: Sequence[Adjustment]
    cost_centres: Mapping[str, str]


class PeriodUsage(NamedTuple):
    figures: Dict[str, Any]
    notes: List[str]  # safe to show in any account's statement
    admin_notes: List[str]  # these may name accounts, jobs or commands, so statements leave them out
    runaways: List[JobRun]
    summary: Summary
    tree: Tree
    cost_centres: Mapping[str, str]
    reconciliation: Reconciliation


class StoreUnusableError(InputError):
    """The period can be counted, but only without the store."""


class Billing:
    def __init__(
        self, slurm: SlurmClient, query: Query, terms: BillTerms, now: int, storage: Optional[StoreOptions] = None
    ) -> None:
        self._slurm, self._query, self._terms, self._zone, self._now = slurm, query, terms, query.zone, now
        self.store = storage.store if storage else None
        self._live: Optional[Live] = None
        self.history = storage and History(storage, self._connect, query, now)
        self.closed = self.history.closed if self.history else {}
        self.trees = Trees(slurm, self.cluster, self.store, list(self.closed))
        self._utilization = Utilization(slurm, self._zone, self.store, bool(storage and storage.reread))
        if self.store and self.store.info():
            self._check_owner()

    @property
    def live(self) -> Live:
        """Connect to slurmdbd on first use. A report of closed months never needs the connection."""
        if self._live is None:
            self._live = Live(self._slurm, [*Summary(self._query).columns(), *day_sums.COLUMNS])
        return self._live

    def bounds(self, month: Month) -> Period:
        return Period(self._zone.midnight(month.first()), self._zone.midnight(month.plus(1).first()))

    def months(self, period: Period) -> List[Month]:
        if period.since is None or period.until is None:
            return []
        months, last = [Month.of(self._zone.date(period.since))], Month.of(self._zone.date(period.until - 1))
        while months[-1] < last:
            months.append(months[-1].plus(1))
        return months

    def cluster(self) -> str:
        """Return the cluster's name, or an empty string if neither the store nor the controller has it."""
        info = self.store and self.store.info()
        return info.cluster if info else self.live.cluster

    def count(self, period: Period, accounts: Sequence[str] = (), notes: Sequence[str] = ()) -> PeriodUsage:
        """`notes` are limitations that the caller knows of."""
        months = self.months(period)
        frozen = {month: self.closed[month] for month in months if month in self.closed}
        is_frozen = bool(months) and len(frozen) == len(months)
        admin_notes: List[str] = []
        tree = self.trees.frozen(months) if is_frozen else self._open_tree(accounts, admin_notes)
        branch = tree.branches(accounts)
        sums = day_sums.DaySums(self._zone)
        summary, purged = self._summary(period, branch, sums)
        rates, adjustments = summary.query.rates, self._adjustments(period, summary)
        own = [*notes, *purged, *(note for head in frozen.values() for note in head.notes)]
        reconciliation = Reconciliation([day for head in frozen.values() for day in head.reconciliation])
        unmatched = [one for head in frozen.values() for one in head.unmatched_prices]
        runaways = []
        if not is_frozen:
            runaways = self._runaways(period, summary)
            unmatched += self._unmatched_prices(period, summary)
            found = self._reconcile(period, sums)
            reconciliation = Reconciliation(sorted([*reconciliation.days, *found.days]), found.failure)
            own = [*self.live.notes, *own, *self._open_notes(found)]
            admin_notes += self._admin_notes(summary, runaways, found)
        tracked = frozen[months[-1]].gpus_tracked if is_frozen else self.live.gpus_tracked
        figures, own = summary.result(Source(iter(()), own, gpus_tracked=tracked))
        add_adjustments(figures, adjustments, rates)
        cost_centres = (is_frozen and self.trees.frozen_cost_centres(months)) or self._terms.cost_centres
        if not is_frozen:
            tree = self._with_deleted(tree, figures, admin_notes)
        add_departments(figures, summary.ledger, rates, tree, branch, cost_centres)
        unmatched = [one for one in unmatched if branch is None or one["kind"] not in ("account", "qos")]
        own += [price_note(one) for one in unmatched if one["kind"] not in ("account", "qos")]
        admin_notes += [price_note(one) for one in unmatched if one["kind"] in ("account", "qos")]
        admin_notes += self._late_adjustments(summary)
        figures.update(
            unmatched_prices=list({price_note(one): one for one in unmatched}.values()),
            branch=branch and sorted(branch),
            current_branch=branch and sorted(self._current_branch(accounts) if is_frozen else branch),
            closed_months=list(map(str, frozen)),
            closings=[{"month": str(month), "by": one.closed_by, "at": one.closed_at} for month, one in frozen.items()],
            runaway_jobs={"count": len(runaways), "ids": [run.id for run in runaways[:MAX_RUNAWAY_IDS]]},
            reconciliation=(reconciliation if branch is None else _NOT_FOR_A_BRANCH).as_dict(self._query.max_rows),
        )
        own, admin_notes = (list(dict.fromkeys(one)) for one in (own, admin_notes))
        return PeriodUsage(figures, own, admin_notes, runaways, summary, tree, cost_centres, reconciliation)

    def utilization(self, period: Period) -> Dict[str, object]:
        """Call this after `count`, which updates the stored days."""
        return self._utilization.figures(period, self.cluster())

    def comparison(self, period: Period, counted: PeriodUsage) -> Dict[str, object]:
        """Return the figures of another period, for the same accounts."""
        summary, notes = self._summary(period, counted.summary.query.accounts)
        figures, _ = summary.result(Source(iter(()), [], gpus_tracked=counted.figures["gpus_tracked"]))
        add_adjustments(figures, self._adjustments(period, summary), summary.query.rates)
        kept = {key: figures[key] for key in ("currency", "totals", "waits", "efficiency")}
        return {"notes": notes, **kept, "utilization": self.utilization(period)}

    def charges(
        self, month: Month, branch: Optional[FrozenSet[str]], currency: Optional[str]
    ) -> Optional[Dict[str, str]]:
        """Return each account's charge, or None if the month is incomplete or uses another currency."""
        rates = rates_of([month], self._query.rates, self.closed)
        if not rates or rates.currency != currency:
            return None
        try:
            summary, purged = self._summary(self.bounds(month), branch)
        except CommandError as error:
            if "MaxQueryTimeRange" not in str(error):
                raise
            return None
        amounts = summary.ledger.amounts(["account"], summary.query.rates)
        charges = {key[0] or "": one.money(2) for key, one in amounts.items()}
        for one in (one for one in self._adjustments(self.bounds(month), summary) if not one.currency):
            charges[one.account] = charges.get(one.account, 0) + Decimal(one.charge)
        return None if purged else {account: f"{charge:f}" for account, charge in charges.items()}

    def records(self, period: Period) -> Tuple[Iterator[Record], List[datetime.date]]:
        """Return the runs behind `count`. Once they are consumed, the list has the days whose runs are not stored."""
        unlisted: List[datetime.date] = []
        if self.history:
            return self.history.records(period, unlisted), unlisted
        return self.live.records(period, (), [change.instant for change in self._query.price_changes()]), unlisted

    def _summary(
        self, period: Period, branch: Optional[FrozenSet[str]], sums: Optional[day_sums.DaySums] = None
    ) -> Tuple[Summary, List[str]]:
        """Return the period's summary, and a note if jobs may have been purged."""
        summary = Summary(self._query._replace(rates=self._rates(self.months(period)), accounts=branch))
        if self.history:
            return summary, self.history.load(summary, period)
        changes = [change.instant for change in summary.query.price_changes()]
        records = self.live.records(period, self._query.job_ids, changes)
        summary.add(sums.counting(records) if sums else records)
        purged = self.live.config.purged_until(self._now)
        if period.since is None or period.since >= purged:
            return summary, []
        return summary, [
            f"Jobs from before {self._zone.date(purged)} may be missing: slurmdbd purges them after "
            f"{self.live.config.get('PurgeJobAfter').rstrip('*')}. Set slurm_usage_store to keep their usage."
        ]

    def _rates(self, months: Sequence[Month]) -> Optional[Rates]:
        given = self._query.rates
        if given and given.has_factors("accounts") and not (months and self.closed.keys() >= set(months)):
            tree = self.trees.complete()
            given = given.inherited(tree.parents, tree.ancestry)
        return rates_of(months, given, self.closed)

    def _adjustments(self, period: Period, summary: Summary) -> List[Adjustment]:
        """An adjustment is dated at the start of its month, so that consecutive periods add up."""
        rates, found = summary.query.rates, []
        for month in self.months(period) if rates and not self._query.job_ids else ():
            if (self.bounds(month).since or 0) < (period.since or 0):
                continue
            if month in self.closed:
                found += self.closed[month].adjustments
                continue
            manual = [one for one in self._terms.adjustments if one.month == str(month)]
            if manual:
                own = (one for one in manual if summary.query.counts(one.account))
                check_accounts(own, summary.query.accounts or self.trees.complete().parents)
            found += [*(self.history.corrections(month, rates.currency) if self.history and rates else ()), *manual]
        return [one for one in found if summary.query.counts(one.account)]

    def _late_adjustments(self, summary: Summary) -> Iterator[str]:
        frozen = {str(month): head.adjustments for month, head in self.closed.items()}
        for one in (one for one in not_billed(self._terms.adjustments, frozen) if summary.query.counts(one.account)):
            yield (
                f'The adjustment of {one.charge} for the account "{one.account}" is in no bill, because {one.month} '
                "was closed without it. Give it a month that is open."
            )

    def _reconcile(self, period: Period, sums: day_sums.DaySums) -> Reconciliation:
        if self._query.job_ids or self.live.viewer.may_miss_jobs():
            return Reconciliation(failure="Only a query that sees all jobs can be compared with Slurm's sums.")
        if self.history:
            billed = self.history.day_sums(period)
        else:
            settled = Period(period.since, min(period.until or 0, self._now - SETTLING_SECONDS))
            billed = sums.of(complete_days(settled, self._zone))
        try:
            summed = self._utilization.seconds(period, self.cluster()) if billed else {}
            reconciler = Reconciler(self._slurm, self._zone, self.cluster())
            return Reconciliation(reconciler.compare(billed, summed, self.live.runaways.values()))
        except CommandError as error:
            return Reconciliation(failure=str(error))

    def _open_notes(self, found: Reconciliation) -> Iterator[str]:
        if self.history and self.history.rollup_failure():
            yield "Slurm's sums could not be read, so records that came late to the stored days may be missing."
        if self.live.unsent_records():
            yield BACKLOG
        yield from filter(None, [statement_note(found)])

    def _admin_notes(self, summary: Summary, runaways: Sequence[JobRun], found: Reconciliation) -> Iterator[str]:
        yield from self.live.admin_notes
        if runaways:
            seen = ", apart from the stored days on which they were seen running" if self.history else ""
            yield f"Runaway jobs are not counted{seen}: {runaway_text(runaways)}"
        if statement_note(found) and summary.query.accounts is None:
            yield difference_text(found.unexplained())
        if not self.history:
            return
        yield from filter(None, [self.history.rollup_failure()])
        ids = [one.id for one in self.history.reductions() if summary.query.counts(one.account)]
        if ids:
            yield (
                f"slurmdbd now has less usage than the store for {short_list(ids, 20)}. The stored usage is billed. "
                "If this is a deliberate correction, list these in accept_corrections (report_accept_corrections)."
            )

    def _check_owner(self) -> None:
        """Closed months need no Slurm, so a controller that does not answer is no error."""
        name = ""
        with contextlib.suppress(CommandError):
            name = (self._slurm.settings().get("ClusterName") or "").lower()
        if self.store and name and name != self.cluster():
            raise InputError(
                f"The usage store {self.store.path} belongs to the cluster {self.cluster()}, but this is {name}. "
                "Give each cluster its own store."
            )

    def _connect(self) -> Tuple[Live, str]:
        """Connect for the store, and check that all jobs are visible."""
        store, live = self.store, self.live
        if live.viewer.may_miss_jobs():
            raise StoreUnusableError(f"PrivateData may hide jobs from {live.viewer.name}. {WAY_OUT}")
        if store is not None:
            if not live.sees_queue:
                store.stop_writing("The controller does not show which jobs are running.")
            if live.cluster and not store.info():
                if self._zone.name == UNNAMED:
                    raise InputError(
                        "A new usage store needs the name of its time zone, and /etc/localtime does not give one. "
                        "Set timezone (report_timezone), such as Europe/Berlin."
                    )
                store.put("store", StoreInfo(live.cluster, self._zone.name)._asdict(), None)
        return live, self.cluster()

    def _open_tree(self, accounts: Sequence[str], notes: List[str]) -> Tree:
        """A branch includes its deleted accounts."""
        if accounts:
            return self.trees.complete()
        return Tree({}) if self._query.job_ids else self.trees.today(notes)

    def _current_branch(self, accounts: Sequence[str]) -> FrozenSet[str]:
        """Return the accounts under `accounts` today, which may differ from those of a closed month."""
        with contextlib.suppress(CommandError, InputError):
            return self.trees.complete().branches(accounts) or frozenset()
        return frozenset(name.lower() for name in accounts)

    def _with_deleted(self, tree: Tree, figures: Dict[str, Any], notes: List[str]) -> Tree:
        used = {row["account"] for row in figures["accounts"]} - {None}
        tree = self.trees.with_deleted(tree, used)
        lost = sorted(used - tree.parents.keys())
        if lost and tree.departments():
            notes.append(
                f"These accounts are in no department, because Slurm's account tree does not have them "
                f"or PrivateData hides them: {short_list(lost, _MAX_NAMES_IN_NOTE)}."
            )
        return tree

    def _runaways(self, period: Period, summary: Summary) -> List[JobRun]:
        runs = (run for run in self.live.runaways.values() if period.until is None or (run.start or 0) < period.until)
        return sorted((run for run in runs if summary.query.counts(run.account)), key=lambda run: (run.start, run.id))

    def _unmatched_prices(self, period: Period, summary: Summary) -> List[Dict[str, object]]:
        rates, settings = self._query.rates, self.live.settings
        if not rates or self._query.job_ids or not period.since or not period.until:
            return []
        first = max(self._zone.date(period.since), min(set(self.months(period)) - self.closed.keys()).first())
        lists = lists_between(rates, first, self._zone.date(period.until - 1) + ONE_DAY)
        accounts = self.trees.complete().parents if rates.has_factors("accounts") else {}
        in_cluster = (lambda: names_in_cluster(self._slurm, settings, lists, accounts)) if settings else None
        return unmatched_prices(lists, summary.ledger, in_cluster)


_NOT_FOR_A_BRANCH = Reconciliation(failure="Slurm's sums are those of all accounts, so a branch does not show them.")


def runaway_text(runs: Sequence[JobRun]) -> str:
    return (
        f"{short_list([run.id for run in runs], _MAX_NAMES_IN_NOTE)}. "
        "slurmdbd has no end time for these jobs, and the controller no longer knows them. "
        "Run `sacctmgr show runawayjobs` to end them."
    )
