"""The steps on backup_dir. The same code runs on the control node and on backup_host."""

import contextlib
import os
import pwd
from typing import Iterator, List, NamedTuple, Optional, Tuple

from ..._errors import InputError
from ..host.effective_user import as_user
from ..operations.step import StepContext
from .manifest import Manifest
from .origin import Origin, origin_of
from .space import Disk, disk_of
from .store import Store


class BackupDir(NamedTuple):
    """One cluster's backups in backup_dir."""

    folder: str
    cluster: str
    controller: str  # the primary's name in Slurm
    uid: int  # the user who transfers the files, and as whom the steps run


class Opened(NamedTuple):
    name: str
    path: str
    manifest: Manifest
    origin: Origin


# The context is None on the control node.
def begin(step: Optional[StepContext], backup_dir: BackupDir, name: str, check_mode: bool) -> Tuple[str, Disk]:
    """Return the folder of the unfinished backup, and its disk."""
    with _store(backup_dir) as store:
        if not check_mode:
            store.begin(name)
        return store.partial(name), disk_of(store.folder)


def finish(
    step: Optional[StepContext], backup_dir: BackupDir, name: str, manifest: Manifest, keep: int
) -> Tuple[str, List[str]]:
    """Return the backup's path, and the names of the pruned backups."""
    with _store(backup_dir) as store:
        store.finish(name, manifest)
        return store.path(name), store.prune(keep, name)


def abandon(step: Optional[StepContext], backup_dir: BackupDir, name: str) -> None:
    with _store(backup_dir) as store:
        store.remove_unfinished(name)


def open_backup(step: Optional[StepContext], backup_dir: BackupDir, wanted: str) -> Opened:
    with _store(backup_dir) as store:
        name = store.find(wanted)
        manifest = store.verified(name)
        return Opened(name, store.path(name), manifest, origin_of(store.path(name), manifest))


@contextlib.contextmanager
def _store(backup_dir: BackupDir) -> Iterator[Store]:
    folder = backup_dir.folder
    if folder == "~" or folder.startswith("~/"):
        folder = pwd.getpwuid(backup_dir.uid).pw_dir + folder[1:]
    store = Store(os.path.abspath(folder), backup_dir.cluster, backup_dir.controller)
    try:
        with as_user(backup_dir.uid):
            yield store
    except OSError as error:
        raise InputError(
            f"{error.filename or store.folder}: {error.strerror}. backup_dir must be a folder with free space that is "
            f"accessible to the user with the id {backup_dir.uid}."
        ) from error
