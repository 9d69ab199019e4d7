"""Builds the lines of gres.conf."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ...module_utils._errors import InputError
from ...module_utils._hardware import Gres
from ...module_utils._hostlist import fold
from ...module_utils._slurm.conf.gres_conf import OFF, detector_of, read_gres_conf
from ...module_utils._slurm.conf.records import gres_counts
from ...module_utils._slurm.gres import GresCount
from ...module_utils._slurm.settings import Release
from .autodetect import autodetect_warnings, is_detected, with_autodetect_off, would_invalidate
from .nodes import NodeDefinition
from .values import Keys, by_key, line_keys, pairs

_KEYS = {
    *("nodename", "autodetect", "name", "type", "count", "flags"),
    *("file", "files", "multiplefiles", "cores", "cpus", "link", "links"),
}


@cache
def parse_gres_counts(gres: str) -> tuple[GresCount, ...]:
    return tuple(gres_counts(gres))


def gres_lines(
    site_lines: Sequence[Keys], nodes: Mapping[str, NodeDefinition], release: Release | None, warnings: list[str]
) -> list[Keys]:
    """Return the site's lines, followed by lines for the devices that the site's lines do not cover."""
    site = read_gres_conf("slurm_gres_config", "\n".join(map(pairs, site_lines)))
    nodes_by_setup = defaultdict(list)
    for node in nodes.values():
        if node.devices:
            covered = {keys.get("name") for keys in site.for_node(node.name)}
            wanted = {count.name for count in parse_gres_counts(node.keys.get("gres", ""))} - covered
            devices = tuple(gres for gres in node.devices if gres.name in wanted)
            nodes_by_setup[devices, detector_of(site, node.name)].append(node.name)
    nodes_by_devices = defaultdict(list)
    off: set[str] = set()
    detected: set[Gres] = set()
    for (devices, detector), names in nodes_by_setup.items():
        invalid = would_invalidate(devices, detector, release)
        off.update(names if invalid else ())
        found = set() if invalid else {gres for gres in devices if is_detected(gres, detector)}
        detected |= found
        written = (gres._replace(cores=None if gres in found else gres.cores, unaligned=None) for gres in devices)
        nodes_by_devices[tuple(written)].extend(names)
    lines = list(with_autodetect_off(site_lines, off))
    for devices, names in nodes_by_devices.items():
        lines.extend(_device_lines(devices, fold(names)))
    warnings.extend(autodetect_warnings(off, detected))
    return lines


def read_gres_line(entry: Mapping[str, object]) -> Keys:
    """Read one entry of slurm_gres_config."""
    data = by_key(entry, "An entry of slurm_gres_config")
    if data.get("autodetect") is False:
        # YAML reads an unquoted `off` as false.
        data["autodetect"] = OFF
    keys = line_keys(data, "slurm_gres_config")
    leading_keys = [key for key in ("nodename", "autodetect", "name") if key in keys]
    if not leading_keys:
        raise InputError(f"The entry {dict(entry)} of slurm_gres_config has no Name. Give one, such as gpu.")
    if unknown := sorted(set(keys) - _KEYS):
        raise InputError(f"slurm_gres_config has the key {unknown[0]}, which would crash slurmd. Correct the key.")
    return {**dict.fromkeys(leading_keys, ""), **keys}


def _device_lines(devices: Iterable[Gres], names: str) -> Iterable[Keys]:
    next_gpu = 0
    for gres in devices:
        file = gres.file
        if gres.name == "gpu" and not file and not gres.multiple_files:
            # Slurm ignores a GPU that has no device file.
            file = fold(f"/dev/nvidia{number}" for number in range(next_gpu, next_gpu + gres.amount))
        next_gpu += gres.amount if gres.name == "gpu" else 0
        # For shards and MPS, the file is the GPU that they share.
        count = gres.amount if gres.name in ("shard", "mps") or not (file or gres.multiple_files) else None
        keys = {"nodename": names, "name": gres.name, "type": gres.type, "count": count, "file": file}
        yield line_keys({**keys, "multiplefiles": gres.multiple_files, "cores": gres.cores}, names)
