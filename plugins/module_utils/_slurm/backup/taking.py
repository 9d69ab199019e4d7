"""The steps of a backup on the primary controller and on the database host."""

import contextlib
import os
import pwd
import tempfile
import time
from typing import Callable, Dict, List, Sequence

from ..._errors import ClusterError, CommandError, InputError, RefusedError
from ..budget.status import read_budgets
from ..client import SlurmClient
from ..host import keys
from ..host.installation import installed_release, slurm_uid
from ..host.state_folder import state_dir_in
from . import files, history, proof, state, unfinished
from . import manifest as parts
from .database import has_client
from .manifest import Manifest, Part
from .pieces import pack
from .server import Server
from .space import disk_of

Warn = Callable[[str], None]


def inspect_controller(server: Server, stored: Sequence[str]) -> Dict[str, object]:
    settings = server.settings()
    if "clustername" not in settings:
        raise InputError(f"{server.path('slurm.conf')} is missing or names no cluster, so there is nothing to back up.")
    state_dir = state_dir_in(settings)
    if not state.has_state(state_dir) and not is_up(server.slurm()):
        raise RefusedError(f"{state_dir} holds no state, and slurmctld does not answer. Start it, or run restore.yml.")
    paths = [*files.configuration_paths(server.config_dir, server.name, "slurm.conf"), *stored_paths(server, stored)]
    return {
        "cluster": settings["clustername"].lower(),
        "has_slurmdbd": "slurmdbd" in settings.get("accountingstoragetype", ""),
        "size": state.state_size(state_dir) + files.size_of(paths),
        "disk": disk_of(server.work_dir)._asdict(),
        # The isolated slurmctld gets a copy of a copy.
        "trial_size": 2 * state.state_size(state_dir, with_scripts=False),
        "trial_disk": disk_of(tempfile.gettempdir())._asdict(),
    }


def inspect_database(server: Server, check_mode: bool, warn: Warn) -> Dict[str, object]:
    unfinished.refuse_if_unfinished()
    database, size = server.database(), 0
    installs = server.manage_packages and not has_client(server.runner())
    if installs and check_mode:
        warn(f"{server.name} would get MariaDB's client. Without it, the database's login and size are not checked.")
    else:
        server.install_client()
        size = database.size()
    return {"changed": installs, "size": size, "disk": disk_of(server.work_dir)._asdict()}


def pack_controller(server: Server, folder: str, stored: Sequence[str], warn: Warn) -> Manifest:
    settings, slurm = server.settings(), server.slurm()
    state_dir, has_slurmdbd = state_dir_in(settings), "slurmdbd" in settings.get("accountingstoragetype", "")
    before = slurm.situation() if is_up(slurm) else None
    if before:
        proof.save_everything(slurm, state_dir, has_slurmdbd)
    moment = int(time.time())
    pieces = state.pack_state(folder, parts.STATE, state_dir)
    after = slurm.situation() if before else None
    spent = spent_of_budgets(slurm) if before and has_slurmdbd else {}
    proven = proof.prove(server.runner(), server.config_dir, folder, pieces)
    if proven.skipped:
        warn(f"The copy of the state was not verified, since {proven.skipped}.")
    jobs = proof.jobs_in_copy(proven.seen, before, after)

    packed = {parts.STATE: Part(pieces, state.state_size(state_dir), [])}
    paths = files.configuration_paths(server.config_dir, server.name, "slurm.conf")
    packed[parts.CONTROLLER] = files_part(folder, parts.CONTROLLER, paths, files.is_not_slurmdbds)
    if stored_paths(server, stored):
        packed[parts.STORED] = files_part(folder, parts.STORED, stored_paths(server, stored))
    key = keys.current_key()
    if key:
        packed[parts.KEY] = Part(pack(folder, parts.KEY, [key]), len(key), [])
    return Manifest(
        cluster=settings["clustername"].lower(),
        time=moment,
        release=str(installed_release(server.runner(), "slurmctld") or ""),
        uid=slurm_uid(),
        config_dir=os.path.abspath(server.config_dir),
        state_dir=state_dir,
        next_job_id=proven.next_job_id,
        running_jobs=" ".join(number for number, job in jobs.items() if job.is_running),
        waiting_jobs=" ".join(number for number, job in jobs.items() if not job.is_running),
        is_proven=not proven.skipped,
        spent=spent,
        parts=packed,
    )


def pack_database(server: Server, folder: str, cluster: str) -> Dict[str, object]:
    """Return the database's fields of the manifest."""
    database = server.database()
    clusters = history.clusters_in(database)
    if cluster not in clusters:
        raise RefusedError(f"The database {database.login.name} does not know the cluster {cluster}. Check slurmdbd.")
    dump = Part(pack(folder, parts.DATABASE, database.dump()), database.size_on_disk(), [])
    own = files_part(folder, parts.SLURMDBD, files.configuration_paths(server.config_dir, server.name, "slurmdbd.conf"))
    return {
        "database_release": str(installed_release(server.runner(), "slurmdbd") or ""),
        "clusters": clusters,
        "busiest_day": history.busiest_day(database, cluster, int(time.time())),
        "parts": {parts.DATABASE: dump.as_dict(), parts.SLURMDBD: own.as_dict()},
    }


def stored_paths(server: Server, stored: Sequence[str]) -> List[str]:
    """A relative path is in the login user's home folder, as it is for the report."""
    home = pwd.getpwuid(server.login_uid).pw_dir
    paths = (path[2:] if path.startswith("~/") else os.path.expanduser(path) for path in stored)
    return files.outermost(os.path.join(home, path) for path in paths)


def files_part(folder: str, name: str, paths: List[str], wanted: files.Filter = lambda _: True) -> Part:
    return Part(files.pack_files(folder, name, paths, wanted), files.size_of(paths), paths)


def is_up(slurm: SlurmClient) -> bool:
    with contextlib.suppress(CommandError):
        return any(slurm.controllers_up())
    return False


def spent_of_budgets(slurm: SlurmClient) -> Dict[str, str]:
    """For display only. The result is empty if slurmdbd does not answer."""
    with contextlib.suppress(ClusterError):
        return {str(row["account"]): f"{row['spent']} {row['currency']}".strip() for row in read_budgets(slurm, 1)[0]}
    return {}
