"""What forbids a restore."""

from collections.abc import Iterator

from ...module_utils._hostlist import fold
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.replacing import other_clusters_in_words
from ...module_utils._slurm.backup.space import Disk, Need
from ...module_utils._slurm.settings import parse_release
from .._planning.findings import by_finding
from .._planning.releases import mismatch
from .case import Case

_JOBS_NAMED = 20


def refusals(case: Case) -> list[str]:
    manifest = case.manifest
    found = by_finding((host, _of_server(case, host)) for host in case.hosts)
    found += by_finding((name, _of_node(case, node.release)) for name, node in case.nodes.items())
    if case.replaces_database and not case.databases:
        found.append("The backup has a database, and no host is in slurm_database. Add one, or set restore_parts.")
    if list(case.parts) == ["database"] and not case.replaces_database:
        found.append("The backup has no database.")
    clusters = {*manifest.clusters, *(name for server in case.servers.values() for name in server.clusters or ())}
    others = sorted(clusters - {manifest.cluster})
    if others and case.replaces_database and "other_clusters" not in case.allow:
        found.append(other_clusters_in_words(others))
    return [*found, *job_refusals(case)]


def job_refusals(case: Case) -> list[str]:
    if not case.doomed_jobs() or "jobs" in case.allow:
        return []
    return [
        f"{doomed_in_words(case)} They run on without a controller: with slurmctld stopped, wait until they have "
        'ended. Or add "jobs" to restore_allow.'
    ]


def doomed_in_words(case: Case) -> str:
    doomed = case.doomed_jobs()
    named = [f"{job} on {fold(nodes)}" for job, nodes in list(doomed.items())[:_JOBS_NAMED]]
    more = f", and {len(doomed) - _JOBS_NAMED:,} more" if len(doomed) > _JOBS_NAMED else ""
    return f"The restored controller would kill the jobs that have started since the backup: {', '.join(named)}{more}."


def release_refusal(daemon: str, has: str, release: str, wanted: str) -> Iterator[str]:
    """A newer Slurm would convert the data as it starts, with no rehearsal."""
    if release and wanted and release != wanted:
        yield f"it {has} {daemon} {release}, and the backup is of {wanted}. Restore with that, then upgrade."


def needs(case: Case) -> Iterator[Need]:
    for host, server in case.servers.items():
        archives, disks = case.archives(host), {name: Disk(**disk) for name, disk in server.disks.items()}
        packed = sum(piece.size for part in archives.values() for piece in part.pieces)
        yield Need(host, disks["work"], packed, "set backup_work_dir")
        kept = server.sizes["files"]
        for name, part in archives.items():
            kind = {names.STATE: "state", names.DATABASE: "database"}.get(name, "files")
            # What is there goes before the backup's comes, except for the files.
            freed = 0 if kind == "files" else server.sizes[kind]
            kept += freed // 2
            if kind in disks:
                yield Need(host, disks[kind], max(0, part.size - freed), "give it a larger disk")
        yield Need(host, disks["kept"], kept, "give it a larger disk")


def _of_server(case: Case, host: str) -> Iterator[str]:
    server, manifest, has_files = case.servers[host], case.manifest, "configuration" in case.parts
    if host in case.controllers:
        if server.cluster not in ("", manifest.cluster):
            yield f"its slurm.conf is of the cluster {server.cluster}, and the backup is of {manifest.cluster}."
        if not has_files and not server.cluster:
            yield "it has no slurm.conf that can be read. Add configuration to restore_parts."
        if has_files and server.config_dir != manifest.config_dir:
            yield f"slurm_config_dir is {server.config_dir}, and the backup's is {manifest.config_dir}. Set it to that."
        yield from release_refusal("slurmctld", "has", server.releases.get("slurmctld", ""), manifest.release)
    if host in case.databases and case.replaces_database:
        if not has_files and not server.has_slurmdbd_conf:
            yield "it has no slurmdbd.conf. Add configuration to restore_parts."
        yield from release_refusal("slurmdbd", "has", server.releases.get("slurmdbd", ""), manifest.database_release)
    if server.is_upgrading:
        yield "an upgrade is unfinished, and keeps daemons from starting. Run upgrade.yml again, or give it up first."
    if left := [part for part in server.unfinished if part not in case.parts]:
        yield f"a restore of {', '.join(left)} is unfinished. Add that to restore_parts."


def _of_node(case: Case, release: str) -> Iterator[str]:
    wanted = case.manifest.release
    reason = release and wanted and mismatch(["slurm_compute"], parse_release(release), parse_release(wanted))
    if reason:
        yield f"it runs slurmd {release}, the backup is of {wanted}, and {reason}."
