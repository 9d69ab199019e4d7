"""Reads each host's task results, and groups the hosts into clusters."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

# Ansible adds these keys to a result, and others that begin with ansible_.
_ANSIBLE_KEYS = ("changed", "failed", "failed_when_result", "invocation", "warnings", "deprecations")


class TaskResult(NamedTuple):
    """One task's result on one host. Both fields are None if the task was skipped."""

    data: Mapping[str, object] | None = None
    error: str | None = None


class ClusterHosts(NamedTuple):
    name: str
    host: str  # the host that is queried
    slurm: TaskResult
    controllers: Sequence[str]
    unanswered: dict[str, str]  # the cluster's other hosts that returned no facts, each with the cause
    packed: str = ""  # the compressed facts, with no list truncated


def task_result(variables: Mapping[str, object], task: str, key: str) -> TaskResult:
    """Return the result that the role registered for `task`. The task succeeded if the result has `key`."""
    result = variables.get(f"__report_{task}")
    if not isinstance(result, Mapping) or not result or result.get("skipped"):
        return TaskResult()
    if key in result:
        own_keys = (name for name in result if name not in _ANSIBLE_KEYS and not name.startswith("ansible_"))
        return TaskResult(data={name: result[name] for name in own_keys})
    return TaskResult(error=_cause(result))


def clusters_of(hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, object]]) -> list[ClusterHosts]:
    """Return each cluster once, in the order of `hosts`.

    Hosts that answer are one cluster if Slurm reports the same name and controllers, and the inventory does not give
    them different cluster names. A host that does not answer belongs to the cluster that has it as a controller, or
    that has the same `slurm_cluster_name`.
    """
    found: dict[tuple[object, ...], ClusterHosts] = {}
    unanswered: list[tuple[str, str, str]] = []
    order: dict[str, int] = {}
    for host in hosts:
        order[host] = len(order)
        variables = hostvars[host]
        declared = str(variables.get("slurm_cluster_name") or "")
        result = variables.get("__report_facts")
        if not isinstance(result, Mapping) or not result or result.get("skipped"):
            continue
        facts = result.get("ansible_facts", {}).get("slurm")
        if facts is None:
            unanswered.append((host, declared, _cause(result)))
            continue
        key = (declared, facts["cluster_name"], *facts["controllers"])
        name = declared or facts["cluster_name"]
        packed = result.get("packed", "")
        found.setdefault(key, ClusterHosts(name, host, TaskResult(data=facts), facts["controllers"], {}, packed))
    for host, declared, cause in unanswered:
        matches = [key for key in found if key[0] == declared and (declared or _is_controller(host, found[key]))]
        if len(matches) == 1:
            found[matches[0]].unanswered[host] = cause
        else:
            found[declared, None, host] = ClusterHosts(declared or host, host, TaskResult(error=cause), (), {})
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


def _cause(result: Mapping[str, object]) -> str:
    # An unreachable host's result, and a crashed module's, keep the cause under other keys.
    parts = (result.get(key) for key in ("msg", "module_stderr"))
    return " ".join(" ".join(str(part).split()) for part in parts if part)[:2000] or "The task gave no result."
