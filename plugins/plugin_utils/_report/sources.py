"""Reads each host's task results, and groups the hosts into clusters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class TaskResult(NamedTuple):
    """One part of the report from one host. Both fields are None if there was nothing to read."""

    data: Mapping[str, object] | None = None
    error: str | None = None


class ClusterHosts(NamedTuple):
    name: str
    host: str  # the host that is queried
    slurm: TaskResult
    controllers: Sequence[str]
    unanswered: dict[str, str]  # the cluster's other hosts that returned no facts, each with the cause
    packed: str = ""  # the compressed facts, with no list truncated
    parts: Mapping[str, Mapping[str, object]] = {}  # what the host returned besides the facts


def parts_of(cluster: ClusterHosts, variables: Mapping[str, object]) -> defaultdict[str, TaskResult]:
    """Return the usage, budgets, counters and last backup. A second task may have read them."""
    parts = dict(cluster.parts)
    if second := registered(variables, "usage"):
        parts.update(second.get("parts") or {"usage": {"msg": cause_of(second)}})
    results: defaultdict[str, TaskResult] = defaultdict(TaskResult)
    for name, part in parts.items():
        results[name] = TaskResult(error=cause_of(part)) if "msg" in part else TaskResult(data=part or None)
    return results


def registered(variables: Mapping[str, object], task: str) -> Mapping[str, Any]:
    """Return the result that the role registered for `task`. The result is empty if the task did not run."""
    result = variables.get(f"__report_{task}")
    return result if isinstance(result, Mapping) and not result.get("skipped") else {}


def clusters_of(hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, object]]) -> list[ClusterHosts]:
    """Return each cluster once, in the order of `hosts`.

    Hosts that answer are one cluster if Slurm reports the same name and controllers, and the inventory does not give
    them different cluster names. A host that does not answer belongs to the cluster that has it as a controller, or
    that has the same `slurm_cluster_name`.
    """
    found: dict[tuple[object, ...], ClusterHosts] = {}
    unanswered: list[tuple[str, str, Mapping[str, Any]]] = []
    order: dict[str, int] = {}
    for host in hosts:
        order[host] = len(order)
        variables = hostvars[host]
        declared = str(variables.get("slurm_cluster_name") or "")
        result = registered(variables, "facts")
        if not result:
            continue
        facts = result.get("ansible_facts", {}).get("slurm")
        if facts is None:
            unanswered.append((host, declared, result))
            continue
        key = (declared, facts["cluster_name"], *facts["controllers"])
        name = declared or facts["cluster_name"]
        extras = result.get("packed", ""), result.get("parts", {})
        found.setdefault(key, ClusterHosts(name, host, TaskResult(data=facts), facts["controllers"], {}, *extras))
    for host, declared, result in unanswered:
        matches = [key for key in found if key[0] == declared and (declared or _is_controller(host, found[key]))]
        if len(matches) == 1:
            found[matches[0]].unanswered[host] = cause_of(result)
        else:
            error, parts = TaskResult(error=cause_of(result)), result.get("parts", {})
            found[declared, None, host] = ClusterHosts(declared or host, host, error, (), {}, parts=parts)
    uses = Counter(cluster.name for cluster in found.values())
    return [
        cluster._replace(name=f"{cluster.name}@{cluster.host}") if uses[cluster.name] > 1 else cluster
        for cluster in sorted(found.values(), key=lambda cluster: order[cluster.host])
    ]


def _is_controller(host: str, cluster: ClusterHosts) -> bool:
    name, _, domain = host.partition(".")
    controllers = [controller.partition(".")[0] for controller in cluster.controllers]
    # Two sites may both call their controller "head", so the domains must agree as well.
    return domain == cluster.host.partition(".")[2] and name in controllers


def cause_of(result: Mapping[str, object]) -> str:
    # An unreachable host's result, and a crashed module's, keep the cause under other keys.
    parts = (result.get(key) for key in ("msg", "module_stderr"))
    return " ".join(" ".join(str(part).split()) for part in parts if part)[:2000] or "The task gave no result."
