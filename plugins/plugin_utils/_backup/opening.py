"""The first steps of a restore: read the variables, verify the backup, and inspect the hosts."""

import dataclasses
import time
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError, RefusedError
from ...module_utils._slurm.backup import found, node, storing
from ...module_utils._slurm.backup.node import NodeFound
from ...module_utils._slurm.backup.space import check_space
from .._engine.host import Host
from .._engine.run import Run
from .._engine.steps import reading
from .._inventory import Inventory
from .._planning.host_options import read_paths
from .._planning.values import flag, whole_number
from .context import ALLOWED, PARTS, RestoreContext
from .moves import in_backup_dir, local_folder, need_of_passing, transfers, with_request
from .snapshots import snapshot_folder
from .variables import Place, read_place, read_words


class RestoreSettings(NamedTuple):
    place: Place
    cluster: str
    name: str
    parts: list[str]
    allow: list[str]
    gap: int | None
    controllers: list[str]
    databases: list[str]
    nodes: list[str]
    snapshot_folder: str
    abandons: bool


def read_settings(inventory: Inventory) -> RestoreSettings:
    variables, layout = inventory.variables(), inventory.layout
    cluster = str(variables.get("restore_confirm") or "").strip().lower()
    declared = str(inventory.variables(layout.controllers[0]).get("slurm_cluster_name") or "").lower()
    abandons = flag(variables, "restore_abandon", False)
    if not (cluster or abandons) or (cluster and declared not in ("", cluster)):
        raise RefusedError(
            "Nothing was changed. A restore discards all later changes. To confirm, set restore_confirm to "
            + (f"the cluster's name, {declared}." if declared else "the cluster's name.")
        )
    if not (parts := read_words(variables, "restore_parts", PARTS)):
        raise InputError(f"restore_parts is empty. Give any of {', '.join(PARTS)}.")
    return RestoreSettings(
        place=read_place(variables, inventory.groups),
        cluster=cluster,
        name=str(variables.get("restore_from") or "latest").strip(),
        parts=parts,
        allow=read_words(variables, "restore_allow", ALLOWED),
        gap=whole_number(variables, "restore_job_id_gap", ""),
        controllers=layout.controllers,
        databases=layout.databases,
        # A retired node may still run jobs.
        nodes=list(map(str, inventory.groups.get("slurm_compute", ()))),
        snapshot_folder=snapshot_folder(variables),
        abandons=abandons,
    )


def open_backup(run: Run, settings: RestoreSettings) -> tuple[RestoreContext, Place]:
    """Return what is known of the servers, and the backup's folder."""
    step = reading("Find the backup and verify it")
    name, path, manifest, origin = in_backup_dir(
        run, step, settings.place, settings.cluster, storing.open_backup, settings.name
    )
    now, source = run.decide(lambda _: int(time.time())), settings.place._replace(folder=path)
    context = RestoreContext(
        name, manifest, settings.parts, settings.allow, settings.controllers, settings.databases, now, origin=origin
    )
    if source.host:
        pieces = [piece for part in context.for_control_node for piece in manifest.parts[part].pieces]
        run.decide(lambda _: check_space([need_of_passing(sum(piece.size for piece in pieces))]))
        fetches = transfers(pieces, source, Place("", local_folder()))
        run.in_turn(reading("Fetch the parts that the control node needs"), fetches)
    calls = [(host, with_request(found.inspect_server, context.request(host))) for host in context.hosts]
    servers = run.in_turn(reading("Inspect the existing state and database"), calls)
    return dataclasses.replace(context, servers=dict(zip(context.hosts, servers, strict=True))), source


def ask_nodes(
    run: Run, title: str, context: RestoreContext, asked: Sequence[str], nodes: Sequence[str]
) -> RestoreContext:
    results = run.try_in_parallel(reading(title), dict.fromkeys(asked, _inspect_node))
    for name, error in results.errors.items():
        raise RefusedError(
            f"Nothing was replaced. {name} cannot be asked for its jobs: {error} "
            "Fix that, or leave it out with --limit."
        )
    return dataclasses.replace(
        context, nodes=results.values, unasked=[name for name in nodes if name not in results.values]
    )


def _inspect_node(host: Host) -> NodeFound:
    return host.run(node.inspect_node, read_paths(host.variables))
