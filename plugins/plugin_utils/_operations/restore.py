"""restore.yml: bring a backup onto the controllers and the database hosts, and start their daemons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup import replacing
from ...module_utils._slurm.backup.found import RestoreRequest
from ...module_utils._slurm.backup.server import BackupHost
from ...module_utils._slurm.backup.space import check_space
from ...module_utils._slurm.operations.step import StepContext
from .._backup import since
from .._backup.context import PARTS, RestoreContext
from .._backup.installing import plan_installation
from .._backup.moves import local_folder, on_server, seconds_to_process, transfers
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


def perform(run: Run) -> None:
    settings = run.decide(read_settings)
    context, source = open_backup(run, settings)
    context = ask_nodes(run, "Ask the nodes which jobs they run", context, settings.nodes, settings.nodes)
    # A controller that is running may start jobs until it is stopped.
    asks_again = "state" in context.parts and "jobs" not in context.allow and context.servers[run.controller].is_up
    run.limit_to([*context.hosts, *(context.nodes if asks_again else ())])
    local = run.decide(lambda _: local_folder()) if source.host else source.folder
    servers, problems = plan_installation(run, context, local)
    if (problems := [*refusals(context), *problems]) or not servers:
        raise RefusedError(" ".join(["Nothing was changed.", *dict.fromkeys(problems)]))
    check_space(needs(context))
    run.summary.note(*since.in_words(context))
    restore = _Restore(run, settings, context)
    if run.check_mode:
        prepare_hosts(servers)
        run.summary.changed(run.controller, [f"restore {', '.join(restore.parts)} from {context.name}"])
        return
    with run.cleaning_up(lambda: restore.on_servers("Remove the temporary files", replacing.clean_up)):
        restore.send_archives(source)
        restore.replace_and_start(servers, asks_again)
        if names.SNAPSHOTS in context.for_control_node:
            part = context.manifest.parts[names.SNAPSHOTS]
            run.decide(lambda _: restore_snapshots(local, part, settings.snapshot_folder))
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

    def send_archives(self, source: Place) -> None:
        folders = self.on_servers("Create a temporary folder for the archive pieces", replacing.prepare)
        calls = [
            call
            for host, folder in folders.items()
            for part in self.context.archives(host).values()
            for call in transfers(part.pieces, source, Place(host, folder))
        ]
        self.run.in_turn(self._step("Transfer the archive pieces to the hosts"), calls)
        self.on_servers("Verify the archive pieces on the hosts", replacing.verify)

    def replace_and_start(self, servers: Participants, asks_again: bool) -> None:
        run, context = self.run, self.context
        kept = self.on_servers("Stop the daemons, and save the existing files", replacing.stop_daemons)
        run.summary.note(f"The replaced data is in {', '.join(f'{path} on {host}' for host, path in kept.items())}.")
        if asks_again:
            again = ask_nodes(
                run, "Ask the nodes which jobs they run now", context, list(context.nodes), self.settings.nodes
            )
            if problems := job_refusals(again):
                raise RefusedError(f"The daemons are stopped, and nothing is replaced yet. {problems[0]}")
        run.limit_to(context.hosts)
        prepare_hosts(servers)
        next_id = self._replace()
        self.on_servers("Allow the daemons to start again", replacing.allow_daemons)
        has_slurmdbd = names.DATABASE in context.manifest.parts and bool(context.databases)
        order = [("slurmdbd", context.databases if has_slurmdbd else []), ("slurmctld", context.controllers)]
        starts = [(host, on_server(replacing.start, daemon, has_slurmdbd)) for daemon, hosts in order for host in hosts]
        run.in_turn(self._step("Start the daemons"), starts)
        self._confirm(next_id)
        run.summary.note(f"Restored from {context.name}: {', '.join(self.parts)}.")
        run.publish({"name": context.name, "next_job_id": next_id, "kept": kept})

    def on_servers(
        self,
        title: str,
        function: Callable[[StepContext, BackupHost, RestoreRequest], T],
        hosts: Sequence[str] | None = None,
    ) -> dict[str, T]:
        hosts = self.context.hosts if hosts is None else hosts
        calls = [(host, on_server(function, self.context.request(host))) for host in hosts]
        return dict(zip(hosts, self.run.in_turn(self._step(title), calls), strict=True))

    def _replace(self) -> int | None:
        """Return the next job id, if the state was replaced."""
        run, context = self.run, self.context
        databases = [host for host in context.hosts if "slurmdbd" in context.daemons(host)]
        replaced = self.on_servers("Save and replace the database", replacing.replace_database, databases).values()
        if not any(server.since for server in context.servers.values()):
            run.summary.note(*(since.history_in_words(found.since) for found in replaced if found.since))
        highest = max([since.highest_known_id(context), *(found.highest_id for found in replaced)])
        gap = since.gap(context) if self.settings.gap is None else self.settings.gap
        calls = [
            (host, on_server(replacing.replace_controller, context.request(host), highest, gap))
            for host in context.controllers
        ]
        return run.in_turn(self._step("Save and replace the controllers' files and state"), calls)[0]

    def _confirm(self, next_id: int | None) -> None:
        run, manifest = self.run, self.context.manifest
        live = run.on_controller(reading("Ask the controller for its jobs and budgets"), on_server(replacing.read_live))
        if live.spent:
            run.summary.note(f"Spent of budgets: {since.budgets_in_words(live.spent)}.")
        if not next_id:
            return
        jobs = {*manifest.running_jobs.split(), *manifest.waiting_jobs.split()}
        if lost := sorted(jobs.difference(live.jobs), key=int):
            raise RefusedError(
                f"slurmctld runs on the restored state, but lacks {len(lost):,} of its jobs: {', '.join(lost[:20])}. "
                "See its log."
            )
        if live.next_job_id < next_id:
            raise RefusedError(
                f"slurmctld runs, but its next job id is {live.next_job_id}. Set FirstJobId to {next_id} at once."
            )
        run.summary.note(
            f"The next job id is {next_id}. The controller has the backup's {len(jobs):,} running and waiting jobs."
        )

    def _step(self, title: str) -> Step:
        size = sum(part.size for part in self.context.manifest.parts.values())
        size += sum(sum(server.sizes.values()) for server in self.context.servers.values())
        return Step(title, seconds=seconds_to_process(size))
