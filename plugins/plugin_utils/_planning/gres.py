"""The lines of gres.conf."""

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
from .autodetect import autodetect_warnings, is_detected, turned_off, would_invalidate
from .nodes import NodeDefinition
from .values import Keys, by_key, line_keys, pairs

_KEYS = {
    *("nodename", "autodetect", "name", "type", "count", "flags"),
    *("file", "files", "multiplefiles", "cores", "cpus", "link", "links"),
}


@cache
def counts_in(gres: str) -> tuple[GresCount, ...]:
    return tuple(gres_counts(gres))


def gres_lines(
    own: Sequence[Keys], nodes: Mapping[str, NodeDefinition], release: Release | None, warnings: list[str]
) -> list[Keys]:
    """The site's own lines, then those for each node's devices that the site's do not cover."""
    site = read_gres_conf("slurm_gres_config", "\n".join(map(pairs, own)))
    cases = defaultdict(list)
    for node in nodes.values():
        if node.devices:
            covered = {keys.get("name") for keys in site.for_node(node.name)}
            wanted = {count.name for count in counts_in(node.keys.get("gres", ""))} - covered
            devices = tuple(gres for gres in node.devices if gres.name in wanted)
            cases[devices, detector_of(site, node.name)].append(node.name)
    owners = defaultdict(list)
    off: set[str] = set()
    detected: set[Gres] = set()
    for (devices, detector), names in cases.items():
        invalid = would_invalidate(devices, detector, release)
        off.update(names if invalid else ())
        found = set() if invalid else {gres for gres in devices if is_detected(gres, detector)}
        detected |= found
        written = (gres._replace(cores=None if gres in found else gres.cores, unaligned=None) for gres in devices)
        owners[tuple(written)].extend(names)
    lines = list(turned_off(own, off))
    for devices, names in owners.items():
        lines.extend(_device_lines(devices, fold(names)))
    warnings.extend(autodetect_warnings(off, detected))
    return lines


def read_gres_line(entry: Mapping[str, object]) -> Keys:
    """An entry of slurm_gres_config."""
    data = by_key(entry, "An entry of slurm_gres_config")
    if data.get("autodetect") is False:
        # YAML reads an unquoted off so.
        data["autodetect"] = OFF
    keys = line_keys(data, "slurm_gres_config")
    first = [key for key in ("nodename", "autodetect", "name") if key in keys]
    if not first:
        raise InputError(f"The entry {dict(entry)} of slurm_gres_config has no Name. Give one, such as gpu.")
    if unknown := sorted(set(keys) - _KEYS):
        raise InputError(f"slurm_gres_config has the key {unknown[0]}, which slurmd would die of. Correct it.")
    return {**dict.fromkeys(first, ""), **keys}


def _device_lines(devices: Iterable[Gres], names: str) -> Iterable[Keys]:
    first = 0
    for gres in devices:
        file = gres.file
        if gres.name == "gpu" and not file and not gres.multiple_files:
            # Slurm ignores a GPU that has no device file.
            file = fold(f"/dev/nvidia{number}" for number in range(first, first + gres.amount))
        first += gres.amount if gres.name == "gpu" else 0
        # For shards and MPS, the file is the GPU that they share.
        count = gres.amount if gres.name in ("shard", "mps") or not (file or gres.multiple_files) else None
        keys = {"nodename": names, "name": gres.name, "type": gres.type, "count": count, "file": file}
        yield line_keys({**keys, "multiplefiles": gres.multiple_files, "cores": gres.cores}, names)
