"""The resources that a pending job requests, and whether a partition can provide them."""

import functools
import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from ..gres import UNTYPED, gpus_in_tres, parse_count, parse_tres
from ..jobs import Job, size_of
from ..licenses import license_counts
from ..nodes import Node

# gres:gpu:a100:2 up to 23.02, and later gres/gpu:a100:2 or gres/gpu:a100=2.
_GPUS = re.compile(r"(?:^|,)(?:gres[:/])?gpu(?::(?![0-9]+(?:,|$))([^:=,]+))?(?:[:=]([0-9]+))?(?=,|$)")


class JobRequest(NamedTuple):
    nodes: int  # the minimum
    cpus: int
    memory_mb: int
    gpus: Optional[int]  # None where it depends on the sockets that the job gets
    gpu_type: Optional[str]  # set if the job names exactly one type
    cpus_per_node: int
    gpus_per_node: int
    has_one_task: bool


class PartitionCapacity(NamedTuple):
    """The nodes of a partition, in any state."""

    name: str
    kinds: Sequence[Tuple[Node, int]]  # an example, and the number of such nodes


def request_of(job: Job) -> JobRequest:
    asked = job.per_job, job.per_node, job.per_socket, job.per_task
    return _request(job.tres, asked, job.task_count, job.cpus_per_node)


def tres_of(job: Job) -> Dict[str, int]:
    """Return the job's TRES in the units of Slurm's limits."""
    counts = {name: parse_count(text) for name, text in parse_tres(job.tres).items() if name != "mem"}
    licenses = {f"license/{name}": count for name, count in license_counts(job.licenses.replace("|", ","))}
    return {**licenses, **counts, "mem": job.size.memory_mb}


def why_too_large(request: JobRequest, capacity: PartitionCapacity) -> str:
    """Say what the job requests that the partition lacks. Return "" if the job may fit."""

    def gpus(node: Node) -> int:
        # If slurm.conf gives no GPU type, gres.conf may still define the requested type.
        named = request.gpu_type and UNTYPED not in node.gpus
        return node.gpus.get(request.gpu_type or "", 0) if named else sum(node.gpus.values())

    kinds, gpu = capacity.kinds, f"{request.gpu_type or ''} GPUs".lstrip()
    per_node = (
        (gpu, request.gpus_per_node, max(gpus(node) for node, _ in kinds)),
        ("CPUs", request.cpus_per_node, max(node.cpus for node, _ in kinds)),
        ("MiB of memory", request.memory_mb if request.has_one_task else 0, max(node.memory_mb for node, _ in kinds)),
    )
    for what, asked, maximum in per_node:
        if asked > maximum:
            return f"The job requests {asked:,} {what} per node, and nodes in {capacity.name} have at most {maximum:,}."
    in_total = (
        ("nodes", request.nodes, sum(count for _, count in kinds)),
        (gpu, request.gpus or 0, sum(gpus(node) * count for node, count in kinds)),
        ("CPUs", request.cpus, sum(node.cpus * count for node, count in kinds)),
    )
    for what, asked, total in in_total:
        if asked > total:
            return f"The job requests {asked:,} {what}, and the partition {capacity.name} has {total:,}."
    return ""


@functools.lru_cache(maxsize=None)
def _request(tres: str, asked: Tuple[str, ...], task_count: str, cpus_per_node: str) -> JobRequest:
    size, tasks = size_of(tres), int(task_count) if task_count.isdigit() else 0
    min_cpus = int(cpus_per_node) if cpus_per_node.isdigit() else 0
    entries = [_GPUS.findall(text) for text in asked]
    per_job, per_node, per_socket, per_task = (sum(int(count or 1) for _, count in found) for found in entries)
    types = {gpu_type for found in entries for gpu_type, _ in found} or set(gpus_in_tres(parse_tres(tres))) - {UNTYPED}
    # The TRES includes GPUs only if AccountingStorageTRES lists them.
    gpus = size.gpus or per_job or per_node * size.nodes or per_task * max(tasks, 1)
    return JobRequest(
        size.nodes,
        size.cpus,
        size.memory_mb,
        None if per_socket and not gpus else gpus,
        (types.pop() or None) if len(types) == 1 else None,
        min_cpus,
        max(per_node, per_socket, per_task),
        tasks == 1 and size.nodes == 1 and size.cpus == min_cpus,
    )
