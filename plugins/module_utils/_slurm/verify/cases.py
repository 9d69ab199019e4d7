"""The test jobs, sized to the nodes that can run them."""

from typing import List, NamedTuple, Optional, Sequence, Tuple

from ..._errors import InputError
from ..nodes import PROBLEMS, Node
from ..partitions import Partition


class Case(NamedTuple):
    name: str
    options: Tuple[str, ...]  # for sbatch
    nodes: int
    gpus_per_node: int
    step: Optional[Tuple[str, ...]] = None  # srun's options, or None for a batch-only job
    step_gpus: Optional[int] = None  # set if the step uses fewer GPUs than the job
    sockets: int = 0  # the sockets requested on each node, for a per-socket request
    skip_reason: str = ""  # why the case cannot run on this cluster


def gpu_count(node: Node) -> int:
    return sum(node.gpus.values())


def choose_partition(partitions: Sequence[Partition], nodes: Sequence[Node], name: Optional[str]) -> str:
    """Return the named partition. Without a name, prefer a partition with GPUs, and then the default partition."""
    names = [partition.name for partition in partitions]
    if name:
        if name not in names:
            raise InputError(f'There is no partition "{name}". The partitions are {", ".join(names) or "none"}.')
        return name
    if not partitions:
        raise InputError("The cluster has no partition, so no job can run. Add one to slurm_partitions.")
    used = {partition for node in nodes for partition in node.partitions}
    with_gpus = {partition for node in nodes if gpu_count(node) for partition in node.partitions}
    return max(
        partitions,
        key=lambda p: (p.name in with_gpus, p.name in used, p.state == "UP", p.default, not p.hidden),
    ).name


def plan_cases(nodes: Sequence[Node]) -> List[Case]:
    """Use two nodes with two GPUs each if possible, so that the counts per job, per node and per task all differ."""
    if not any(map(gpu_count, nodes)):
        return [Case("CPU job", ("--nodes=1", "--ntasks=1"), 1, 0, step=())]
    usable = [node for node in nodes if gpu_count(node) and node.condition not in PROBLEMS]
    chosen = sorted(usable, key=lambda node: (min(gpu_count(node), node.cpus_usable), node.sockets))[-2:]
    count = len(chosen) or 1
    per_node = min([2, *(min(gpu_count(node), node.cpus_usable) for node in chosen)])
    sockets = min([per_node, *(node.sockets for node in chosen)])
    # With --gpus, Slurm decides how to split the GPUs over the nodes, unless there is one GPU for each node.
    share = 1 if count > 1 else per_node
    tasks = (f"--nodes={count}", f"--ntasks-per-node={per_node}", "--gpus-per-task=1")
    by_socket = (f"--nodes={count}", f"--ntasks={count}", f"--sockets-per-node={sockets}", "--gpus-per-socket=1")
    requests = [
        Case("--gpus-per-node", (f"--nodes={count}", f"--gpus-per-node={per_node}"), count, per_node),
        Case("--gpus", (f"--nodes={count}", f"--gpus={count * share}"), count, share),
        Case("--gpus-per-task", tasks, count, per_node),
        Case("--gpus-per-socket", by_socket, count, 1, sockets=sockets),
    ]
    cases = [
        request._replace(name=f"{request.name}, {kind}", step=step)
        for request in requests
        for kind, step in (("batch", None), ("srun", ()))
    ]
    smaller = Case("--gpus-per-task, smaller step", tasks, count, per_node, ("--nodes=1", "--ntasks=1"), step_gpus=1)
    cases.append(smaller._replace(skip_reason="" if count * per_node > 1 else "This case needs two GPUs."))
    if not usable:
        return [case._replace(skip_reason="Every GPU node is down or drained.") for case in cases]
    return cases
