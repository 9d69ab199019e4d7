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
    step_gpus: Optional[int] = None  # where the step takes less than the job
    sockets: int = 0  # sockets asked for on each node, by a per-socket request
    skip_reason: str = ""  # why it cannot run here


def gpu_count(node: Node) -> int:
    return sum(node.gpus.values())


def choose_partition(partitions: Sequence[Partition], nodes: Sequence[Node], name: Optional[str]) -> str:
    """The one asked for. Otherwise the default partition, unless only another has GPUs."""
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
    """Two nodes with two GPUs each tell a job's count from a node's and a task's. Smaller clusters get less."""
    if not any(map(gpu_count, nodes)):
        return [Case("CPU job", ("--nodes=1", "--ntasks=1"), 1, 0, step=())]
    usable = [node for node in nodes if gpu_count(node) and node.condition not in PROBLEMS]
    chosen = sorted(usable, key=lambda node: (min(gpu_count(node), node.cpus_usable), node.sockets))[-2:]
    count = len(chosen) or 1
    each = min([2, *(min(gpu_count(node), node.cpus_usable) for node in chosen)])
    sockets = min([each, *(node.sockets for node in chosen)])
    # --gpus leaves the split over nodes to Slurm, unless there is one for each node.
    share = 1 if count > 1 else each
    tasks = (f"--nodes={count}", f"--ntasks-per-node={each}", "--gpus-per-task=1")
    by_socket = (f"--nodes={count}", f"--ntasks={count}", f"--sockets-per-node={sockets}", "--gpus-per-socket=1")
    ways = [
        Case("--gpus-per-node", (f"--nodes={count}", f"--gpus-per-node={each}"), count, each),
        Case("--gpus", (f"--nodes={count}", f"--gpus={count * share}"), count, share),
        Case("--gpus-per-task", tasks, count, each),
        Case("--gpus-per-socket", by_socket, count, 1, sockets=sockets),
    ]
    cases = [
        way._replace(name=f"{way.name}, {kind}", step=step)
        for way in ways
        for kind, step in (("batch", None), ("srun", ()))
    ]
    smaller = Case("--gpus-per-task, smaller step", tasks, count, each, ("--nodes=1", "--ntasks=1"), step_gpus=1)
    cases.append(smaller._replace(skip_reason="" if count * each > 1 else "It needs two GPUs."))
    if not usable:
        return [case._replace(skip_reason="Every GPU node is down or drained.") for case in cases]
    return cases
