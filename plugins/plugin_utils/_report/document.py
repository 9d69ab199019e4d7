"""report.json: everything that the other formats show, and the small summary of it for AWX."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._slurm.nodes import PROBLEMS
from .._hostvars import plain
from .attention import findings
from .sources import Cluster, answer, clusters_of
from .words import iso

SCHEMA_VERSION = 1

Document = dict[str, Any]


def build(hosts: Sequence[str], hostvars: Mapping[str, Mapping[str, Any]], now: int) -> Document:
    clusters = [_cluster(cluster, hostvars[cluster.host]) for cluster in clusters_of(hosts, hostvars)]
    moab = [server for host in hosts if (server := _moab(host, hostvars[host]))]
    document: Document = plain({"clusters": clusters, "moab": moab})
    for cluster in document["clusters"]:
        cluster["attention"] = findings(cluster, now)
    return {"schema_version": SCHEMA_VERSION, "generated": iso(now), "time": now, **document}


def failures(document: Document) -> list[str]:
    """What could not be read. The run fails for these, once the files are written."""
    return [
        *(f"{cluster['name']}: {error}" for cluster in document["clusters"] for error in cluster["errors"].values()),
        *(f"Moab on {server['host']}: {server['error']}" for server in document["moab"] if server["error"]),
    ]


def summary(document: Document) -> dict[str, Any]:
    """Counts only. AWX hands artifacts to later jobs as variables, where users' text would be run as Jinja."""
    return {
        "generated": document["generated"],
        "complete": not failures(document),
        "clusters": [_counts(cluster) for cluster in document["clusters"]],
        "moab": [
            {"host": server["host"], "idle_nodes": None if server["error"] else len(server["idle"])}
            for server in document["moab"]
        ],
    }


def _cluster(cluster: Cluster, variables: Mapping[str, Any]) -> dict[str, Any]:
    answers = {
        "slurm": cluster.slurm,
        "usage": answer(variables, "usage", "available"),
        "budgets": answer(variables, "budgets", "budgets"),
    }
    return {
        "name": cluster.name,
        "host": cluster.host,
        "reachable": cluster.slurm.data is not None,
        "errors": {name: result.error for name, result in answers.items() if result.error},
        "silent_hosts": cluster.silent,
        "slurm": cluster.slurm.data,
        "usage": answers["usage"].data,
        "budgets": (answers["budgets"].data or {}).get("budgets", []),
    }


def _moab(host: str, variables: Mapping[str, Any]) -> dict[str, Any] | None:
    data, error = answer(variables, "moab", "idle")
    if data is None and error is None:
        return None
    lists: dict[str, Any] = {key: data[key] if data else [] for key in ("features", "idle", "nodes")}
    return {"host": host, "error": error, "account": variables.get("moab_account") or None, **lists}


def _counts(cluster: Mapping[str, Any]) -> dict[str, Any]:
    slurm, usage = cluster["slurm"] or {}, cluster["usage"] or {}
    nodes, gpus, totals = slurm.get("nodes"), slurm.get("gpus", {}), usage.get("totals", {})
    jobs = slurm.get("queue", {}).get("by_state", {})
    return {
        "name": cluster["name"],
        "reachable": cluster["reachable"],
        "critical": sum(finding["severity"] == "critical" for finding in cluster["attention"]),
        "warnings": sum(finding["severity"] == "warning" for finding in cluster["attention"]),
        "nodes": nodes and nodes["total"],
        "problem_nodes": nodes and sum(nodes["by_state"].get(state, 0) for state in PROBLEMS),
        "gpus": gpus.get("total"),
        "gpus_allocated": gpus.get("allocated"),
        "running_jobs": jobs.get("RUNNING"),
        "pending_jobs": jobs.get("PENDING"),
        "cpu_hours": totals.get("cpu_hours"),
        "gpu_hours": totals.get("gpu_hours") if usage.get("gpus_tracked") is not False else None,
        "charge": totals.get("charge"),
        "currency": usage.get("currency"),
    }
