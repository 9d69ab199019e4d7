"""Calculates a live cluster's usage and bill for a period, with or without a store."""

import collections
import contextlib
from decimal import Decimal
from typing import Any, Dict, FrozenSet, List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import CommandError, CommandTimeoutError, InputError
from ..client import SlurmClient
from .closed import Adjustment, Month, closed_name, lists_between, rates_of
from .collector import Query
from .history import History
from .live import Live
from .period import ONE_DAY, Period
from .price_check import PriceNames, price_note, unmatched_prices
from .privacy import WAY_OUT
from .records import JobRun, Source
from .statements import add_adjustments, departments, statement_lines
from .store import Store, StoreInfo
from .summary import Summary
from .tree import ROOT, Tree, read_parents
from .utilization import Utilization

_MAX_NAMES_IN_NOTE = 5
_MAX_RUNAWAY_IDS = 100


class StoreOptions(NamedTuple):
    store: Store
    settled: int  # only days that end by this time are stored
    reread: bool


class PeriodUsage(NamedTuple):
    figures: Dict[str, Any]
    notes: List[str]  # safe to show in any account's statement
    admin_notes: List[str]  # these may name accounts or jobs, so statements leave them out
    runaways: List[JobRun]
    summary: Summary
    tree: Tree


class StoreUnusableError(InputError):
    """The period can be counted, but only without the store."""


class Billing:
    def __init__(self, slurm: SlurmClient, query: Query, now: int, storage: Optional[StoreOptions] = None) -> None:
        self._slurm, self._query, self._zone, self._now = slurm, query, query.zone, now
        self._store = storage.store if storage else None
        self._live: Optional[Live] = None
        self.history = storage and History(storage.store, self._connect, query, now, storage.settled, storage.reread)
        self.closed = self.history.closed if self.history else {}
        self._utilization = Utilization(slurm, self._zone, self._store, bool(storage and storage.reread))

    @property
    def live(self) -> Live:
        """Connect to Slurm on first use. A report of closed months never needs the connection."""
        if self._live is None:
            self._live = Live(self._slurm, Summary(self._query).columns())
        return self._live

    def bounds(self, month: Month) -> Period:
        return Period(self._zone.midnight(month.first()), self._zone.midnight(month.plus(1).first()))

    def cluster(self) -> str:
        """Return the cluster's name, or an empty string if neither the store nor the controller has it."""
        info = self._store and self._store.info()
        return info.cluster if info else self._live_cluster()

    def count(self, period: Period, accounts: Sequence[str] = ()) -> PeriodUsage:
        months = self._months(period)
        frozen = [self.closed[month] for month in months if month in self.closed]
        is_frozen = bool(months) and len(frozen) == len(months)
        admin_notes: List[str] = []
        tree = self._frozen_tree(months) if is_frozen else self._tree(bool(accounts), admin_notes)
        branch = tree.branches(accounts)
        summary, notes = self._summary(period, branch)
        rates = summary.query.rates
        notes += (note for head in frozen for note in head.notes)
        tracked = frozen[-1].gpus_tracked if is_frozen else self.live.gpus_tracked
        adjustments = [one for one in self._adjustments(period, summary) if summary.query.counts(one.account)]
        notes += self.history.notes() if self.history else []
        figures, notes = summary.result(
            Source(iter(()), [*([] if is_frozen else self.live.notes), *notes], gpus_tracked=tracked)
        )
        add_adjustments(figures, adjustments, rates)
        counted = PeriodUsage(figures, notes, admin_notes, [], summary, tree)
        unmatched = [one for head in frozen for one in head.unmatched_prices]
        if not is_frozen:
            counted = counted._replace(
                tree=self._with_deleted(tree, figures, admin_notes), runaways=self._runaways(period, summary)
            )
            unmatched += self._unmatched_prices(period, summary)
        figures["unmatched_prices"] = list({price_note(one): one for one in unmatched}.values())
        figures["departments"] = departments(figures, summary.ledger, rates, counted.tree, branch)
        figures["branch"] = branch and sorted(branch)
        figures["closed_months"] = [str(month) for month in months if month in self.closed]
        ids = [run.id for run in counted.runaways]
        figures["runaway_jobs"] = {"count": len(ids), "ids": ids[:_MAX_RUNAWAY_IDS]}
        admin_notes += [f"Runaway jobs are not counted: {runaway_text(counted.runaways)}"] if ids else []
        return counted._replace(notes=list(dict.fromkeys([*notes, *map(price_note, unmatched)])))

    def utilization(self, period: Period) -> Dict[str, object]:
        """Call this after `count`, which updates the stored days."""
        return self._utilization.figures(period, self.cluster())

    def comparison(self, period: Period, counted: PeriodUsage) -> Dict[str, object]:
        """Return the figures of another period, for the same accounts."""
        summary, notes = self._summary(period, counted.summary.query.accounts)
        figures, _ = summary.result(Source(iter(()), [], gpus_tracked=counted.figures["gpus_tracked"]))
        kept = {key: figures[key] for key in ("currency", "totals", "waits", "efficiency")}
        return {"notes": notes, **kept, "utilization": self.utilization(period)}

    def statements(self, period: Period, counted: PeriodUsage) -> Dict[str, Any]:
        """Return the data for the statements. For an open month, the budgets are not included."""
        month, branch, tree = self._months(period)[0], counted.summary.query.accounts, counted.tree
        if self._store and month in self.closed and period == self.bounds(month):
            frozen = self._store.body(closed_name(month))["statements"]
            rows = [row for row in frozen["accounts"] if branch is None or row["account"] in branch]
            return {
                **frozen,
                "budgets": [one for one in frozen["budgets"] if branch is None or one["account"] in branch],
                "accounts": [{**row, "parent": tree.parent_within(row["account"], branch)} for row in rows],
            }
        rates, since, until = counted.summary.query.rates, period.since or 0, period.until or 0
        lines = statement_lines(counted.summary.ledger, rates, self._zone.date(since))
        charges = {row["account"] or "": row["charge"] for row in counted.figures["accounts"]}
        previous = self._charges(month.plus(-1), branch, counted.figures["currency"])
        runaways = collections.Counter(run.account for run in counted.runaways)
        adjustments = collections.defaultdict(list)
        for one in counted.figures["adjustments"]:
            adjustments[one["account"] or ""].append({key: one[key] for key in one if key != "account"})
        names = {
            name for name in (ROOT, *tree.parents, *charges, *(previous or ())) if branch is None or name in branch
        }
        return {
            "cluster": self.cluster(),
            "period": {"since": self._zone.text(since), "until": self._zone.text(until), "timezone": self._zone.name},
            "closed": False,
            "currency": counted.figures["currency"],
            "previous_month": str(month.plus(-1)),
            "notes": counted.notes,
            "budgets": None,
            "accounts": [
                {
                    "account": name,
                    "parent": tree.parent_within(name, branch),
                    "charge": rates and charges.get(name, "0.00"),
                    "previous_charge": None if previous is None else previous.get(name, "0.00"),
                    "runaway_jobs": runaways[name],
                    "adjustments": adjustments[name],
                    **lines.get(name, {"users": [], "items": []}),
                }
                for name in tree.in_order(names)
            ],
        }

    def _summary(self, period: Period, branch: Optional[FrozenSet[str]]) -> Tuple[Summary, List[str]]:
        """Return the period's summary, and a note if jobs may have been purged."""
        rates = rates_of(self._months(period), self._query.rates, self.closed)
        summary = Summary(self._query._replace(rates=rates, accounts=branch))
        if self.history:
            return summary, self.history.load(summary, period)
        changes = [change.instant for change in summary.query.price_changes()]
        summary.add(self.live.records(period, self._query.job_ids, changes))
        purged = self.live.config.purged_until(self._now)
        if period.since is None or period.since >= purged:
            return summary, []
        return summary, [
            f"Jobs from before {self._zone.date(purged)} may be missing: slurmdbd purges them after "
            f"{self.live.config.get('PurgeJobAfter').rstrip('*')}. Set slurm_usage_store to keep their usage."
        ]

    def _adjustments(self, period: Period, summary: Summary) -> List[Adjustment]:
        """An adjustment is dated at the start of its month, so that consecutive periods add up."""
        rates = summary.query.rates
        if not self.history or not rates:
            return []
        months = [month for month in self._months(period) if (self.bounds(month).since or 0) >= (period.since or 0)]
        return [one for month in months for one in self.history.adjustments(month, rates.currency)]

    def _charges(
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
        charges = {key[0] or "": one.money(2) for key, one in summary.ledger.amounts(["account"], rates).items()}
        for one in self._adjustments(self.bounds(month), summary):
            if summary.query.counts(one.account):
                charges[one.account] = charges.get(one.account, 0) + Decimal(one.charge)
        return None if purged else {account: f"{charge:f}" for account, charge in charges.items()}

    def _months(self, period: Period) -> List[Month]:
        if period.since is None or period.until is None:
            return []
        months, last = [Month.of(self._zone.date(period.since))], Month.of(self._zone.date(period.until - 1))
        while months[-1] < last:
            months.append(months[-1].plus(1))
        return months

    def _live_cluster(self) -> str:
        return ((self.live.settings and self.live.settings.get("ClusterName")) or "").lower()

    def _connect(self) -> Tuple[Live, str]:
        """Connect for the store, and check that all jobs are visible and belong to the store's cluster."""
        store, live, name = self._store, self.live, self._live_cluster()
        if live.viewer.may_miss_jobs():
            raise StoreUnusableError(f"PrivateData may hide jobs from {live.viewer.name}. {WAY_OUT}")
        if store is not None:
            if not live.sees_queue:
                store.stop_writing("The controller does not show which jobs are running.")
            if name and not store.info():
                store.put("store", StoreInfo(name, self._zone.name)._asdict(), None)
            if name and name != self.cluster():
                raise InputError(
                    f"The usage store {store.path} belongs to the cluster {self.cluster()}, but this is {name}. "
                    "Give each cluster its own store."
                )
        return live, self.cluster()

    def _frozen_tree(self, months: Sequence[Month]) -> Tree:
        """Return the tree in which each account has its most recent parent."""
        bodies = (self._store.body(closed_name(month)) for month in months if self._store)
        return Tree({account: parent for body in bodies for account, parent in body["tree"].items()})

    def _tree(self, is_needed: bool, notes: List[str]) -> Tree:
        """Read the account tree. `is_needed` means that a branch is selected, which includes deleted accounts."""
        cluster = "" if self._query.job_ids and not is_needed else self.cluster()
        if is_needed and not cluster:
            raise CommandError(
                "The account tree cannot be read, because the controller does not report the cluster's name."
            )
        try:
            return Tree(read_parents(self._slurm, cluster, deleted=is_needed) if cluster else {})
        except CommandError as error:
            if is_needed or isinstance(error, CommandTimeoutError):
                raise
            notes.append(f"Departments are missing. {error}")
            return Tree({})

    def _with_deleted(self, tree: Tree, figures: Dict[str, Any], notes: List[str]) -> Tree:
        """Add the deleted accounts that have usage, each under its former parent."""
        used = {row["account"] for row in figures["accounts"]} - {None}
        if not tree.parents or used <= tree.parents.keys():
            return tree
        deleted = Tree(read_parents(self._slurm, self.cluster(), deleted=True))
        lines = {name for account in used for name in deleted.ancestry(account)}
        parents = {**{name: parent for name, parent in deleted.parents.items() if name in lines}, **tree.parents}
        lost = sorted(used - parents.keys())
        if lost and set(parents.values()) - {"", ROOT}:
            notes.append(
                f"These accounts are in no department, because Slurm's account tree does not have them "
                f"or PrivateData hides them: {_name_list(lost)}."
            )
        return Tree(parents)

    def _runaways(self, period: Period, summary: Summary) -> List[JobRun]:
        runs = (run for run in self.live.runaways.values() if period.until is None or (run.start or 0) < period.until)
        return sorted((run for run in runs if summary.query.counts(run.account)), key=lambda run: (run.start, run.id))

    def _unmatched_prices(self, period: Period, summary: Summary) -> List[Dict[str, object]]:
        rates, settings = self._query.rates, self.live.settings
        if not rates or self._query.job_ids or not period.since or not period.until:
            return []
        first = max(self._zone.date(period.since), min(set(self._months(period)) - self.closed.keys()).first())
        lists = lists_between(rates, first, self._zone.date(period.until - 1) + ONE_DAY)

        def in_cluster() -> PriceNames:
            tracked = settings.words("AccountingStorageTRES") if settings else []
            partitions = set()
            if any(prices.partitions for prices in lists):
                # PrivateData may hide the partitions.
                with contextlib.suppress(CommandError):
                    partitions = {partition.name for partition in self._slurm.partitions()}
            return PriceNames(
                partitions, {name[len("gres/gpu:") :] for name in tracked if name.startswith("gres/gpu:")}
            )

        return unmatched_prices(lists, summary.ledger, in_cluster if settings else None)


def runaway_text(runs: Sequence[JobRun]) -> str:
    return (
        f"{_name_list([run.id for run in runs])}. "
        "slurmdbd has no end time for these jobs, and the controller no longer knows them. "
        "Run `sacctmgr show runawayjobs` to end them."
    )


def _name_list(names: Sequence[str]) -> str:
    text = ", ".join(names[:_MAX_NAMES_IN_NOTE])
    omitted = len(names) - _MAX_NAMES_IN_NOTE
    return f"{text} and {omitted} more" if omitted > 0 else text
