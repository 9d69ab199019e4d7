"""Checks the nodes' Gres, and that it agrees with gres.conf."""

import collections
from typing import Counter, Dict, Iterable, Iterator, List, Sequence, Tuple

from ..._errors import ClusterError
from ..._hostlist import expand
from ..gres import GresCount, parse_count, parse_gres
from .gres_conf import OFF, GresConf, detector_of
from .objection import NODES, Objection
from .slurm_conf import SlurmConf


def gres_objections(conf: SlurmConf, gres: GresConf, check_types: bool = True) -> Iterator[Objection]:
    types = conf.settings.get("grestypes", "").lower().split(",")
    nodes_by_gres: Dict[Tuple[str, Tuple[int, ...]], List[str]] = {}
    for name, keys in conf.nodes.items():
        nodes_by_gres.setdefault((keys.get("gres", ""), tuple(map(id, gres.named.get(name, ())))), []).append(name)
    for (text, _), names in nodes_by_gres.items():
        try:
            counts = [count for count in parse_gres(text) if count.amount]
            findings = list(_disagreements(counts, gres, names[0]))
        except ClusterError as error:
            counts, findings = [], [f"The GRES of {NODES} cannot be read: {error} Correct it."]
        for kind in sorted({count.name.lower() for count in counts}.difference(types)) if check_types else ():
            yield Objection(
                f"{NODES} have the GRES {kind}, which GresTypes lacks, so Slurm ignores it. "
                "Add it to GresTypes in slurm_config.",
                names,
            )
        yield from (Objection(finding, names) for finding in findings)


def _disagreements(counts: Sequence[GresCount], gres: GresConf, node: str) -> Iterator[str]:
    named, is_detected = gres.named.get(node, []), detector_of(gres, node) != OFF
    if any("name" not in keys and "autodetect" not in keys for keys in named):
        yield f"A line of gres.conf for {NODES} has no Name, so slurmd ignores it. Give one, such as gpu."
    for name in sorted({count.name for count in counts} | {keys["name"] for keys in named if "name" in keys}):
        lines = [keys for keys in gres.for_node(node) if keys.get("name") == name]
        # Without a line in gres.conf, Slurm takes a plain count from slurm.conf, and AutoDetect finds the GPUs.
        if not lines and (name != "gpu" or is_detected):
            continue
        in_slurm_conf: Counter[str] = collections.Counter()
        in_gres_conf: Counter[str] = collections.Counter()
        for count in counts:
            in_slurm_conf[count.type.lower()] += count.amount if count.name == name else 0
        for keys in lines:
            files = len(expand(keys["file"])) if "file" in keys else int("multiplefiles" in keys)
            amount = parse_count(keys["count"]) if "count" in keys else files or 1
            if files and amount != files and name not in ("shard", "mps"):
                yield f"gres.conf gives {NODES} {amount} of {name} but {files} files. Make them agree."
            in_gres_conf[keys.get("type", "").lower()] += amount
        if not _agree(+in_slurm_conf, in_gres_conf, is_detected):
            expected, actual = _format_gres(name, (+in_slurm_conf).items()), _format_gres(name, in_gres_conf.items())
            yield (
                f"slurm.conf and gres.conf disagree on {NODES}: slurm.conf has {expected} and gres.conf has {actual}. "
                "Correct Gres in slurm_nodes, the count and file in slurm_hardware, or slurm_gres_config."
            )


def _agree(in_slurm_conf: Counter[str], in_gres_conf: Counter[str], is_detected: bool) -> bool:
    """slurm.conf may leave out the types that gres.conf has, but not the other way round."""
    lacking = sum(in_slurm_conf.values()) - sum(in_gres_conf.values())
    if is_detected:
        return lacking >= 0
    return lacking == 0 if set(in_slurm_conf) == {""} else in_slurm_conf == in_gres_conf


def _format_gres(name: str, amounts: Iterable[Tuple[str, int]]) -> str:
    return ",".join(":".join(filter(None, [name, kind, str(count)])) for kind, count in sorted(amounts)) or f"no {name}"
