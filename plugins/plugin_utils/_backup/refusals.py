"""The reasons to refuse a restore, and the disk space that it needs."""

from collections.abc import Iterator

from ...module_utils._hostlist import fold
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.rehearsing import Outlook
from ...module_utils._slurm.backup.restored_database import other_clusters_in_words
from ...module_utils._slurm.backup.space import Need
from ...module_utils._slurm.change.losses import in_words
from ...module_utils._slurm.settings import parse_release
from ...module_utils._wording import short_list
from .._findings import by_finding
from .._planning.releases import mismatch
from .context import RestoreContext
from .destination import destination_refusals

_JOBS_NAMED = 20


def refusals(context: RestoreContext) -> list[str]:
    manifest = context.manifest
    found = by_finding((host, _server_refusals(context, host)) for host in context.hosts)
    found += destination_refusals(context)
    found += by_finding((name, _node_refusals(context, node.release)) for name, node in context.nodes.items())
    if context.replaces_database and not context.databases:
        found.append("The backup has a database, and no host is in slurm_database. Add one, or set restore_parts.")
    if list(context.parts) == ["database"] and not context.replaces_database:
        found.append("The backup has no database.")
    clusters = {*manifest.clusters, *(name for server in context.servers.values() for name in server.clusters or ())}
    others = sorted(clusters - {manifest.cluster})
    if others and context.replaces_database and not (context.is_drill or "other_clusters" in context.allow):
        found.append(other_clusters_in_words(others))
    return found


def job_refusals(context: RestoreContext, outlook: Outlook) -> list[str]:
    if outlook.failure:
        return [
            f"In a rehearsal, slurmctld does not start on the files and the state that would result. It says: "
            f"{outlook.failure}. Choose other restore_parts, or another backup."
        ]
    harm = list(harm_in_words(context, outlook))
    if not harm or "jobs" in context.allow:
        return []
    return [
        *harm,
        "Jobs keep running without a controller, so stop slurmctld and wait until they have ended, or choose other "
        'restore_parts. To go ahead all the same, add "jobs" to restore_allow.',
    ]


def harm_in_words(context: RestoreContext, outlook: Outlook) -> Iterator[str]:
    doomed = {**{int(job): nodes for job, nodes in outlook.killed.items()}, **context.doomed_jobs()}
    if named := [f"{job} on {fold(nodes)}" for job, nodes in sorted(doomed.items())]:
        yield (
            "The restored controller would kill the jobs that have started since the backup: "
            f"{short_list(named, _JOBS_NAMED)}."
        )
    if outlook.losses:
        yield f"A rehearsal shows that the restore loses {in_words(outlook.losses)}."


def release_refusal(daemon: str, has: str, release: str, wanted: str) -> Iterator[str]:
    """A newer Slurm would convert the data at its start, without a rehearsal."""
    if release and wanted and release != wanted:
        yield f"it {has} {daemon} {release}, and the backup is of {wanted}. Restore with {wanted}, then upgrade."


def needs(context: RestoreContext) -> Iterator[Need]:
    for host, server in context.servers.items():
        archives, disks = context.archives(host), server.disks
        packed = sum(piece.size for part in context.sent_to(host) for piece in part.pieces)
        yield Need(host, disks["work"], packed, "set backup_work_dir")
        kept = server.sizes["files"]
        for name, part in archives.items():
            kind = {names.STATE: "state", names.DATABASE: "database"}.get(name, "files")
            # Only the existing state is removed before the backup is unpacked.
            freed = server.sizes[kind] if kind == "state" else 0
            kept += 0 if kind == "files" else server.sizes[kind] // 2
            if kind in disks:
                yield Need(host, disks[kind], max(0, part.size - freed), "give it a larger disk")
        yield Need(host, disks["kept"], kept, "give it a larger disk")


def _server_refusals(context: RestoreContext, host: str) -> Iterator[str]:
    server, manifest, has_files = context.servers[host], context.manifest, "configuration" in context.parts
    if host in context.controllers:
        if server.cluster not in ("", manifest.cluster):
            yield f"its slurm.conf is of the cluster {server.cluster}, and the backup is of {manifest.cluster}."
        if not has_files and not server.cluster:
            yield "it has no readable slurm.conf. Add configuration to restore_parts."
        if has_files and server.config_dir != manifest.config_dir:
            yield f"slurm_config_dir is {server.config_dir}, and the backup's is {manifest.config_dir}. Use that path."
        yield from release_refusal("slurmctld", "has", server.releases.get("slurmctld", ""), manifest.release)
    if host in context.databases and context.replaces_database:
        if not has_files and not server.has_slurmdbd_conf:
            yield "it has no slurmdbd.conf. Add configuration to restore_parts."
        yield from release_refusal("slurmdbd", "has", server.releases.get("slurmdbd", ""), manifest.database_release)
    if left := [part for part in server.unfinished if part not in context.parts]:
        yield f"a restore of {', '.join(left)} is unfinished. Add {', '.join(left)} to restore_parts."


def _node_refusals(context: RestoreContext, release: str) -> Iterator[str]:
    wanted = context.manifest.release
    reason = release and wanted and mismatch(["slurm_compute"], parse_release(release), parse_release(wanted))
    if reason:
        yield f"it runs slurmd {release}, the backup is of {wanted}, and {reason}."
