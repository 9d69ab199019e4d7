"""The decisions of backup.yml. Each stage reads the results that earlier tasks registered."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any

from ansible.template import Templar

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.backup import files
from ...module_utils._slurm.backup.last import LastBackup
from ...module_utils._slurm.backup.manifest import SNAPSHOTS, Manifest, Part
from ...module_utils._slurm.backup.space import Disk, Need, check_space, in_words
from ...module_utils._slurm.backup.store import name_for
from ...module_utils._slurm.backup.taking import files_part
from .._cluster_layout import ClusterLayout
from .._hostvars import Variables, plain
from .._planning.values import whole_number
from .actions import found_by_host
from .moves import local_folder, moves, need_of_passing, seconds_to_process
from .snapshots import snapshot_folder
from .variables import Place, read_place, variables_of

# A compressed dump is far smaller than its rows. If it is not, archiving stops before the disk is full.
_DUMP_COMPRESSION_RATIO = 2
Result = dict[str, object]


class Backup:
    def __init__(self, templar: Templar, task_vars: Mapping[str, Any], warn: Callable[[str], None]) -> None:
        self._task_vars, self._warn, groups = task_vars, warn, task_vars["groups"]
        self._variables = Variables(templar, task_vars)
        self._place = read_place(self._variables, groups)
        self._keep = whole_number(self._variables, "backup_keep", ", or 0 to keep all")
        layout = ClusterLayout(groups)
        self._primary, self._database = layout.controllers[0], next(iter(layout.databases), "")
        self._primary_variables = variables_of(self._primary, templar, task_vars)

    def hosts(self) -> Result:
        stored = [self._primary_variables.get("maintenance_state_dir") or "/var/lib/hpcops/maintenance"]
        stored.append(self._primary_variables.get("slurm_usage_store"))
        requests = [
            {
                "host": host,
                "is_primary": host == self._primary,
                "is_database": host == self._database,
                "stored": [str(path) for path in stored if path],
            }
            for host in dict.fromkeys(filter(None, (self._primary, self._database)))
        ]
        return {"requests": requests, "primary": self._primary, "database": self._database}

    def name(self) -> Result:
        controller = self._inspected()[self._primary]["controller"]
        cluster, declared = controller["cluster"], str(self._primary_variables.get("slurm_cluster_name") or "").lower()
        if declared not in ("", cluster):
            raise RefusedError(f"{self._primary} runs the cluster {cluster}, and slurm_cluster_name is {declared}.")
        if controller["has_slurmdbd"] and not self._database:
            self._warn("The accounting database is not in this backup, since no host is in the group slurm_database.")
        return {
            "store_host": self._place.host or self._primary,
            "store": {
                "host": self._place.host,
                "dir": self._place.folder,
                "cluster": cluster,
                "name": name_for(cluster, time.time()),
            },
        }

    def space(self) -> Result:
        sizes, snapshots = self._sizes(), files.size_of(self._snapshots())
        needs = [
            Need(host, Disk(**next(iter(found.values()))["disk"]), sizes[host], "set backup_work_dir")
            for host, found in self._inspected().items()
        ]
        controller = self._inspected()[self._primary]["controller"]
        needs.append(Need(self._primary, Disk(**controller["trial_disk"]), controller["trial_size"], "set TMPDIR"))
        disk = Disk(**plain(self._task_vars["__backup_begun"]["found"]["disk"]))
        needs.append(Need(self._place.host_in_words, disk, sum(sizes.values()) + snapshots, "set backup_dir"))
        check_space([*needs, need_of_passing(snapshots)] if self._place.host else needs)
        cluster = self._store()["cluster"]
        requests = [{**request, "cluster": cluster} for request in plain(self._task_vars["__backup_hosts"]["requests"])]
        return {"requests": requests, "extra_lease": seconds_to_process(sum(sizes.values()) * _DUMP_COMPRESSION_RATIO)}

    def moves(self) -> Result:
        packed = found_by_host(self._task_vars["__backup_packed"])
        target = self._place._replace(folder=str(self._task_vars["__backup_begun"]["found"]["path"]))
        document: dict[str, Any] = {}
        parts: dict[str, object] = {}
        steps = []
        for host, found in packed.items():
            for share in (found[role] for role in ("controller", "database") if role in found):
                document.update(share)
                parts.update(share["parts"])
                pieces = [piece for part in share["parts"].values() for piece in Part.from_dict(part).pieces]
                steps += moves(pieces, Place(host, found["folder"]), target)
        if self._snapshots():
            source = Place("", tempfile.mkdtemp(dir=local_folder())) if target.host else target
            part = files_part(source.folder, SNAPSHOTS, self._snapshots())
            parts[SNAPSHOTS] = part.as_dict()
            steps += moves(part.pieces, source, target)
        manifest = Manifest.from_dict({**document, "parts": parts})
        return {"moves": steps, "store": {**self._store(), "manifest": manifest.as_dict(), "keep": self._keep or 0}}

    def end(self) -> Result:
        """This stage also runs after a failure."""
        name, finished = self._store()["name"], plain(self._task_vars.get("__backup_finished", {}).get("found", {}))
        result: Result = {"name": "", "path": "", "host": self._place.host, "bytes": 0, "pruned": []}
        last, summary = None, "A backup can be taken. There is enough disk space."
        if os.path.basename(finished.get("path", "")) == name:
            manifest = Manifest.from_dict(plain(self._task_vars["__backup_moves"]["store"]["manifest"]))
            where = f"{finished['path']} on {self._place.host_in_words}"
            last = LastBackup(name, manifest.time, manifest.size, where)._asdict()
            result.update(name=name, path=finished["path"], bytes=manifest.size, pruned=finished["pruned"])
            summary = _summary(manifest, where, finished["pruned"])
        requests = [{"host": host, "last": last if host == self._primary else None} for host in self._inspected()]
        return {"requests": requests, "result": result, "summary": summary}

    def _inspected(self) -> dict[str, Any]:
        """The inspection results by host. The database is missing until it has been measured."""
        found = {self._primary: plain(self._task_vars["__backup_controller"]["found"])}
        if database := self._task_vars.get("__backup_database", {}).get("found"):
            found.setdefault(self._database, {}).update(plain(database))
        return found

    def _sizes(self) -> dict[str, int]:
        return {
            host: found.get("controller", {}).get("size", 0)
            + found.get("database", {}).get("size", 0) // _DUMP_COMPRESSION_RATIO
            for host, found in self._inspected().items()
        }

    def _snapshots(self) -> list[str]:
        return files.outermost([snapshot_folder(self._variables)])

    def _store(self) -> Any:
        return plain(self._task_vars["__backup_named"]["store"])


def _summary(manifest: Manifest, where: str, pruned: list[str]) -> str:
    running, waiting = len(manifest.running_jobs.split()), len(manifest.waiting_jobs.split())
    sentences = [
        f"The backup is {where} ({in_words(manifest.size)}, Slurm {manifest.release}).",
        f"Jobs: {running:,} running, {waiting:,} waiting.",
    ]
    if manifest.is_proven:
        sentences.append("An isolated slurmctld has loaded its state.")
    if not manifest.clusters:
        sentences.append("It has no database.")
    if pruned:
        sentences.append(f"Pruned: {', '.join(pruned)}.")
    return " ".join(sentences)
