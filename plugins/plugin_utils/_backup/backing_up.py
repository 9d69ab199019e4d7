"""The steps of a backup."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from ...module_utils._errors import ClusterError, RefusedError
from ...module_utils._slurm.backup import files, storing, taking
from ...module_utils._slurm.backup.last import LastBackup
from ...module_utils._slurm.backup.manifest import SNAPSHOTS, Manifest, Part
from ...module_utils._slurm.backup.space import Disk, Need, check_space, in_words
from ...module_utils._slurm.backup.store import name_for
from ...module_utils._slurm.backup.taking import ControllerFound, Packed
from .._engine.run import Run
from .._engine.steps import Step, reading, writing
from .._inventory import Inventory, private_folder
from .._planning.values import whole_number
from .moves import in_backup_dir, need_of_passing, on_server, seconds_to_process, transfers
from .snapshots import snapshot_folder
from .variables import Place, read_place

# A compressed dump is far smaller than its rows. If it is not, archiving stops before the disk is full.
_DUMP_COMPRESSION_RATIO = 2


class _Settings(NamedTuple):
    place: Place
    keep: int
    database: str  # the primary slurmdbd's host, if there is one
    declared_cluster: str
    stored: list[str]  # the folders on the primary controller in which the collection stores data
    snapshots: list[str]  # the report's folder on the control node, if it exists


def back_up(run: Run) -> dict[str, object]:
    """Return the variable backup_result."""
    settings = run.decide(_read_settings)
    inspect = on_server(taking.inspect_controller, settings.stored)
    found = run.on_controller(reading("Measure the controller's state and files"), inspect)
    if settings.declared_cluster not in ("", found.cluster):
        raise RefusedError(
            f"{run.controller} runs the cluster {found.cluster}, and slurm_cluster_name is {settings.declared_cluster}."
        )
    if found.has_slurmdbd and not settings.database:
        run.warn("The accounting database is not in this backup, since no host is in the group slurm_database.")
    backup = _Backup(run, settings, found, run.decide(lambda _: name_for(found.cluster, time.time())))
    with run.cleaning_up(backup.clean_up):
        return backup.take()


@dataclass
class _Backup:
    run: Run
    settings: _Settings
    controller: ControllerFound
    name: str
    packing_hosts: list[str] = field(default_factory=list)
    last: LastBackup | None = None  # set once the backup is complete

    def take(self) -> dict[str, object]:
        run, place, cluster = self.run, self.settings.place, self.controller.cluster
        step = writing("Create the backup's folder")
        folder, disk = in_backup_dir(run, step, place, cluster, storing.begin, self.name, run.check_mode)
        seconds = seconds_to_process(self._checked_size(disk) * _DUMP_COMPRESSION_RATIO)
        if run.check_mode:
            run.summary.note("A backup can be taken. There is enough disk space.")
            run.summary.changed(place.host or "localhost", [f"write the backup {self.name}"])
            return {"name": "", "path": "", "host": place.host, "bytes": 0, "pruned": []}
        manifest = self._transfer(self._pack(seconds), place._replace(folder=folder), seconds)
        step = Step("Verify the backup, and prune old backups", seconds=seconds)
        path, pruned = in_backup_dir(run, step, place, cluster, storing.finish, self.name, manifest, self.settings.keep)
        where = f"{path} on {place.host_in_words}"
        self.last = LastBackup(self.name, manifest.time, manifest.size, where)
        run.summary.note(_described(manifest, where))
        run.summary.changed(
            place.host or "localhost", [f"write the backup {self.name}", *(f"prune {name}" for name in pruned)]
        )
        return {"name": self.name, "path": path, "host": place.host, "bytes": manifest.size, "pruned": pruned}

    def clean_up(self) -> None:
        run, place = self.run, self.settings.place
        if not self.last and not run.check_mode:
            with contextlib.suppress(ClusterError):
                step = Step("Remove the unfinished backup")
                in_backup_dir(run, step, place, self.controller.cluster, storing.abandon, self.name)
        calls = [
            (host, on_server(taking.clean_up, self.last if host == run.controller else None, bool(self.last)))
            for host in self.packing_hosts
        ]
        run.in_turn(Step("Remove the temporary files, and record the backup on the controller"), calls)

    def _checked_size(self, backup_disk: Disk) -> int:
        """Raise if a disk lacks space. Return the estimated size of the backup."""
        run, settings, controller = self.run, self.settings, self.controller
        needs = [Need(run.controller, controller.disk, controller.size, "set backup_work_dir")]
        if settings.database:
            # This step may install a database client, so it follows every check that does not need the client.
            found = run.on_host(writing("Measure the database"), settings.database, on_server(taking.inspect_database))
            needs.append(
                Need(settings.database, found.disk, found.size // _DUMP_COMPRESSION_RATIO, "set backup_work_dir")
            )
        size = sum(need.size for need in needs)

        def check(_: Inventory) -> None:
            snapshots = files.size_of(settings.snapshots)
            trial = Need(run.controller, controller.trial_disk, controller.trial_size, "set TMPDIR")
            target = Need(settings.place.host_in_words, backup_disk, size + snapshots, "set backup_dir")
            check_space([*needs, trial, target, *([need_of_passing(snapshots)] if settings.place.host else [])])

        run.decide(check)
        return size

    def _pack(self, seconds: int) -> dict[str, Packed]:
        run, settings = self.run, self.settings
        self.packing_hosts = list(dict.fromkeys(filter(None, (run.controller, settings.database))))
        calls = []
        for host in self.packing_hosts:
            stored = settings.stored if host == run.controller else None
            cluster = self.controller.cluster if host == settings.database else None
            calls.append((host, on_server(taking.pack_server, stored, cluster)))
        packed = run.in_turn(Step("Archive the state, the files and the database", seconds=seconds), calls)
        return dict(zip(self.packing_hosts, packed, strict=True))

    def _transfer(self, packed: Mapping[str, Packed], target: Place, seconds: int) -> Manifest:
        run, settings = self.run, self.settings
        manifest = cast(Manifest, packed[run.controller].controller)
        sources: list[tuple[Place, Mapping[str, Part]]] = [
            (Place(run.controller, packed[run.controller].folder), manifest.parts)
        ]
        if database := settings.database and packed[settings.database].database:
            manifest = manifest._replace(
                database_release=database.release, clusters=database.clusters, busiest_day=database.busiest_day
            )
            sources.append((Place(settings.database, packed[settings.database].folder), database.parts))
        if settings.snapshots:
            sources.append(run.decide(lambda _: _pack_snapshots(settings.snapshots, target)))
        calls = [
            call
            for place, parts in sources
            for part in parts.values()
            for call in transfers(part.pieces, place, target)
        ]
        run.in_turn(Step("Transfer each archive piece to backup_dir", seconds=seconds), calls)
        return manifest._replace(parts={name: part for _, parts in sources for name, part in parts.items()})


def _read_settings(inventory: Inventory) -> _Settings:
    variables, primary = inventory.variables(role="backup"), inventory.variables(inventory.layout.controllers[0])
    stored = [primary.get("maintenance_state_dir") or "/var/lib/hpcops/maintenance", primary.get("slurm_usage_store")]
    return _Settings(
        place=read_place(variables, inventory.groups),
        keep=whole_number(variables, "backup_keep", ", or 0 to keep all") or 0,
        database=next(iter(inventory.layout.databases), ""),
        declared_cluster=str(primary.get("slurm_cluster_name") or "").lower(),
        stored=[str(path) for path in stored if path],
        snapshots=files.outermost([snapshot_folder(variables)]),
    )


def _pack_snapshots(paths: list[str], target: Place) -> tuple[Place, Mapping[str, Part]]:
    place = Place("", private_folder()) if target.host else target
    return place, {SNAPSHOTS: taking.files_part(place.folder, SNAPSHOTS, paths)}


def _described(manifest: Manifest, where: str) -> str:
    running, waiting = len(manifest.running_jobs.split()), len(manifest.waiting_jobs.split())
    sentences = [
        f"The backup is {where} ({in_words(manifest.size)}, Slurm {manifest.release}).",
        f"Jobs: {running:,} running, {waiting:,} waiting.",
    ]
    if manifest.is_proven:
        sentences.append("An isolated slurmctld has loaded its state.")
    if not manifest.clusters:
        sentences.append("It has no database.")
    return " ".join(sentences)
