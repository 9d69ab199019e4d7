"""The decisions of restore.yml. Each stage reads what the tasks before it have registered."""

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
from .._hostvars import Variables, plain
from .._key_file import read_key
from .._planning.hosts import Surveyed, read_hosts
from .._planning.values import whole_number
from .._steps.step import Step
from . import since
from .actions import found_by_host
from .case import ALLOWED, PARTS, Case
from .installing import Key, installation
from .locking import claim_to_take
from .moves import local_folder, moves, need_of_passing
from .refusals import job_refusals, needs, refusals
from .snapshots import restore_snapshots, snapshot_folder
from .variables import Place, read_place, read_words, variables_of

Result = dict[str, object]


class Restoring:
    def __init__(self, templar: Templar, loader: DataLoader, task_vars: Mapping[str, Any], check_mode: bool) -> None:
        self._task_vars, self._loader, self._check_mode = task_vars, loader, check_mode
        self._variables, self._groups = Variables(templar, task_vars), task_vars["groups"]
        self._place = read_place(self._variables, self._groups)
        self._primary = str(self._groups["slurm_controller"][0])
        self._of_primary = variables_of(self._primary, templar, task_vars)
        self._parts = read_words(self._variables, "restore_parts", PARTS)
        self._allow = read_words(self._variables, "restore_allow", ALLOWED)
        self._gap = whole_number(self._variables, "restore_job_id_gap", "")
        # The entry point `data` leaves the installation, the nodes and the daemons' start to its caller.
        self._is_whole = bool(task_vars["__restore_is_whole"])

    def find(self) -> Result:
        cluster = str(self._variables.get("restore_confirm") or "").strip().lower()
        declared = str(self._of_primary.get("slurm_cluster_name") or "").lower()
        if not cluster or declared not in ("", cluster):
            raise RefusedError(
                "Nothing was changed. A restore takes the cluster back in time. To confirm it, set restore_confirm to "
                f"the cluster's name{', ' * bool(declared)}{declared}."
            )
        if not self._parts:
            raise InputError(f"restore_parts is empty. Give any of {', '.join(PARTS)}.")
        name = str(self._variables.get("restore_from") or "latest").strip()
        store = {"host": self._place.host, "dir": self._place.folder, "cluster": cluster, "name": name}
        return {"store": store, "store_host": self._place.host or self._primary}

    def hosts(self) -> Result:
        case = self._backup()
        own = [case.manifest.parts[name] for name in self._for_control_node(case)]
        pieces = [piece for part in own for piece in part.pieces]
        if self._place.host:
            check_space([need_of_passing(sum(piece.size for piece in pieces))])
        return {"requests": self._requests(case), "moves": moves(pieces, self._source(), Place("", local_folder()))}

    def check(self) -> Result:
        case = self._case("__restore_node")
        steps, problems = self._installation(case) if self._is_whole else ([], [])
        if problems := [*refusals(case), *problems]:
            raise RefusedError(" ".join(["Nothing was changed.", *dict.fromkeys(problems)]))
        check_space(needs(case))
        primary = case.servers[self._primary]
        size = sum(part.size for part in case.manifest.parts.values())
        claim = claim_to_take(primary.lock_holder, size + sum(sum(one.sizes.values()) for one in case.servers.values()))
        return {
            "said": " ".join(since.in_words(case)),
            "primary": self._primary,
            "config_dir": primary.config_dir,
            "claim": claim,
            "asks_nodes_again": self._is_whole and "state" in case.parts and "jobs" not in case.allow and primary.is_up,
            "names": [step.name for step in steps],
            "steps": {step.name: dataclasses.asdict(step) for step in steps},
            "databases": [request for request in self._requests(case) if "slurmdbd" in request["daemons"]],
            # The primary comes last, since it releases the lock.
            "ends": [{"host": host, "claim": None} for host in case.hosts if host != self._primary]
            + [{"host": self._primary, "claim": claim}],
        }

    def moves(self) -> Result:
        case, steps = self._backup(), []
        for host, found in found_by_host(self._task_vars["__restore_prepared"]).items():
            pieces = [piece for part in case.archives(host).values() for piece in part.pieces]
            steps += moves(pieces, self._source(), Place(host, found["folder"]))
        return {"moves": steps}

    def recheck(self) -> Result:
        """A controller that was running may have started jobs since the first check."""
        if problems := job_refusals(self._case("__restore_node_again")):
            raise RefusedError(f"The daemons are stopped, and nothing is replaced yet. {problems[0]}")
        return {}

    def controllers(self) -> Result:
        case, loaded = self._case("__restore_node"), found_by_host(self._task_vars["__restore_loaded"]).values()
        highest = max([since.highest_known_id(case), *(found.get("highest_id", 0) for found in loaded)])
        ids = {"highest": highest, "gap": since.gap(case) if self._gap is None else self._gap}
        requests = {request["host"]: request for request in self._requests(case)}
        has_slurmdbd = names.DATABASE in case.manifest.parts and bool(case.databases)
        order = [("slurmdbd", case.databases if has_slurmdbd else []), ("slurmctld", case.controllers)]
        starts = [
            {"host": host, "daemon": daemon, "has_slurmdbd": has_slurmdbd, "archives": {}}
            for daemon, hosts in order
            for host in hosts
        ]
        return {"requests": [{**requests[host], "ids": ids} for host in case.controllers], "starts": starts}

    def summary(self) -> Result:
        case = self._case("__restore_node")
        if names.SNAPSHOTS in self._for_control_node(case):
            restore_snapshots(
                self._own_folder(), case.manifest.parts[names.SNAPSHOTS], snapshot_folder(self._variables)
            )
        kept = {host: one["kept"] for host, one in found_by_host(self._task_vars["__restore_held"]).items()}
        next_id = found_by_host(self._task_vars["__restore_replaced"])[self._primary].get("next_job_id")
        done = [part for part in PARTS if part in case.parts and (part != "database" or case.replaces_database)]
        said = [f"Restored from {case.name}: {', '.join(done)}."]
        if not any(server.since for server in case.servers.values()):
            late = (found.get("since") for found in found_by_host(self._task_vars["__restore_loaded"]).values())
            said += [since.history_in_words(Since(**found)) for found in late if found]
        said += [f"The next job id is {next_id}."] * bool(next_id)
        said += self._confirmed(case, next_id) if self._is_whole else []
        said.append("What was replaced is in " + ", ".join(f"{path} on {host}" for host, path in kept.items()) + ".")
        said += [
            "Run site.yml next, for the other hosts and for what the inventory has changed since."
        ] * self._is_whole
        return {"said": " ".join(said), "result": {"name": case.name, "next_job_id": next_id, "kept": kept}}

    def _confirmed(self, case: Case, next_id: int | None) -> list[str]:
        live, manifest = plain(self._task_vars["__restore_confirmed"]["found"]), case.manifest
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

    def _backup(self) -> Case:
        opened = plain(self._task_vars["__restore_opened"]["found"])
        controllers, databases = (
            list(map(str, self._groups.get(name, ()))) for name in ("slurm_controller", "slurm_database")
        )
        manifest = Manifest.from_dict(opened["manifest"])
        return Case(opened["name"], manifest, self._parts, self._allow, controllers, databases, int(time.time()))

    def _case(self, of_nodes: str) -> Case:
        servers = {
            host: Found(**found) for host, found in found_by_host(self._task_vars["__restore_inspected"]).items()
        }
        compute = list(map(str, self._groups.get("slurm_compute", ()))) if self._is_whole else []
        results = {name: self._task_vars["hostvars"][name].get(of_nodes, {}) for name in compute}
        nodes = {name: NodeFound(**plain(result["found"])) for name, result in results.items() if "found" in result}
        unasked = [name for name in compute if name not in nodes]
        for name in unasked:
            if "msg" in results[name] and not (results[name].get("unreachable") or results[name].get("skipped")):
                raise RefusedError(
                    f"Nothing was replaced. {name} cannot be asked for its jobs: {results[name]['msg']} Mend that, or "
                    "leave it out with --limit."
                )
        return dataclasses.replace(self._backup(), servers=servers, nodes=nodes, unasked=unasked)

    def _requests(self, case: Case) -> list[dict[str, Any]]:
        manifest = case.manifest
        return [
            {
                "host": host,
                "is_primary": host == self._primary,
                "is_database": host in case.databases[:1],
                "daemons": case.daemons(host),
                "parts": list(case.parts),
                "archives": {name: part.as_dict() for name, part in case.archives(host).items()},
                "paths": [
                    path for name, part in case.archives(host).items() if name != names.STORED for path in part.paths
                ],
                "cluster": manifest.cluster,
                "time": manifest.time,
                "state_dir": manifest.state_dir,
                "stamp": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(case.now)),
                "replaces_other_clusters": "other_clusters" in case.allow,
            }
            for host in case.hosts
        ]

    def _installation(self, case: Case) -> tuple[list[Step], list[str]]:
        groups = {"slurm_controller": case.controllers, "slurm_database": case.databases}
        primary = Surveyed.from_result(self._task_vars["__slurm_primary_survey"])
        hosts = read_hosts(self._task_vars["hostvars"], groups)
        return installation(case, hosts, primary, self._key(case, primary), self._check_mode)

    def _key(self, case: Case, primary: Surveyed) -> Key:
        if names.KEY in self._for_control_node(case):
            pieces = case.manifest.parts[names.KEY].pieces
            if fault := fault_of(self._own_folder(), pieces[0]):
                raise RefusedError(f"Nothing was changed. The munge key did not arrive whole: {fault}.")
            path = Path(local_folder(), "munge.key")
            path.write_bytes(b"".join(unpacked(self._own_folder(), pieces)))
            return Key(str(path), digest(path.read_bytes()))
        if own := str(self._of_primary.get("slurm_munge_key") or ""):
            return Key(own, digest(read_key(self._loader, own, self._task_vars)))
        return Key("", primary.found.installation.key_digest if primary.found.installation else None)

    def _for_control_node(self, case: Case) -> list[str]:
        wanted = [names.SNAPSHOTS] + [names.KEY] * ("munge_key" not in case.allow)
        return [
            name for name in wanted if name in case.manifest.parts and "configuration" in case.parts and self._is_whole
        ]

    def _source(self) -> Place:
        return self._place._replace(folder=str(self._task_vars["__restore_opened"]["found"]["path"]))

    def _own_folder(self) -> str:
        return local_folder() if self._place.host else self._source().folder
