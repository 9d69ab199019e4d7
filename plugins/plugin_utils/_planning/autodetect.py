"""Decides what gres.conf must contain and omit when slurmd also detects the GPUs.

slurmd pairs each GPU in gres.conf with a detected GPU of the same type and file. If Cores or Links differ, it drops the
pair. Otherwise it takes the remaining values from the detected GPU. An unpaired GPU stays as gres.conf has it.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from ...module_utils._hardware import Gres
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.gres_conf import OFF
from ...module_utils._slurm.settings import Release
from .values import Keys

# From this release, slurmctld marks a node invalid if a GPU's CPU affinity is only part of a socket.
_WHOLE_SOCKETS_FROM = Release(24, 11)
# The prefix of the device files that each plugin finds. AutoDetect=full tries every plugin.
_DEVICE_PREFIXES = {
    "nvml": "/dev/nvidia",
    "nvidia": "/dev/nvidia",
    "rsmi": "/dev/dri/",
    "oneapi": "/dev/dri/",
    "nrt": "/dev/neuron",
}
# NVML's name for a MIG instance leaves out the model's name from its first hyphen on.
_LONG_MIG_TYPE = re.compile(r"([^-]+)-.*(_(?:[0-9]+c\.)?[0-9]+g\.[0-9]+gb.*)")


def is_detected(gres: Gres, detector: str) -> bool:
    if gres.name != "gpu" or detector == OFF:
        return False
    if gres.multiple_files:
        return detector in ("nvml", "full")
    return (gres.file or "/dev/nvidia").startswith(_DEVICE_PREFIXES.get(detector, "/"))


def would_invalidate(devices: Iterable[Gres], detector: str, release: Release | None) -> bool:
    """No Cores value fixes this: slurmctld refuses the detected value, and with any other slurmd drops the GPU."""
    checked = release is None or release >= _WHOLE_SOCKETS_FROM
    return checked and any(gres.unaligned and is_detected(gres, detector) for gres in devices)


def with_autodetect_off(lines: Iterable[Keys], nodes: Collection[str]) -> Iterator[Keys]:
    """Yield the site's lines with AutoDetect off for `nodes`. slurmd exits if two AutoDetect values conflict."""
    for keys in lines:
        names = expand(keys["nodename"]) if nodes and {"nodename", "autodetect"} <= set(keys) else []
        inside, outside = [name for name in names if name in nodes], [name for name in names if name not in nodes]
        if not inside:
            yield keys
        elif outside:
            yield {**keys, "nodename": fold(outside)}
        if inside and "name" in keys:
            yield {**keys, "nodename": fold(inside), "autodetect": OFF}
    if nodes:
        yield {"nodename": fold(nodes), "autodetect": OFF}


def autodetect_warnings(off: Collection[str], detected: Iterable[Gres]) -> Iterator[str]:
    if off:
        yield (
            f"AutoDetect is turned off for {fold(off)}: the CPUs closest to a GPU there are not one whole socket, so "
            f"Slurm {_WHOLE_SOCKETS_FROM} and later would mark the node invalid. The GPUs are configured as "
            "discovered, without NVLinks, MIG UUIDs or recorded utilization. To keep AutoDetect, set "
            "SlurmdParameters=numa_node_as_socket and declare slurm_hardware with a socket for each NUMA node."
        )
    for kind in sorted({gres.type or "" for gres in detected if gres.multiple_files}):
        if match := _LONG_MIG_TYPE.fullmatch(kind):
            yield (
                f"AutoDetect does not know the MIG type {kind} by that name, so jobs get no MIG UUID and no CPU "
                f"affinity. Add `{kind}: {''.join(match.groups())}` to slurm_gpu_type_names."
            )
