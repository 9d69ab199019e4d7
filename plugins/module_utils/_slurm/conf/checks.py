"""Checks slurm.conf for mistakes and for suspicious names and values that a trial without a database cannot find."""

import itertools
import re
from typing import Iterable, Iterator, Optional, Sequence, Set, Tuple

from ..gres import parse_tres
from ..settings import Release
from .gres_checks import gres_objections
from .gres_conf import GresConf
from .keys import spelt
from .objection import NODES, Objection, merged
from .secrets import is_secret
from .slurm_conf import RECORDS, Keys, SlurmConf

PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*")
# Only these keys may have spaces. Elsewhere a space usually starts a second setting, or follows a comma in a list.
_FREE_TEXT = re.compile(r"reason|comment|extra|.*(prog|program|options|command|pass|params|script|dir|loc|file)")
_ALWAYS_TRACKED = ("cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages")
_QOS_MUST_EXIST = Release(25, 11)
_MULTIFACTOR_BY_DEFAULT = Release(23, 11)


def objections(
    conf: SlurmConf, gres: GresConf, cgroup: Keys, release: Optional[Release], has_includes: bool = False
) -> Sequence[Objection]:
    """With `has_includes`, `conf` lacks some included files, so the checks that need all settings are skipped."""
    found = [_invalid_names(conf), _suspicious_values(conf, gres, cgroup)]
    if not has_includes:
        found += [_settings_that_need_database(conf, release), _untracked_weights(conf, release)]
    return merged(itertools.chain(*found, gres_objections(conf, gres, check_types=not has_includes)))


def odd_value(key: str, value: str) -> Optional[str]:
    """Explain why a value that Slurm accepts is probably a mistake, or return None."""
    if not re.search(r'"|[^\S ]' if _FREE_TEXT.fullmatch(key) else r'["\s#\\]', value):
        return None
    shown = "" if is_secret(key, value) else f" {value!r}"
    return (
        f"The value{shown} of {spelt(key)} has a space, quote, backslash or #, which becomes part of it. "
        "Remove that character."
    )


def _invalid_names(conf: SlurmConf) -> Iterator[Objection]:
    advice = "Give a name of letters, digits and _ . + -."
    for kind, names in (("the cluster", conf.values("clustername")), ("a partition", list(conf.partitions))):
        for name in itertools.filterfalse(PLAIN_NAME.fullmatch, names):
            yield Objection(f"The name of {kind} is {name!r}. {advice}")
    nodes = list(itertools.filterfalse(PLAIN_NAME.fullmatch, conf.nodes))
    if nodes:
        yield Objection(f"NodeName={NODES} is not a host name. {advice}", nodes)


def _suspicious_values(conf: SlurmConf, gres: GresConf, cgroup: Keys) -> Iterator[Objection]:
    lines = [
        cgroup,
        *(keys for _, keys in (*conf.node_lines, *gres.lines)),
        *(p.keys for p in conf.partitions.values()),
    ]
    pairs: Iterable[Tuple[str, str]] = itertools.chain(
        ((key, value) for key in conf.settings if key not in RECORDS for value in conf.values(key)),
        *(keys.items() for keys in lines),
    )
    for key, value in dict.fromkeys(pairs):
        # A hostlist may have spaces between its names, and names are checked separately.
        text = None if key in ("nodes", "partitionname", "clustername") else odd_value(key, value)
        if text:
            yield Objection(text)


def _settings_that_need_database(conf: SlurmConf, release: Optional[Release]) -> Iterator[Objection]:
    if conf.has_slurmdbd:
        return
    advice = "needs slurmdbd. Put a host in the slurm_database group, or remove the setting."
    is_strict = release is not None and release >= _QOS_MUST_EXIST
    for name, (keys, _) in conf.partitions.items():
        for key in ("qos", "allowqos", "denyqos") if is_strict else ("qos",):
            if key in keys and (key == "qos" or keys[key].upper() not in ("", "ALL")):
                yield Objection(f'{spelt(key)}={keys[key]} on partition "{name}" {advice}', fatal=is_strict)
    if _words(conf, "accountingstoragetres").difference(_ALWAYS_TRACKED):
        yield Objection(f"AccountingStorageTRES {advice}", fatal=True)
    enforced = _words(conf, "accountingstorageenforce") - {"none", "0"}
    if enforced:
        yield Objection(f"AccountingStorageEnforce {advice} Slurm ignores {','.join(sorted(enforced))}.")


def _untracked_weights(conf: SlurmConf, release: Optional[Release]) -> Iterator[Objection]:
    tracked = _words(conf, "accountingstoragetres").union(_ALWAYS_TRACKED)
    if "gres/gpu" in tracked:
        tracked |= {"gres/gpumem", "gres/gpuutil"}
    default_plugin = "multifactor" if release is not None and release >= _MULTIFACTOR_BY_DEFAULT else "basic"
    is_multifactor = conf.settings.get("prioritytype", default_plugin).endswith("multifactor")
    weights = [
        (f'Partition "{name}"', p.keys.get("tresbillingweights", ""), True) for name, p in conf.partitions.items()
    ]
    weights.append(("PriorityWeightTRES", conf.settings.get("priorityweighttres", ""), is_multifactor))
    for where, text, is_used in weights:
        for tres in sorted(set(parse_tres(text.lower())) - tracked):
            yield Objection(
                f"{where} has a weight for {tres}, which Slurm does not track. "
                "Add it to AccountingStorageTRES, which needs slurmdbd, or remove the weight.",
                # A database may track more TRES than slurm.conf lists.
                fatal=is_used and not conf.has_slurmdbd,
            )


def _words(conf: SlurmConf, key: str) -> Set[str]:
    return set(conf.settings.get(key, "").lower().split(",")) - {""}
