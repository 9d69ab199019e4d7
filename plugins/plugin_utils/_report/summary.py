"""Each cluster's main counts, for AWX and the top of the page, and the message that ends the run."""

from collections.abc import Sequence
from pathlib import Path

from . import words
from .document import failures
from .lookups import count_problem_nodes, nodes_of, usage_of
from .schema.document import ClusterReport, Document


def summary(document: Document) -> dict[str, object]:
    """Return only counts. AWX passes artifacts to later jobs as variables, where user text would be run as Jinja."""
    return {
        "generated": document["generated"],
        "complete": not failures(document),
        "clusters": [counts(cluster) for cluster in document["clusters"]],
        "moab": [
            {"host": server["host"], "idle_nodes": None if server["error"] else len(server["idle"])}
            for server in document["moab"]
        ],
    }


def outcome(document: Document, folder: Path, written: Sequence[str]) -> list[str]:
    """Say what was written, what could not be read, and what to do next."""
    names = dict.fromkeys("statements/" if name.startswith("statements/") else name for name in written)
    lines = [f"Written to {folder}: {', '.join(names)}" if written else "No files were written."]
    if errors := failures(document):
        lines += [f"The report is incomplete. {words.visible(error)}" for error in errors]
        lines.append("Fix these errors, then run the report again.")
    elif "report.html" in written:
        lines.append(f"All data was read. Open {folder / 'report.html'} in a browser.")
    return lines


def counts(cluster: ClusterReport) -> dict[str, object]:
    slurm, nodes, usage = cluster["slurm"], nodes_of(cluster), usage_of(cluster)
    gpus = slurm.get("gpus") if slurm else None
    jobs = slurm["queue"]["by_state"] if slurm else {}
    return {
        "name": cluster["name"],
        "reachable": cluster["reachable"],
        "critical": sum(finding["severity"] == "critical" for finding in cluster["attention"]),
        "warnings": sum(finding["severity"] == "warning" for finding in cluster["attention"]),
        "nodes": nodes and nodes["total"],
        "problem_nodes": nodes and count_problem_nodes(nodes),
        "gpus": gpus and gpus["total"],
        "gpus_allocated": gpus and gpus["allocated"],
        "running_jobs": jobs.get("RUNNING"),
        "pending_jobs": jobs.get("PENDING"),
        "cpu_hours": usage and usage["totals"]["cpu_hours"],
        "gpu_hours": usage["totals"]["gpu_hours"] if usage and usage["gpus_tracked"] is not False else None,
        "charge": usage and usage["totals"]["charge"],
        "currency": usage and usage["currency"],
    }
