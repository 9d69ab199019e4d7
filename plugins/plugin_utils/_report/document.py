"""Builds report.json, which holds all the data that the other formats show."""

from collections.abc import Mapping, Sequence
from typing import cast, get_args

from ...module_utils._slurm.facts.size import unpack
from .._hostvars import plain
from .branch import limit
from .registry import SECTIONS
from .schema.document import ClusterReport, Document, Finding, MoabServer, Severity
from .sources import ClusterHosts, cause_of, clusters_of, parts_of, registered
from .words import iso

SCHEMA_VERSION = 1


def build(
    hosts: Sequence[str], hostvars: Mapping[str, Mapping[str, object]], now: int, accounts: Sequence[str] = ()
) -> Document:
    # Ansible assembles a host's variables again at each lookup.
    hostvars = {host: hostvars[host] for host in hosts}
    # The results of this collection's modules are trusted to match their documentation.
    clusters = [_cluster(found, hostvars[found.host]) for found in clusters_of(hosts, hostvars)]
    moab: list[MoabServer] = plain([server for host in hosts if (server := _moab(host, hostvars[host]))])
    for cluster in clusters:
        if accounts:
            limit(cluster, accounts)
        cluster["attention"] = _findings(cluster, now)
    report = Document(schema_version=SCHEMA_VERSION, generated=iso(now), time=now, clusters=clusters, moab=moab)
    if (names := sorted({name.strip().lower() for name in accounts} - {""})) and "root" not in names:
        report["accounts"] = names
    return report


def failures(document: Document) -> list[str]:
    """Return the errors from collecting data. The run fails for these errors after the files are written."""
    return [
        *(f"{cluster['name']}: {error}" for cluster in document["clusters"] for error in cluster["errors"].values()),
        *(f"Moab on {server['host']}: {server['error']}" for server in document["moab"] if server["error"]),
    ]


def _cluster(hosts: ClusterHosts, variables: Mapping[str, object]) -> ClusterReport:
    parts = parts_of(hosts, variables)
    results = {"slurm": hosts.slurm, "usage": parts["usage"], "budgets": parts["budgets"]}
    backup = {name: parts[name].data for name in ("last", "counters")}
    unread = {name: parts[name].error for name in backup if parts[name].error}
    entry = {
        "name": hosts.name,
        "host": hosts.host,
        "reachable": hosts.slurm.data is not None,
        "errors": {name: result.error for name, result in results.items() if result.error},
        "silent_hosts": hosts.unanswered,
        "slurm": None if hosts.packed else hosts.slurm.data,
        "usage": results["usage"].data,
        "budgets": (results["budgets"].data or {}).get("budgets", []),
        "budget_notes": (results["budgets"].data or {}).get("notes", []),
        "backup": {**backup, "unread": unread} if hosts.parts else None,
    }
    return cast(ClusterReport, {**plain(entry), **({"slurm": unpack(str(hosts.packed))} if hosts.packed else {})})


def _moab(host: str, variables: Mapping[str, object]) -> dict[str, object] | None:
    result = registered(variables, "moab")
    if not result:
        return None
    error = None if "idle" in result else cause_of(result)
    lists = {key: result.get(key, []) for key in ("features", "idle", "nodes", "notes")}
    return {"host": host, "error": error, "account": variables.get("moab_account") or None, **lists}


def _findings(cluster: ClusterReport, now: int) -> list[Finding]:
    """Return the findings, most severe first."""
    found = (finding for section in SECTIONS for finding in section.findings(cluster, now))
    return sorted(found, key=lambda finding: get_args(Severity).index(finding["severity"]))
