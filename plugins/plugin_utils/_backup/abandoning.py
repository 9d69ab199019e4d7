"""restore_abandon: give up an unfinished restore, and return to what it replaced."""

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.backup import abandoning, replacing, restarting
from .._engine.run import Run
from .._engine.steps import Step, reading
from .context import in_order_of_stopping
from .moves import on_server
from .opening import RestoreSettings

# Going back may have to load the dump of the replaced database.
_SECONDS = 3600


def abandon(run: Run, settings: RestoreSettings) -> None:
    run.limit_to([])
    hosts = in_order_of_stopping(settings.controllers, settings.databases)
    calls = [(host, on_server(abandoning.read_unfinished)) for host in hosts]
    found = run.in_turn(reading("Find the unfinished restore"), calls)
    journals = {host: journal for host, journal in zip(hosts, found, strict=True) if journal}
    if not journals:
        raise RefusedError("Nothing was changed. No restore is unfinished. Remove restore_abandon.")
    run.publish({"name": "", "next_job_id": None, "kept": {host: journal.kept for host, journal in journals.items()}})
    if run.check_mode:
        run.summary.changed(run.controller, [f"give up the restore on {fold(journals)}"])
        return
    # Without the primary's journal, the restore has either replaced nothing yet or already succeeded.
    if run.controller in journals:
        run.in_turn(Step("Stop the daemons"), [(host, on_server(abandoning.stop_daemons)) for host in journals])
        step = Step("Put back what the restore has replaced", seconds=_SECONDS)
        run.in_turn(step, [(host, on_server(abandoning.go_back)) for host in journals])

    def running(daemon: str) -> list[str]:
        return [host for host in reversed(journals) if daemon in journals[host].running]

    run.in_turn(
        Step("Start slurmdbd"), [(host, on_server(restarting.start_daemon, "slurmdbd")) for host in running("slurmdbd")]
    )
    if run.controller in running("slurmctld"):
        restart = run.on_controller(reading("Read the partitions from the state"), on_server(abandoning.plan_start))
        start = on_server(restarting.start_primary, restart, bool(running("slurmdbd")))
        run.warn(*run.on_controller(Step("Start slurmctld"), start).problems)
    backups = [host for host in running("slurmctld") if host != run.controller]
    run.in_turn(
        Step("Start the backup controllers"),
        [(host, on_server(restarting.start_daemon, "slurmctld")) for host in backups],
    )
    run.in_turn(Step("Finish the restore"), [(host, on_server(replacing.finish, False)) for host in journals])
    run.summary.note("The restore is given up. The daemons that were running before it are running again.")
    run.summary.next("Run site.yml --check, to see whether the cluster matches the inventory.")
