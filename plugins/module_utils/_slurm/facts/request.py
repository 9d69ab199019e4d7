"""What a pending job asks for, and whether any nodes of a partition have that much."""

import functools
import re
from typing import Dict, NamedTuple, Optional, Sequence, Tuple

from ..gres import UNTYPED, gpus_in_tres, parse_count, parse_tres
from ..jobs import Job, size_of
from ..licenses import license_counts
from ..nodes import Node

# gres:gpu:a100:2 up to 23.02, and later gres/gpu:a100:2 or gres/gpu:a100=2.
_GPUS = re.compile(r"(?:^|,)(?:gres[:/])?gpu(?::(?![0-9]+(?:,|$))([^:=,]+))?(?:[:=]([0-9]+))?(?=,|$)")


class Request(NamedTuple):
    nodes: int  # at least
    cpus: int
    memory_mb: int
    gpus: Optional[int]  # None where it depends on the sockets that the job gets
    gpu_type: Optional[str]  # where it names one, and no other
    cpus_per_node: int
    gpus_per_node: int
    has_one_task: bool


class Capacity(NamedTuple):
    """A partition's, whatever state its nodes are in."""

    name: str
    kinds: Sequence[Tuple[Node, int]]  # an example, and the number of such nodes


def request_of(job: Job) -> Request:
    asked = job.per_job, job.per_node, job.per_socket, job.per_task
    return _request(job.tres, asked, job.task_count, job.cpus_per_node)


def tres_of(job: Job) -> Dict[str, int]:
    """In the units of Slurm's limits."""
    counts = {name: parse_count(text) for name, text in parse_tres(job.tres).items() if name != "mem"}
    licenses = {f"license/{name}": count for name, count in license_counts(job.licenses.replace("|", ","))}
    return {**licenses, **counts, "mem": job.size.memory_mb}


def beyond(request: Request, capacity: Capacity) -> str:
    """What it asks for that the partition does not have. Empty if there is nothing that is certain."""

    def gpus(node: Node) -> int:
        # A type may be asked for that slurm.conf leaves to gres.conf.
        named = request.gpu_type and UNTYPED not in node.gpus
        return node.gpus.get(request.gpu_type or "", 0) if named else sum(node.gpus.values())

    kinds, gpu = capacity.kinds, f"{request.gpu_type or ''} GPUs".lstrip()
    on_a_node = (
        (gpu, request.gpus_per_node, max(gpus(node) for node, _ in kinds)),
        ("CPUs", request.cpus_per_node, max(node.cpus for node, _ in kinds)),
        ("MiB of memory", request.memory_mb * request.has_one_task, max(node.memory_mb for node, _ in kinds)),
    )
    for what, asked, most in on_a_node:
        if asked > most:
            return f"It asks for {asked:,} {what} on a node, and no node of {capacity.name} has more than {most:,}."
    in_all = (
        ("nodes", request.nodes, sum(count for _, count in kinds)),
        (gpu, request.gpus or 0, sum(gpus(node) * count for node, count in kinds)),
        ("CPUs", request.cpus, sum(node.cpus * count for node, count in kinds)),
    )
    for what, asked, total in in_all:
        if asked > total:
            return f"It asks for {asked:,} {what}, and {capacity.name} has {total:,}."
    return ""


@functools.lru_cache(maxsize=None)
def _request(tres: str, asked: Tuple[str, ...], task_count: str, cpus_per_node: str) -> Request:
    size, tasks = size_of(tres), int(task_count) if task_count.isdigit() else 0
    entries = [_GPUS.findall(text) for text in asked]
    per_job, per_node, per_socket, per_task = (sum(int(count or 1) for _, count in found) for found in entries)
    types = {gpu_type for found in entries for gpu_type, _ in found} or set(gpus_in_tres(parse_tres(tres))) - {UNTYPED}
    # The TRES has GPUs only where AccountingStorageTRES does.
    gpus = size.gpus or per_job or per_node * size.nodes or per_task * max(tasks, 1)
    return Request(
        size.nodes,
        size.cpus,
        size.memory_mb,
        None if per_socket and not gpus else gpus,
        (types.pop() or None) if len(types) == 1 else None,
        int(cpus_per_node) if cpus_per_node.isdigit() else 0,
        max(per_node, per_socket, per_task),
        tasks == 1 and size.nodes == 1 and size.cpus == (int(cpus_per_node) if cpus_per_node.isdigit() else 0),
    )
