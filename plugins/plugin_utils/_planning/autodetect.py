"""What gres.conf must say, and leave unsaid, where slurmd detects the GPUs too.

slurmd pairs each GPU of gres.conf with a detected one of its type and file. It drops a pair whose Cores or Links
differ, takes all else from the detected one, and keeps a GPU without a partner as gres.conf has it.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from ...module_utils._hardware import Gres
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.gres_conf import OFF
from ...module_utils._slurm.settings import Release
from .values import Keys

# From here on, slurmctld holds a node invalid whose GPUs' affinity, detected or not, is part of a socket.
_WHOLE_SOCKETS_FROM = Release(24, 11)
# How the device files begin that each plugin finds. AutoDetect=full tries them all.
_FILES = {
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
    return (gres.file or "/dev/nvidia").startswith(_FILES.get(detector, "/"))


def would_invalidate(devices: Iterable[Gres], detector: str, release: Release | None) -> bool:
    """No Cores can mend this: slurmd drops the GPU for any other than the one that slurmctld refuses."""
    checked = release is None or release >= _WHOLE_SOCKETS_FROM
    return checked and any(gres.unaligned and is_detected(gres, detector) for gres in devices)


def turned_off(lines: Iterable[Keys], nodes: Collection[str]) -> Iterator[Keys]:
    """The site's lines with AutoDetect off on these nodes. slurmd dies of two that name it and differ."""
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
            f"AutoDetect is turned off for {fold(off)}: the CPUs closest to a GPU there are not one whole socket, for "
            f"which Slurm {_WHOLE_SOCKETS_FROM} and later hold a node invalid. The GPUs are configured as discovered, "
            "without NVLinks, MIG UUIDs or recorded utilization. To keep AutoDetect, set "
            "SlurmdParameters=numa_node_as_socket and declare slurm_hardware with a socket for each NUMA node."
        )
    for kind in sorted({gres.type or "" for gres in detected if gres.multiple_files}):
        if match := _LONG_MIG_TYPE.fullmatch(kind):
            yield (
                f"AutoDetect does not know the MIG type {kind} by that name, so jobs get no MIG UUID and no close "
                f"cores. Add `{kind}: {''.join(match.groups())}` to slurm_gpu_type_names."
            )
