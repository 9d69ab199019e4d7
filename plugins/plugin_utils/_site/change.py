"""A change of the cluster's configuration, from its checks to its confirmation."""

from collections.abc import Mapping

from ...module_utils._errors import ClusterError
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.change.controller import Staging
from ...module_utils._slurm.change.plan import AccountChanges
from ...module_utils._slurm.change.results import HostResult, Problem, Review, problems_in_words
from ...module_utils._slurm.file_steps import files
from ...module_utils._slurm.host.managed_file import NOTHING
from ...module_utils._slurm.site_steps import hosts, primary, retiring
from ...module_utils._slurm.site_steps.primary import Planned
from .._engine.host import Call, call, remote
from .._engine.run import Run
from .._engine.steps import reading, writing
from . import logins, slurmdbd
from .accounts import Accounts
from .activating import Activation, manage_daemons, problems_of, retired_actions
from .checking import check_hosts, check_prepared_hosts
from .participants import Participants
from .planning import PlannedChange
from .preparing import prepare_hosts
from .retiring import clear_retired_hosts
from .surveyed_files import SurveyedFiles


class SiteChange:
    def __init__(self, run: Run, planned: PlannedChange, accounts: Accounts | None) -> None:
        """`accounts` is set if this run manages the primary controller's services."""
        self._run, self._planned, self._accounts = run, planned, accounts
        self._plan, self._scope, self._primary = planned.plan, planned.scope, planned.primary.options
        surveyed = {name: found.surveyed for name, found in planned.surveys.items() if found.surveyed}
        self._cluster = Participants(
            run, planned.plan, planned.primary.surveyed, planned.controllers, surveyed, list(planned.absent)
        )
        self._checked: dict[str, HostResult] = {}
        self._account_changes = AccountChanges()
        self._changing_databases = [name for name, found in planned.surveys.items() if found.slurmdbd_differs]

    def apply(self) -> None:
        review = self._check_and_prepare()
        self._run.summary.note(review.summary)
        with self._run.cleaning_up(lambda: self._note_hosts_left_behind(review)):
            self._write_and_activate(review)
            self._clean_up(review)

    def _check_and_prepare(self) -> Review:
        """Every check that does not need the new hosts' packages runs before those packages are installed."""
        run, cluster, scope = self._run, self._cluster, self._scope
        self._checked = check_hosts(cluster, scope, self._planned.surveys)
        if self._accounts:
            self._accounts.check()
            self._account_changes = self._accounts.checked.changes
        if self._plan.retiring.nodes:
            check = remote(retiring.review, self._primary, self._for_primary(), scope.prepares)
            run.on_controller(reading("Check that the retired nodes can be removed"), check)
        review = self._review(is_first=True)
        if scope.prepares:
            prepare_hosts(cluster)
            logins.try_stack(cluster)
        if scope.prepares and not run.check_mode:
            self._checked.update(check_prepared_hosts(cluster, scope.to_check))
            review = self._review(is_first=False)
        return review

    def _review(self, is_first: bool) -> Review:
        run, cluster, plan, scope = self._run, self._cluster, self._plan, self._scope
        checked = {name: result for name, result in self._checked.items() if name in cluster.surveyed}
        differs = any(result.differs or result.daemons for result in checked.values())
        has_remains = any(host.found.remains and host.found.remains.running for host in cluster.retired.values())
        found = cluster.primary.found.files
        names = [file.name for file in plan.primary_files] if is_first else []
        with run.lending_claim() as claim:
            staging = Staging(
                claim=claim,
                surveyed={name: found[name].checksum if name in found else "" for name in names},
                lost_devices={
                    cluster.surveyed[name].options.name: result.lost_devices
                    for name, result in checked.items()
                    if result.lost_devices
                },
                changes_hosts=bool(
                    scope.prepares
                    or scope.to_write
                    or scope.clears
                    or self._changing_databases
                    or differs
                    or has_remains
                ),
                is_preview=is_first and scope.prepares and not run.check_mode,
                nodes=self._planned.node_reports,
            )
            call_review = remote(primary.review, self._primary, self._for_primary(), staging)
            review = run.on_controller(reading("Check the change on the controller"), call_review)
        if review.has_lock:
            run.note_lock()
        return review

    def _write_and_activate(self, review: Review) -> None:
        cluster = self._cluster
        if review.pending:
            # A backup controller that the new files no longer list would take over while the primary restarts.
            stops = retired_actions(cluster, "stop", "slurmctld", "slurmdbd")
            manage_daemons(cluster, "Stop the retired controllers and databases", stops)
        databases = [
            name
            for name, host in cluster.hosts.items()
            if name in self._changing_databases or (host.options.manages_slurmdbd and name in self._plan.unprepared)
        ]
        cluster.take_step(
            writing("Configure slurmdbd"), dict.fromkeys(databases, call(slurmdbd.configure)), is_vital=True
        )
        if review.pending and self._accounts and not self._run.check_mode:
            self._accounts.create_early(review.staged_conf)
        written, problems = self._write_files(review)
        if self._primary.manage_services:
            activation = Activation(cluster, self._for_primary(), review, self._checked, written)
            error = activation.activate(problems)
        else:
            error = " ".join(problems_in_words(problems))
        if error:
            raise ClusterError(error)

    def _write_files(self, review: Review) -> tuple[Mapping[str, HostResult], list[Problem]]:
        cluster, shown = self._cluster, self._diffs_to_show(review)
        action = review.action if review.pending else NOTHING
        differing = {name for name, result in self._checked.items() if result.differs}
        # Writing also records each daemon's pending action, so it runs even where shared files are already current.
        updates = {
            name: remote(
                hosts.update_host, host.options, cluster.files_of(name), action, shown.get(name, []), review.journal_id
            )
            for name, host in cluster.hosts.items()
            if name in differing or (review.pending and host.options.manage_services)
        }
        only_files: dict[str, Call[HostResult | None]] = {
            name: remote(files.write_files, cluster.surveyed[name].options, cluster.files_of(name), shown.get(name, []))
            for name in self._scope.to_write
            if name in cluster.surveyed and name not in self._checked
        }
        results = cluster.try_step(writing("Write the hosts' files"), {**only_files, **updates})
        written = {name: result for name, result in results.values.items() if result}
        # During a change, a host that fails stays in the run, to be rolled back.
        to_roll_back = {name: error for name, error in results.errors.items() if review.pending and name in updates}
        cluster.fail({name: error for name, error in results.errors.items() if name not in to_roll_back})
        return written, problems_of(cluster, to_roll_back)

    def _clean_up(self, review: Review) -> None:
        """Dropped programs can be removed now, unless the administrator has yet to reload the daemons that use them."""
        cluster, to_clear = self._cluster, set(self._scope.to_clear)
        needs_manual_action = review.action != NOTHING and not self._primary.manage_services
        if needs_manual_action:
            self._run.summary.next("Services are not managed, so you must take this action yourself.")
        removals = {
            name: remote(
                files.remove_files, host.options, cluster.files_of(name), needs_manual_action and host.found.has_slurmd
            )
            for name, host in cluster.hosts.items()
            if name in to_clear
        }
        cluster.take_step(writing("Remove the files that are no longer needed"), removals)
        logins.apply_stack(cluster, cluster.hosts)
        clear_retired_hosts(cluster)

    def _note_hosts_left_behind(self, review: Review) -> None:
        absent = [name for name in self._cluster.absent if name not in self._plan.retiring.hosts]
        if behind := fold([*absent, *(expand(self._plan.left_out.hosts) if review.pending else ())]):
            left = "Left" if review.pending else "Possibly left"
            self._run.warn(f"{left} with an older configuration, until a run reaches them: {behind}.")
            self._run.summary.left(f"{behind} did not take part in this run.")
            self._run.summary.next(f"Run site.yml again once it can reach {behind}.")

    def _for_primary(self) -> Planned:
        checked = self._checked.values() if self._primary.adopt else ()
        own_gres = {node: lines for result in checked for node, lines in result.own_gres.items()}
        released = self._accounts.checked.released if self._accounts else ()
        return Planned(self._plan.for_primary(), own_gres, released, self._account_changes)

    def _diffs_to_show(self, review: Review) -> dict[str, list[str]]:
        """Show each distinct diff only once, on the first host that has it."""
        seen, only_files = set(review.replaced.items()), set(self._scope.to_write)
        shown = {}
        for name, host in self._cluster.hosts.items():
            replaced = self._checked[name].replaced if name in self._checked else {}
            if name in only_files and name not in self._checked:
                replaced = SurveyedFiles(self._plan, host, self._cluster.files_of(name)).marks()
            new = sorted(set(replaced.items()) - seen)
            seen.update(new)
            shown[name] = [file for file, _ in new]
        return shown
