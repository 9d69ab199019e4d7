"""restore.yml: bring a backup onto the controllers and the database hosts, and start their daemons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...module_utils._errors import ClusterError, RefusedError
from ...module_utils._slurm.backup import job_records, rehearsing, replacing, restarting, restored_database
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.manifest import Part
from ...module_utils._slurm.backup.rehearsing import Outlook
from ...module_utils._slurm.backup.request import RestoreRequest
from ...module_utils._slurm.backup.restarting import Started
from ...module_utils._slurm.backup.server import BackupHost
from ...module_utils._slurm.backup.space import check_space
from ...module_utils._slurm.operations.step import StepContext
from .._backup import since
from .._backup.abandoning import abandon
from .._backup.context import PARTS, RestoreContext
from .._backup.installing import plan_installation
from .._backup.moves import local_folder, on_server, seconds_to_process, transfers, with_request
from .._backup.opening import RestoreSettings, ask_nodes, open_backup, read_settings
from .._backup.refusals import job_refusals, needs, refusals
from .._backup.snapshots import restore_snapshots
from .._backup.variables import Place
from .._engine.run import Run
from .._engine.steps import Step, reading
from .._site.participants import Participants
from .._site.preparing import prepare_hosts

MODULE = "_backup_step"
T = TypeVar("T")
_UNFINISHED = "The restore is unfinished. Run restore.yml again, or go back with -e restore_abandon=true."


def perform(run: Run) -> None:
    settings = run.decide(read_settings)
    if settings.abandons:
        abandon(run, settings)
        return
    context, source = open_backup(run, settings)
    nodes = [] if context.is_drill else settings.nodes
    context = ask_nodes(run, "Ask the nodes which jobs they run", context, nodes, nodes)
    # A controller that is running may start jobs until it is stopped.
    asks_again = "state" in context.parts and context.servers[run.controller].is_up
    run.limit_to([*context.hosts, *(context.nodes if asks_again else ())])
    local = run.decide(lambda _: local_folder()) if source.host else source.folder
    servers, problems = plan_installation(run, context, local)
    # A bare controller cannot rehearse yet, so nothing is sent to it for a restore that would kill jobs.
    problems += job_refusals(context, Outlook()) if context.servers[run.controller].is_bare else []
    if (problems := [*refusals(context), *problems]) or not servers:
        raise RefusedError(" ".join(["Nothing was changed.", *dict.fromkeys(problems)]))
    check_space(needs(context))
    run.summary.note(*since.in_words(context))
    restore = _Restore(run, settings, context)
    with run.cleaning_up(restore.clean_up):
        try:
            outlook, is_loaded = restore.check(source)
        except ClusterError as error:
            raise RefusedError(f"Nothing was changed. {error}") from error
        if run.check_mode:
            run.summary.note(*since.outlook_in_words(context, outlook), *since.held_in_words(outlook.held))
            prepare_hosts(servers)
            run.summary.changed(run.controller, [f"restore {', '.join(restore.parts)} from {context.name}"])
            return
        restore.replace_and_start(servers, asks_again, is_loaded)
        if names.SNAPSHOTS in context.for_control_node:
            part = context.manifest.parts[names.SNAPSHOTS]
            run.decide(lambda _: restore_snapshots(local, part, settings.snapshot_folder))
    if context.is_drill:
        run.summary.next(f"This is a drill. Inspect the copy on {run.controller} with squeue, sacct and sshare.")
    else:
        run.summary.next("Run site.yml next, to update the other hosts and to apply later inventory changes.")


@dataclass
class _Restore:
    run: Run
    settings: RestoreSettings
    context: RestoreContext

    @property
    def parts(self) -> list[str]:
        context = self.context
        return [part for part in PARTS if part in context.parts and (part != "database" or context.replaces_database)]

    def check(self, source: Place) -> tuple[Outlook, bool]:
        """Do all that needs no daemon to be stopped. Also return whether the dump is loaded, or there is none."""
        run, context = self.run, self.context
        for host in self._with_dump:
            check_login = with_request(restored_database.check_login, context.request(host))
            run.on_host(reading("Check the database's login"), host, check_login)
        self._send(source)
        outlook = self._rehearse(context)
        if problems := job_refusals(context, outlook):
            raise RefusedError(" ".join(problems))
        if run.check_mode and outlook.skipped:
            run.warn(f"The restore was not rehearsed, since {outlook.skipped}.")
        return outlook, run.check_mode or self._load_dump()

    def replace_and_start(self, servers: Participants, asks_again: bool, is_loaded: bool) -> None:
        run, context = self.run, self.context
        try:
            kept = self._on_servers("Stop the daemons, and save the existing files", replacing.stop_daemons)
            run.summary.note(f"The replaced data is in {', '.join(f'{at} on {host}' for host, at in kept.items())}.")
            if asks_again:
                title = "Ask the nodes which jobs they run now"
                context = ask_nodes(run, title, context, list(context.nodes), self.settings.nodes)
            run.limit_to(context.hosts)
            prepare_hosts(servers)
            outlook = self._rehearse(context)
            if problems := job_refusals(context, outlook):
                raise RefusedError(" ".join(["The daemons are stopped, and nothing is replaced yet.", *problems]))
            if outlook.skipped:
                run.warn(f"The restore was not rehearsed, since {outlook.skipped}.")
            if not (is_loaded or self._load_dump()):
                raise RefusedError("MariaDB is not installed. Install it, or set StorageHost in slurmdbd_config.")
            next_id, dumped = self._replace()
            self._reconcile_records(context, outlook)
            started = self._start(outlook)
        except ClusterError as error:
            raise RefusedError(f"{error} {_UNFINISHED}") from error
        finishes = [(host, on_server(replacing.finish, host in dumped)) for host in context.hosts]
        run.in_turn(self._step("Finish the restore"), finishes)
        starts = [(host, on_server(restarting.start_daemon, "slurmctld")) for host in context.controllers[1:]]
        run.in_turn(self._step("Start the backup controllers"), starts)
        repair = on_server(job_records.restore_eligible_times, context.manifest.cluster, started.held_while_running)
        repairs = [(host, repair) for host in context.databases[:1] if started.held_while_running]
        run.in_turn(self._step("Keep the held jobs in Slurm's accounting"), repairs)
        run.summary.note(*since.outlook_in_words(context, outlook), *since.held_in_words(started.held))
        self._confirm(started, next_id)
        run.summary.note(f"Restored from {context.name}: {', '.join(self.parts)}.")
        run.publish({"name": context.name, "next_job_id": next_id, "kept": kept})

    def clean_up(self) -> None:
        calls = [
            (host, with_request(replacing.clean_up, self.context.request(host), self._purpose)) for host in self._sent
        ]
        self.run.in_turn(self._step("Remove the temporary files"), calls)

    @property
    def _purpose(self) -> str:
        """Check mode holds no lock, so it must not share a real run's temporary folder."""
        return "restore-check" if self.run.check_mode else "restore"

    @property
    def _sent(self) -> Mapping[str, Sequence[Part]]:
        if self.run.check_mode:
            return {self.run.controller: list(self.context.rehearsed.values())}
        return {host: self.context.sent_to(host) for host in self.context.hosts}

    @property
    def _with_dump(self) -> Sequence[str]:
        return self.context.databases[:1] if self.context.replaces_database else []

    def _send(self, source: Place) -> None:
        run = self.run
        pieces = {host: [piece for part in parts for piece in part.pieces] for host, parts in self._sent.items()}
        creations = [(host, on_server(replacing.prepare, self._purpose)) for host in pieces]
        folders = run.in_turn(self._step("Create a temporary folder for the archive pieces"), creations)
        targets = map(Place, pieces, folders)
        calls = [call for target in targets for call in transfers(pieces[target.host], source, target)]
        run.in_turn(self._step("Transfer the archive pieces to the hosts"), calls)
        checks = [(host, on_server(replacing.verify, self._purpose, own)) for host, own in pieces.items()]
        run.in_turn(self._step("Verify the archive pieces on the hosts"), checks)

    def _rehearse(self, context: RestoreContext) -> Outlook:
        request, nodes = context.request(self.run.controller), context.on_nodes()
        rehearse = with_request(rehearsing.rehearse_restore, request, context.manifest, self._purpose, nodes)
        return self.run.on_controller(self._step("Rehearse the restore"), rehearse)

    def _load_dump(self) -> bool:
        title = "Load the dump beside the database"
        return all(self._on_servers(title, restored_database.load_database, self._with_dump).values())

    def _replace(self) -> tuple[int | None, list[str]]:
        """Return the next job id if the state was replaced, and the hosts that have a dump of the old database."""
        run, context = self.run, self.context
        databases = [host for host in context.hosts if "slurmdbd" in context.daemons(host)]
        replaced = self._on_servers("Save and replace the database", restored_database.replace_database, databases)
        if not any(server.since for server in context.servers.values()):
            run.summary.note(*(since.history_in_words(found.since) for found in replaced.values() if found.since))
        highest = max([since.highest_known_id(context), *(found.highest_id for found in replaced.values())])
        gap = since.gap(context) if self.settings.gap is None else self.settings.gap
        calls = [
            (host, with_request(replacing.replace_controller, context.request(host), highest, gap))
            for host in context.controllers
        ]
        next_id = run.in_turn(self._step("Save and replace the controllers' files and state"), calls)[0]
        return next_id, [host for host, found in replaced.items() if found.is_dumped]

    def _reconcile_records(self, context: RestoreContext, outlook: Outlook) -> None:
        manifest, nodes = context.manifest, context.on_nodes()
        jobs = job_records.JobsOfRestore(
            cluster=manifest.cluster,
            backup_time=manifest.time,
            replaces_state="state" in context.parts,
            replaces_database=context.replaces_database,
            waiting=manifest.waiting_jobs.split(),
            gone=sorted(set(manifest.running_jobs.split()).difference(nodes.known)),
            remaining=[*outlook.restart.must_remain.jobs, *nodes.known],
            asked_nodes=nodes.asked,
            gap=since.gap(context),
        )
        is_needed = not context.is_drill and (jobs.replaces_state or jobs.replaces_database)
        calls = [(host, on_server(job_records.reconcile_records, jobs)) for host in context.databases[:1] if is_needed]
        self.run.in_turn(self._step("Make the job records fit the state"), calls)

    def _start(self, outlook: Outlook) -> Started:
        context = self.context
        databases = context.databases if names.DATABASE in context.manifest.parts else []
        starts = [(host, on_server(restarting.start_daemon, "slurmdbd")) for host in databases]
        self.run.in_turn(self._step("Start slurmdbd"), starts)
        start = on_server(restarting.start_primary, outlook.restart, bool(databases))
        return self.run.on_controller(self._step("Start slurmctld"), start)

    def _confirm(self, started: Started, next_id: int | None) -> None:
        manifest, problems = self.context.manifest, list(started.problems)
        if started.spent:
            self.run.summary.note(f"Spent of budgets: {since.budgets_in_words(started.spent)}.")
        jobs = {*manifest.running_jobs.split(), *manifest.waiting_jobs.split()} if next_id else set()
        if lost := sorted(jobs.difference(started.jobs), key=int):
            problems.append(f"It lacks {len(lost):,} of the backup's jobs: {', '.join(lost[:20])}. See its log.")
        if next_id and started.next_job_id < next_id:
            problems.append(f"Its next job id is {started.next_job_id}. Set FirstJobId to {next_id} at once.")
        if problems:
            raise RefusedError(" ".join(["The restore is finished, and slurmctld runs.", *problems]))
        self.run.summary.note(f"Running and waiting jobs: {started.unfinished_jobs:,}.")
        if next_id:
            self.run.summary.note(f"The next job id is {next_id}.")

    def _on_servers(
        self,
        title: str,
        function: Callable[[StepContext, BackupHost, RestoreRequest], T],
        hosts: Sequence[str] | None = None,
    ) -> dict[str, T]:
        hosts = self.context.hosts if hosts is None else hosts
        calls = [(host, with_request(function, self.context.request(host))) for host in hosts]
        return dict(zip(hosts, self.run.in_turn(self._step(title), calls), strict=True))

    def _step(self, title: str) -> Step:
        """In check mode, these steps write only to a temporary folder."""
        size = sum(part.size for part in self.context.manifest.parts.values())
        size += sum(sum(server.sizes.values()) for server in self.context.servers.values())
        return Step(title, supports_check_mode=True, seconds=seconds_to_process(size))
