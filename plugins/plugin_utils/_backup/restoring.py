"""The decisions of restore.yml. Each stage reads the results that earlier tasks registered."""

import dataclasses
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ...module_utils._errors import InputError, RefusedError
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.found import Found
from ...module_utils._slurm.backup.history import Since
from ...module_utils._slurm.backup.manifest import Manifest
from ...module_utils._slurm.backup.node import NodeFound
from ...module_utils._slurm.backup.pieces import fault_of, unpacked
from ...module_utils._slurm.backup.space import check_space
from ...module_utils._slurm.host.keys import digest
from .._cluster_layout import ClusterLayout
from .._hostvars import Variables, plain
from .._key_file import read_key
from .._planning.hosts import Surveyed, read_hosts
from .._planning.values import whole_number
from .._steps.step import Step
from . import since
from .actions import found_by_host
from .context import ALLOWED, PARTS, RestoreContext
from .installing import Key, installation
from .moves import local_folder, moves, need_of_passing, seconds_to_process
from .refusals import job_refusals, needs, refusals
from .snapshots import restore_snapshots, snapshot_folder
from .variables import Place, read_place, read_words, variables_of

Result = dict[str, object]


class Restoring:
    def __init__(self, templar: Templar, loader: DataLoader, task_vars: Mapping[str, Any], check_mode: bool) -> None:
        self._task_vars, self._loader, self._check_mode = task_vars, loader, check_mode
        self._variables, self._layout = Variables(templar, task_vars), ClusterLayout(task_vars["groups"])
        # A retired node may still run jobs.
        self._nodes = list(map(str, task_vars["groups"].get("slurm_compute", ())))
        self._primary = self._layout.controllers[0]
        self._place = read_place(self._variables, task_vars["groups"])
        self._primary_variables = variables_of(self._primary, templar, task_vars)
        self._parts = read_words(self._variables, "restore_parts", PARTS)
        self._allow = read_words(self._variables, "restore_allow", ALLOWED)
        self._gap = whole_number(self._variables, "restore_job_id_gap", "")

    def find(self) -> Result:
        cluster = str(self._variables.get("restore_confirm") or "").strip().lower()
        declared = str(self._primary_variables.get("slurm_cluster_name") or "").lower()
        if not cluster or declared not in ("", cluster):
            raise RefusedError(
                "Nothing was changed. A restore discards all later changes. To confirm, set restore_confirm to "
                + (f"the cluster's name, {declared}." if declared else "the cluster's name.")
            )
        if not self._parts:
            raise InputError(f"restore_parts is empty. Give any of {', '.join(PARTS)}.")
        name = str(self._variables.get("restore_from") or "latest").strip()
        store = {"host": self._place.host, "dir": self._place.folder, "cluster": cluster, "name": name}
        return {"store": store, "primary": self._primary, "store_host": self._place.host or self._primary}

    def hosts(self) -> Result:
        context = self._backup()
        own = [context.manifest.parts[name] for name in self._for_control_node(context)]
        pieces = [piece for part in own for piece in part.pieces]
        if self._place.host:
            check_space([need_of_passing(sum(piece.size for piece in pieces))])
        return {"requests": self._requests(context), "moves": moves(pieces, self._source(), Place("", local_folder()))}

    def check(self) -> Result:
        context = self._context("__restore_node")
        steps, problems = self._installation(context)
        if problems := [*refusals(context), *problems]:
            raise RefusedError(" ".join(["Nothing was changed.", *dict.fromkeys(problems)]))
        check_space(needs(context))
        primary = context.servers[self._primary]
        size = sum(part.size for part in context.manifest.parts.values())
        size += sum(sum(server.sizes.values()) for server in context.servers.values())
        return {
            "said": " ".join(since.in_words(context)),
            "extra_lease": seconds_to_process(size),
            "asks_nodes_again": "state" in context.parts and "jobs" not in context.allow and primary.is_up,
            "names": [step.name for step in steps],
            "steps": {step.name: dataclasses.asdict(step) for step in steps},
            "databases": [request for request in self._requests(context) if "slurmdbd" in request["daemons"]],
        }

    def moves(self) -> Result:
        context, steps = self._backup(), []
        for host, found in found_by_host(self._task_vars["__restore_prepared"]).items():
            pieces = [piece for part in context.archives(host).values() for piece in part.pieces]
            steps += moves(pieces, self._source(), Place(host, found["folder"]))
        return {"moves": steps}

    def recheck(self) -> Result:
        """A controller that was running may have started jobs since the first check."""
        if problems := job_refusals(self._context("__restore_node_again")):
            raise RefusedError(f"The daemons are stopped, and nothing is replaced yet. {problems[0]}")
        return {}

    def controllers(self) -> Result:
        context, loaded = self._context("__restore_node"), found_by_host(self._task_vars["__restore_loaded"]).values()
        highest = max([since.highest_known_id(context), *(found.get("highest_id", 0) for found in loaded)])
        ids = {"highest": highest, "gap": since.gap(context) if self._gap is None else self._gap}
        requests = {request["host"]: request for request in self._requests(context)}
        has_slurmdbd = names.DATABASE in context.manifest.parts and bool(context.databases)
        order = [("slurmdbd", context.databases if has_slurmdbd else []), ("slurmctld", context.controllers)]
        starts = [
            {"host": host, "daemon": daemon, "has_slurmdbd": has_slurmdbd, "archives": {}}
            for daemon, hosts in order
            for host in hosts
        ]
        return {"requests": [{**requests[host], "ids": ids} for host in context.controllers], "starts": starts}

    def summary(self) -> Result:
        context = self._context("__restore_node")
        if names.SNAPSHOTS in self._for_control_node(context):
            restore_snapshots(
                self._local_source_folder(), context.manifest.parts[names.SNAPSHOTS], snapshot_folder(self._variables)
            )
        kept = {host: one["kept"] for host, one in found_by_host(self._task_vars["__restore_held"]).items()}
        next_id = found_by_host(self._task_vars["__restore_replaced"])[self._primary].get("next_job_id")
        done = [part for part in PARTS if part in context.parts and (part != "database" or context.replaces_database)]
        said = [f"Restored from {context.name}: {', '.join(done)}."]
        if not any(server.since for server in context.servers.values()):
            late = (found.get("since") for found in found_by_host(self._task_vars["__restore_loaded"]).values())
            said += [since.history_in_words(Since(**found)) for found in late if found]
        if next_id:
            said.append(f"The next job id is {next_id}.")
        said += self._confirmed(context, next_id)
        said.append("The replaced data is in " + ", ".join(f"{path} on {host}" for host, path in kept.items()) + ".")
        said.append("Run site.yml next, to update the other hosts and to apply later inventory changes.")
        return {"said": " ".join(said), "result": {"name": context.name, "next_job_id": next_id, "kept": kept}}

    def _confirmed(self, context: RestoreContext, next_id: int | None) -> list[str]:
        live, manifest = plain(self._task_vars["__restore_confirmed"]["found"]), context.manifest
        said = [f"Spent of budgets: {since.budgets_in_words(live['spent'])}."] if live["spent"] else []
        if not next_id:
            return said
        jobs = {*manifest.running_jobs.split(), *manifest.waiting_jobs.split()}
        if lost := sorted(jobs - set(live["jobs"].split()), key=int):
            raise RefusedError(
                f"slurmctld runs on the restored state, but lacks {len(lost):,} of its jobs: {', '.join(lost[:20])}. "
                "See its log."
            )
        if live["next_job_id"] < next_id:
            raise RefusedError(
                f"slurmctld runs, but its next job id is {live['next_job_id']}. Set FirstJobId to {next_id} at once."
            )
        return [f"The controller has the backup's {len(jobs):,} running and waiting jobs.", *said]

    def _backup(self) -> RestoreContext:
        opened = plain(self._task_vars["__restore_opened"]["found"])
        controllers, databases = self._layout.controllers, self._layout.databases
        manifest = Manifest.from_dict(opened["manifest"])
        return RestoreContext(
            opened["name"], manifest, self._parts, self._allow, controllers, databases, int(time.time())
        )

    def _context(self, node_result_variable: str) -> RestoreContext:
        servers = {
            host: Found(**found) for host, found in found_by_host(self._task_vars["__restore_inspected"]).items()
        }
        compute = self._nodes
        results = {name: self._task_vars["hostvars"][name].get(node_result_variable, {}) for name in compute}
        nodes = {name: NodeFound(**plain(result["found"])) for name, result in results.items() if "found" in result}
        unasked = [name for name in compute if name not in nodes]
        for name in unasked:
            if "msg" in results[name] and not (results[name].get("unreachable") or results[name].get("skipped")):
                raise RefusedError(
                    f"Nothing was replaced. {name} cannot be asked for its jobs: {results[name]['msg']} Fix that, or "
                    "leave it out with --limit."
                )
        return dataclasses.replace(self._backup(), servers=servers, nodes=nodes, unasked=unasked)

    def _requests(self, context: RestoreContext) -> list[dict[str, Any]]:
        manifest = context.manifest
        return [
            {
                "host": host,
                "is_primary": host == self._primary,
                "is_database": host in context.databases[:1],
                "daemons": context.daemons(host),
                "parts": list(context.parts),
                "archives": {name: part.as_dict() for name, part in context.archives(host).items()},
                "paths": [
                    path for name, part in context.archives(host).items() if name != names.STORED for path in part.paths
                ],
                "cluster": manifest.cluster,
                "time": manifest.time,
                "state_dir": manifest.state_dir,
                "stamp": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(context.now)),
                "replaces_other_clusters": "other_clusters" in context.allow,
            }
            for host in context.hosts
        ]

    def _installation(self, context: RestoreContext) -> tuple[list[Step], list[str]]:
        groups = {"slurm_controller": context.controllers, "slurm_database": context.databases}
        primary = Surveyed.from_result(self._task_vars["__slurm_primary_survey"])
        hosts = read_hosts(self._task_vars["hostvars"], groups)
        return installation(context, hosts, primary, self._key(context, primary), self._check_mode)

    def _key(self, context: RestoreContext, primary: Surveyed) -> Key:
        if names.KEY in self._for_control_node(context):
            pieces = context.manifest.parts[names.KEY].pieces
            if fault := fault_of(self._local_source_folder(), pieces[0]):
                raise RefusedError(f"Nothing was changed. The munge key did not arrive whole: {fault}.")
            path = Path(local_folder(), "munge.key")
            path.write_bytes(b"".join(unpacked(self._local_source_folder(), pieces)))
            return Key(str(path), digest(path.read_bytes()))
        if own := str(self._primary_variables.get("slurm_munge_key") or ""):
            return Key(own, digest(read_key(self._loader, own, self._task_vars)))
        return Key("", primary.found.installation.key_digest if primary.found.installation else None)

    def _for_control_node(self, context: RestoreContext) -> list[str]:
        wanted = [names.SNAPSHOTS] if "munge_key" in context.allow else [names.SNAPSHOTS, names.KEY]
        return [name for name in wanted if name in context.manifest.parts and "configuration" in context.parts]

    def _source(self) -> Place:
        return self._place._replace(folder=str(self._task_vars["__restore_opened"]["found"]["path"]))

    def _local_source_folder(self) -> str:
        return local_folder() if self._place.host else self._source().folder
