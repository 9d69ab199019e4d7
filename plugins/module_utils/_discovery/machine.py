"""Discovers this machine's processors, memory and GPUs, and the cores close to each GPU."""

import glob
import os
import re
from typing import Dict, FrozenSet, List, NamedTuple, Optional, Sequence, Set, Tuple

from .._errors import ParseError
from .._hardware import Gres, NodeRecord
from .._hostlist import expand, fold
from .._runner import Runner
from .gpus import Device, amd_devices, nvidia_devices
from .sysfs import Sysfs


class Layout(NamedTuple):
    sockets: int
    cores_per_socket: int
    threads_per_core: int


class Affinity(NamedTuple):
    cores: Optional[str]
    unaligned: bool


def discover(name: str, sysfs: Sysfs, runner: Runner) -> Tuple[NodeRecord, List[str]]:
    """Return the node record and any warnings."""
    sockets = _cpus_by_socket(sysfs)
    layout, memory_mb = _kernel_layout(sysfs, sockets), _memory_mb(sysfs)
    warnings = []
    if runner.find("slurmd"):
        # Prefer slurmd's view: Slurm drains a node that is configured with more hardware than slurmd finds.
        probe = runner.attempt(["slurmd", "-C"])
        if probe.rc:
            warnings.append(
                f"The hardware was read from the kernel, and slurmd may see it differently. {probe.error()}"
            )
        else:
            layout, memory_mb = parse_slurmd(probe.stdout)
    devices = nvidia_devices(sysfs, runner, warnings) + amd_devices(sysfs)
    affinities = [_affinity(sysfs, device, sockets, layout) for device in devices]
    return NodeRecord(name, *layout, memory_mb, _as_gres(devices, affinities)), warnings


def parse_slurmd(text: str) -> Tuple[Layout, int]:
    """Return the layout and the memory from the output of `slurmd -C`."""
    found = {key: int(value) for key, value in re.findall(r"\b([A-Za-z]+)=([0-9]+)(?!\S)", text)}
    try:
        sockets = found["Boards"] * found["SocketsPerBoard"]
        return Layout(sockets, found["CoresPerSocket"], found["ThreadsPerCore"]), found["RealMemory"]
    except KeyError as error:
        raise ParseError(f"`slurmd -C` printed no {error.args[0]}. It printed: {text[:300]!r}") from error


def _cpus_by_socket(sysfs: Sysfs) -> List[Set[int]]:
    """Order the sockets by their first CPU, as Slurm numbers them. An offline CPU has no topology."""
    packages: Dict[str, Set[int]] = {}
    folder = sysfs.path("sys/devices/system/cpu")
    for path in glob.glob(os.path.join(glob.escape(folder), "cpu[0-9]*", "topology", "physical_package_id")):
        packages.setdefault(sysfs.read(path), set()).add(int(path[len(folder) :].split("/")[1][len("cpu") :]))
    if not packages:
        raise ParseError(f"{folder} lists no processor. Discovery needs Linux; elsewhere, declare slurm_hardware.")
    return sorted(packages.values(), key=min)


def _kernel_layout(sysfs: Sysfs, sockets: Sequence[Set[int]]) -> Layout:
    """If the sockets differ, use the smallest core count, because Slurm can describe only uniform sockets."""
    siblings = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = [len({sysfs.read(siblings.format(cpu)) for cpu in socket}) for socket in sockets]
    return Layout(len(sockets), min(cores), sum(map(len, sockets)) // sum(cores))


def _memory_mb(sysfs: Sysfs) -> int:
    match = re.search(r"^MemTotal:\s*([0-9]+) kB", sysfs.read("proc/meminfo"), re.MULTILINE)
    if not match:
        raise ParseError(f"{sysfs.path('proc/meminfo')} has no MemTotal.")
    return int(match.group(1)) // 1024


def _affinity(sysfs: Sysfs, device: Device, sockets: Sequence[Set[int]], layout: Layout) -> Affinity:
    """Find the device's cores in Slurm's numbering, not the kernel's. From 25.11 they must be exactly one socket."""
    listed = sysfs.read(f"sys/bus/pci/devices/{device.pci_address}/local_cpulist")
    cpus: FrozenSet[int] = frozenset(map(int, expand(f"[{listed}]"))) if listed else frozenset()
    close = [index for index, socket in enumerate(sockets) if socket & cpus]
    online = cpus & {cpu for socket in sockets for cpu in socket}
    size = layout.cores_per_socket
    unaligned = len(online) not in (0, sum(map(len, sockets)))
    if len(sockets) != layout.sockets:
        # Only slurmd knows which CPUs each of its sockets has.
        return Affinity(None, unaligned and len(online) != size * layout.threads_per_core)
    cores = fold(str(index * size + core) for index in close for core in range(size)).strip("[]")
    return Affinity(cores if len(close) == 1 < len(sockets) else None, unaligned and online not in sockets)


def _as_gres(devices: Sequence[Device], affinities: Sequence[Affinity]) -> Tuple[Gres, ...]:
    """Merge adjacent devices of the same kind. The order is kept, because Slurm's GPU indices follow it."""
    entries: List[Gres] = []
    for device, (cores, unaligned) in zip(devices, affinities):
        last = entries[-1] if entries else None
        entry = Gres("gpu", 1, device.type, cores=cores, unaligned=unaligned or None)
        if len(device.files) > 1:
            entries.append(entry._replace(multiple_files=",".join(device.files)))
        elif last and last.file and (last.type, last.cores) == (device.type, cores):
            files = fold([*expand(last.file), *device.files])
            entries[-1] = last._replace(amount=last.amount + 1, file=files, unaligned=last.unaligned or entry.unaligned)
        else:
            entries.append(entry._replace(file=device.files[0]))
    return tuple(entries)
