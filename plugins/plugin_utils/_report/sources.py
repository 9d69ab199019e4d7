"""What each host answered, and which hosts are one cluster."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# Ansible's own keys in a registered result.
_BOOKKEEPING = ("changed", "failed", "failed_when_result", "invocation", "warnings", "deprecations", "ansible_facts")


class Answer(NamedTuple):
    """One task's result on one host. Both are None if the task was skipped."""

    data: Any = None
    error: str | None = None


class Cluster(NamedTuple):
    name: str
    host: str  # the one that speaks for it
    slurm: Answer
    silent: dict[str, str]  # its other hosts that gave no facts, with the cause


def answer(variables: Mapping[str, Any], task: str, key: str) -> Answer:
    """The result that the role registered for `task`. It succeeded if it has `key`."""
    result = variables.get(f"__report_{task}")
    if not result or result.get("skipped"):
        return Answer()
    if key in result:
        return Answer(data={name: value for name, value in result.items() if name not in _BOOKKEEPING})
    return Answer(error=_cause(result))


def clusters_of(hosts: Iterable[str], hostvars: Mapping[str, Mapping[str, Any]]) -> list[Cluster]:
    """Each cluster once, in the order of `hosts`.

    Hosts that answer are one cluster if Slurm gives them the same name and controllers, and the inventory does not
    name them apart. One that does not answer belongs to the cluster that has it as a controller or shares its
    `slurm_cluster_name`.
    """
    found: dict[tuple[Any, ...], Cluster] = {}
    silent: list[tuple[str, str, str]] = []
    order: dict[str, int] = {}
    for host in hosts:
        order[host] = len(order)
        variables = hostvars[host]
        declared = str(variables.get("slurm_cluster_name") or "")
        result = variables.get("__report_facts")
        if not result or result.get("skipped"):
            continue
        facts = result.get("ansible_facts", {}).get("slurm")
        if facts is None:
            silent.append((host, declared, _cause(result)))
            continue
        key = (declared, facts["cluster_name"], *facts["controllers"])
        found.setdefault(key, Cluster(declared or facts["cluster_name"], host, Answer(data=facts), {}))
    for host, declared, cause in silent:
        homes = [key for key in found if key[0] == declared and (declared or _is_controller(host, found[key]))]
        if len(homes) == 1:
            found[homes[0]].silent[host] = cause
        else:
            found[declared, None, host] = Cluster(declared or host, host, Answer(error=cause), {})
    uses = Counter(cluster.name for cluster in found.values())
    return [
        cluster._replace(name=f"{cluster.name}@{cluster.host}") if uses[cluster.name] > 1 else cluster
        for cluster in sorted(found.values(), key=lambda cluster: order[cluster.host])
    ]


def _is_controller(host: str, cluster: Cluster) -> bool:
    name, _, domain = host.partition(".")
    controllers = cluster.slurm.data["controllers"] if cluster.slurm.data else ()
    # Two sites may both call their controller "head", so the domains must agree as well.
    return domain == cluster.host.partition(".")[2] and any(one.partition(".")[0] == name for one in controllers)


def _cause(result: Mapping[str, Any]) -> str:
    # An unreachable host's result, and a crashed module's, keep the cause under other keys.
    parts = (result.get(key) for key in ("msg", "module_stderr"))
    return " ".join(" ".join(str(part).split()) for part in parts if part)[:2000] or "The task gave no result."
