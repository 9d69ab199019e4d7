"""Which packages on offer take the place of a host's Slurm. Debian's and SchedMD's have different names."""

import re
from typing import Dict, List, Mapping, Sequence, Tuple

from ..._errors import RefusedError

_SCHEDMDS = "slurm-smd"
# Debian's names that do not become SchedMD's by a prefix alone.
_RENAMED = {
    "slurm-wlm-basic-plugins": "slurm-smd",
    "slurm-client": "slurm-smd-client",
    "slurm-wlm-doc": "slurm-smd-doc",
    "slurm-wlm-torque": "slurm-smd-torque",
    "libslurm-dev": "slurm-smd-dev",
    "libpmi0t64": "slurm-smd-libpmi0",
    "libpmi2-0t64": "slurm-smd-libpmi2-0",
}


def candidates(name: str) -> List[str]:
    """Its own name, then that of the other vendor's package."""
    if name.startswith(_SCHEDMDS):
        others = [debians for debians, schedmds in _RENAMED.items() if schedmds == name]
        return [name, *others, *filter(None, [name[len(_SCHEDMDS) + 1 :]] * (not others))]
    return [name, _RENAMED.get(name, f"{_SCHEDMDS}-{name}")]


def is_version(package_version: str, wanted: str) -> bool:
    """`wanted` is a release such as 26.05, or more of a version."""
    return bool(re.match(rf"(\d+:)?{re.escape(wanted)}(?!\d)", package_version))


def successors(
    installed: Mapping[str, str], needed: Mapping[str, Sequence[str]], offered: Mapping[str, Sequence[str]], wanted: str
) -> Dict[str, str]:
    """The packages to install, with their one version. Empty if the host has what is wanted, and nothing is newer.

    `needed` has the installed packages that must get a successor, each with the names that it may have. The others get
    one where there is one. `offered` has each name's versions, the best first.
    """
    first = next(iter(needed))
    has_it = all(is_version(installed[name], wanted) for name in needed)
    for version in (version for name in needed[first] for version in offered.get(name, ())):
        names = {**{name: candidates(name) for name in installed}, **needed}
        found = {old: [name for name in new if version in offered.get(name, ())][:1] for old, new in names.items()}
        if is_version(version, wanted) and all(found[name] for name in needed):
            is_no_newer = _numbers(version) <= min(_numbers(installed[name]) for name in needed)
            return {} if has_it and is_no_newer else {name: version for new in found.values() for name in new}
    if has_it:
        return {}
    lacking = [
        old
        for old, new in needed.items()
        if not any(is_version(version, wanted) for name in new for version in offered.get(name, ()))
    ] or list(needed)
    there = sorted({version for name in needed[lacking[0]] for version in offered.get(name, ())}, key=_numbers)
    raise RefusedError(
        f"no repository offers {', '.join(lacking)} in one version of Slurm {wanted} "
        f"(there is {', '.join(there) or 'none'}). Name one that does in slurm_repository."
    )


def _numbers(version: str) -> Tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version.rpartition(":")[2]))
