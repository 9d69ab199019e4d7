"""The steps of a restore that stop the daemons and replace the files and the state. Each step can be repeated."""

import os
from typing import Mapping, Optional, Sequence

from ..._errors import RefusedError
from ..._files import write_atomically
from ..conf.slurm_conf import read_slurm_conf
from ..host import table_swap
from ..host.database import REPLACED
from ..host.files import make_folder
from ..host.folders import folder_changes
from ..host.services import Service
from ..host.surroundings import surroundings_changes
from ..operations.step import StepContext
from . import drill, files, state, unfinished
from . import manifest as names
from .found import paths_to_keep, state_dir_for
from .kept import keep, kept_folder
from .pieces import Piece, fault_of
from .request import RestoreRequest
from .restarting import put_back_slurm_conf
from .restored_database import drop_loaded_tables
from .server import BackupHost, alone
from .unfinished import KEPT, Journal, current_journal, read_journal, record_highest_id, write_journal

# slurmctld keeps the records in this file until slurmdbd has taken them.
_QUEUED_RECORDS = "dbd.messages"


@alone()
def prepare(step: StepContext, server: BackupHost, purpose: str) -> str:
    """Return the folder for the archive pieces."""
    folder = server.new_staging(purpose)
    server.hand_over(folder)
    return folder


@alone()
def verify(step: StepContext, server: BackupHost, purpose: str, pieces: Sequence[Piece]) -> None:
    for piece in pieces:
        fault = fault_of(server.staging(purpose), piece)
        if fault:
            raise RefusedError(f"The backup arrived damaged on {server.host.name}: {fault}. Repeat the restore.")


@alone()
def stop_daemons(step: StepContext, server: BackupHost, request: RestoreRequest) -> str:
    """Return the folder that keeps the replaced data."""
    runner = server.host.runner()
    put_back_slurm_conf(server)
    # Nothing is replaced before the primary has a journal, or after it has removed it. Any other journal is then stale.
    earlier = read_journal() if request.continues else None
    journal = earlier or Journal(os.path.join(KEPT, request.stamp), [])
    new = [name for name in request.daemons if name not in journal.daemons]
    running = [name for name in new if Service(runner, name).is_active()]
    write_journal(
        journal._replace(parts=request.parts, daemons=[*journal.daemons, *new], running=[*journal.running, *running])
    )
    unfinished.hold(runner, request.daemons)
    step.changes += [f"stop {daemon}" for daemon in request.daemons]
    if "configuration" in request.parts:
        keep("files", lambda folder: files.pack_files(folder, "files.tar.gz", paths_to_keep(server, request)))
    return journal.kept


@alone()
def replace_controller(
    step: StepContext, server: BackupHost, request: RestoreRequest, highest_id: int, gap: int
) -> Optional[int]:
    """Return the next job id if the state is replaced. It is `gap` above the highest known id."""
    if names.CONTROLLER in request.archives:
        _restore_files(server, request)
        step.changes.append("replace the controller's files")
    if names.STORED in request.archives:
        # Existing files are newer, and may hold days that the restored database lacks.
        part = request.archives[names.STORED]
        files.unpack_files(server.staging("restore"), part.pieces, part.paths, lambda path: not os.path.lexists(path))
    host = server.host._replace(roles=["primary"], manage_packages=False, manage_services=True)
    for change in surroundings_changes(server.host.runner(), host, read_slurm_conf(server.path("slurm.conf"))):
        change.apply()
    if names.STATE not in request.archives:
        return None
    step.changes.append("replace the state")
    return _replace_state(server, request, highest_id, gap)


@alone()
def finish(step: StepContext, server: BackupHost, drops_replaced_tables: bool) -> None:
    journal = read_journal()
    unfinished.finish(server.host.runner(), journal.daemons if journal else [])
    if drops_replaced_tables:
        table_swap.drop(server.database(), REPLACED)


@alone()
def clean_up(step: StepContext, server: BackupHost, request: RestoreRequest, purpose: str) -> None:
    if names.DATABASE in request.archives and purpose == "restore":
        drop_loaded_tables(server, request)
    server.remove_staging(purpose)


def _restore_files(server: BackupHost, request: RestoreRequest) -> None:
    folder, part, config_dir = server.staging("restore"), request.archives[names.CONTROLLER], server.host.config_dir
    if request.is_drill:
        make_folder(config_dir)
        saved = files.controller_texts(folder, part, config_dir)
        for name, text in drill.controller_files(config_dir, saved, request.drill_slurmdbd).items():
            write_atomically(server.path(name), text)
    else:
        files.restore_part(folder, part, config_dir, files.is_not_slurmdbds)


def _replace_state(server: BackupHost, request: RestoreRequest, highest_id: int, gap: int) -> int:
    state_dir = state_dir_for(server, request)
    if not kept_folder("state"):
        record_highest_id((state.next_job_id(state_dir) or 1) - 1)
        write_journal(current_journal()._replace(state_dir=state_dir))
        keep("state", lambda folder: state.pack_state(folder, names.STATE, state_dir, verbatim=True))

    def is_replaced(name: str) -> bool:
        """The queued records belong to the database."""
        return "database" in request.parts or name != _QUEUED_RECORDS

    state.clear_state(state_dir, is_replaced)
    # If a JWT key was restored into the folder, root now owns the folder.
    for change in folder_changes([state_dir], server.settings().get("slurmuser", "root")):
        change.apply()
    wanted = drill.is_wanted_state if request.is_drill else is_replaced
    state.unpack_state(server.staging("restore"), request.archives[names.STATE].pieces, state_dir, wanted=wanted)
    number = next_id(max(highest_id, current_journal().highest_id), gap, server.settings())
    state.set_next_job_id(state_dir, number)
    server.host.runner().attempt(["sync", "--file-system", state_dir])
    return number


def next_id(highest: int, gap: int, settings: Mapping[str, str]) -> int:
    """Past MaxJobId, Slurm itself starts again at FirstJobId."""
    first, last = (int(settings.get(key, default)) for key, default in (("firstjobid", "1"), ("maxjobid", "67043328")))
    number = max(highest + 1 + gap, first)
    return number if number < last else first + (number - last) % (last - first)
