"""Gives up an unfinished restore, and returns to what it replaced. Each step can be repeated."""

import os
from typing import Iterable, List, Optional

from ..host import table_swap
from ..host.database import LOADED
from ..host.state_folder import state_dir_in
from ..operations.step import StepContext
from . import files, state, unfinished
from .kept import kept_folder, pieces_in
from .manifest import Part
from .pieces import reading, unpacked
from .rehearsing import restart_in_place
from .restarting import Restart, put_back_slurm_conf
from .server import BackupHost, alone
from .unfinished import Journal


def read_unfinished(step: StepContext, server: BackupHost) -> Optional[Journal]:
    return unfinished.read_journal()


@alone()
def stop_daemons(step: StepContext, server: BackupHost) -> None:
    unfinished.hold(server.host.runner(), unfinished.current_journal().daemons)
    put_back_slurm_conf(server)


@alone()
def go_back(step: StepContext, server: BackupHost) -> None:
    """The files come last, because they say where the database and the state are."""
    journal, dump, kept_state = unfinished.current_journal(), kept_folder("database"), kept_folder("state")
    if "slurmdbd" in journal.daemons and "database" in journal.parts and os.path.exists(server.path("slurmdbd.conf")):
        for warning in _put_back_database(server, dump):
            step.warn(warning)
        step.changes.append("put back the database")
    if kept_state:
        state_dir = journal.state_dir or state_dir_in(server.settings())
        state.clear_state(state_dir)
        state.unpack_state(kept_state, pieces_in(kept_state), state_dir)
        step.changes.append("put back the state")
    folder = kept_folder("files")
    if folder:
        files.restore_part(folder, Part(pieces_in(folder), 0, ["/"]), server.host.config_dir, lambda _: True)
        step.changes.append("put back the files")


def plan_start(step: StepContext, server: BackupHost) -> Restart:
    return restart_in_place(server)


def _put_back_database(server: BackupHost, dump: str) -> List[str]:
    """Return warnings."""

    def lines() -> Iterable[bytes]:
        return reading(unpacked(dump, pieces_in(dump))) if dump else ()

    database = server.database()
    if table_swap.switch_back(database):
        warnings = table_swap.define(database, table_swap.definitions_in(lines()))
    else:
        has_tables = any(line.startswith(b"CREATE TABLE") for line in lines())
        warnings = table_swap.replace(database, lines()) if has_tables else []
    table_swap.drop(database, LOADED)
    return warnings
