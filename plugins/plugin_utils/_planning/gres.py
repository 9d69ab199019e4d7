"""gres.conf, and its agreement with slurm.conf."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ...module_utils._errors import InputError, ParseError
from ...module_utils._hardware import Gres
from ...module_utils._hostlist import expand, fold
from ...module_utils._slurm.conf.gres_conf import read_gres_conf
from ...module_utils._slurm.gres import GresCount, parse_count, parse_gres
from ...module_utils._slurm.settings import Release
from .autodetect import OFF, autodetect_warnings, detector_of, is_detected, turned_off, would_invalidate
from .nodes import NodeDefinition
from .values import Keys, by_key, line_keys, pairs

_KEYS = {
    *("nodename", "autodetect", "name", "type", "count", "flags"),
    *("file", "files", "multiplefiles", "cores", "cpus", "link", "links"),
}


@cache
def counts_in(gres: str) -> tuple[GresCount, ...]:
    try:
        return tuple(count for count in parse_gres(gres) if count.amount)
    except ParseError as error:
        raise InputError(f"Gres={gres}: {error}") from error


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
    _check_agreement("\n".join(map(pairs, lines)), nodes)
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
    if not {"name", "autodetect"} & set(first):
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


def _check_agreement(text: str, nodes: Mapping[str, NodeDefinition]) -> None:
    conf = read_gres_conf("gres.conf", text)
    cases = defaultdict(list)
    for node in nodes.values():
        named = conf.named.get(node.name, [])
        cases[node.keys.get("gres", ""), tuple(map(id, named))].append(node.name)
    for (gres, _), names in cases.items():
        named = conf.named.get(names[0], [])
        detector = detector_of(conf, names[0])
        for name in sorted(
            {count.name for count in counts_in(gres)} | {keys["name"] for keys in named if "name" in keys}
        ):
            lines = [keys for keys in conf.for_node(names[0]) if keys.get("name") == name]
            # Slurm takes a plain count from slurm.conf, and AutoDetect finds the GPUs.
            if not lines and (name != "gpu" or detector != OFF):
                continue
            wanted: Counter[str] = Counter()
            for count in counts_in(gres):
                wanted[count.type.lower()] += count.amount if count.name == name else 0
            _compare(name, +wanted, _amounts(lines, fold(names)), fold(names), partial=detector != OFF)


def _amounts(lines: Iterable[Mapping[str, str]], names: str) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for keys in lines:
        files = len(expand(keys["file"])) if "file" in keys else int("multiplefiles" in keys)
        count = parse_count(keys["count"]) if "count" in keys else files or 1
        if files and count != files and keys["name"] not in ("shard", "mps"):
            raise InputError(f"gres.conf gives {names} {count} of {keys['name']} but {files} files. Make them agree.")
        amounts[keys.get("type", "").lower()] += count
    return amounts


def _compare(name: str, wanted: Counter[str], given: Counter[str], names: str, partial: bool) -> None:
    """slurm.conf may leave out the types that gres.conf has, but not the other way round."""
    totals = set(wanted) == {""} or partial
    if (wanted.total() == given.total() if totals else wanted == given) or (partial and wanted.total() > given.total()):
        return
    in_slurm, in_gres = (
        ",".join(":".join(filter(None, [name, kind, str(count)])) for kind, count in side.items()) or f"no {name}"
        for side in (wanted, given)
    )
    raise InputError(
        f"slurm.conf and gres.conf disagree on {names}: slurm.conf has {in_slurm} and gres.conf has {in_gres}. "
        "Correct Gres in slurm_nodes, the count and file in slurm_hardware, or slurm_gres_config."
    )
