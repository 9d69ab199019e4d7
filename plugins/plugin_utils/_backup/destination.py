"""Checks where a restore would go. The backup says what to restore, and the inventory and the hosts say where."""

from collections.abc import Iterator, Mapping

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.database import address_of, login_of
from .._findings import by_finding
from .context import PARTS, RestoreContext


def destination_refusals(context: RestoreContext) -> list[str]:
    if context.is_drill:
        return list(_drill_refusals(context))
    databases = context.databases if context.stops_slurmdbd else ()
    return [*_host_refusals(context), *by_finding((host, _database_refusals(context, host)) for host in databases)]


def _drill_refusals(context: RestoreContext) -> Iterator[str]:
    servers, origin = context.servers, context.origin
    drill = f"{context.controllers[0]} is not the backup's controller, {fold(origin.controllers)}, so this is a drill."
    if len(context.controllers) > 1 or len(context.databases) > 1:
        yield f"{drill} Give it one controller and at most one database host."
    if in_use := [host for host, server in servers.items() if not (server.is_bare or server.is_drill_copy)]:
        yield f"{drill} A drill needs spare hosts, and {fold(in_use)} has the files of a cluster. Use another host."
    if set(context.parts) != set(PARTS):
        yield f"{drill} A drill restores all parts. Remove restore_parts."
    declared = [server.declared_database for server in servers.values()]
    if any(not login_of(address).is_ours for address in declared):
        yield f"{drill} A drill uses a database on its own host. Remove StorageHost from slurmdbd_config."
    if with_key := [host for host, server in servers.items() if origin.key_digest == server.key_digest != ""]:
        yield f"{drill} {fold(with_key)} has the cluster's munge key. Stop munge there, and remove the key."


def _host_refusals(context: RestoreContext) -> Iterator[str]:
    origin, primary = context.origin, context.servers[context.controllers[0]]
    controllers = fold(origin.controllers)
    advice = "Leave configuration out of restore_parts, and let site.yml write the files."
    has_moved_slurmdbd = context.databases and not context.is_among(origin.slurmdbd_hosts, context.databases)
    if not context.has_the_backups_controller:
        if origin.cluster_id and primary.cluster_id not in ("", origin.cluster_id):
            yield (
                f"{context.name} is a backup of another cluster with this name, whose controller is {controllers}. "
                "Choose another with restore_from. For a drill, use a spare host."
            )
        elif "configuration" in context.parts:
            yield f"The backup's slurm.conf is for the controller {controllers}, not {context.controllers[0]}. {advice}"
    elif "configuration" in context.parts and has_moved_slurmdbd:
        yield f"The backup's files are for a slurmdbd on {fold(origin.slurmdbd_hosts)}. {advice}"


def _database_refusals(context: RestoreContext, host: str) -> Iterator[str]:
    """Naming slurmdbd's host also names a database on that host. Any other must be in slurmdbd_config."""
    server = context.servers[host]
    declared, present = server.declared_database, server.database
    known = present or context.origin.database
    if not known or (present and not context.replaces_database):
        return
    named = {**known, **declared} if login_of(known).is_local else address_of(declared)
    if named != known and (present or "storagehost" not in declared):
        source = "its slurmdbd.conf" if present else "the backup's slurmdbd.conf"
        yield (
            f"{source} names the database {_in_words(known)}, and the inventory names {_in_words(named)}. A restore "
            "writes only to the inventory's database. Set StorageHost and StorageLoc in slurmdbd_config."
        )


def _in_words(address: Mapping[str, str]) -> str:
    return f"{address['storageloc']} on {address['storagehost']}:{address['storageport']}"
