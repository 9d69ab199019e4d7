"""Chooses the packages that replace a host's Slurm. Debian and SchedMD use different package names."""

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
    """Return the package's own name, then the other vendor's name for it."""
    if name.startswith(_SCHEDMDS):
        others = [debians for debians, schedmds in _RENAMED.items() if schedmds == name]
        unprefixed = name[len(_SCHEDMDS) + 1 :]
        return [name, unprefixed] if unprefixed and not others else [name, *others]
    return [name, _RENAMED.get(name, f"{_SCHEDMDS}-{name}")]


def is_version(package_version: str, wanted: str) -> bool:
    """`wanted` is a release such as 26.05, or a longer prefix of a version."""
    return bool(re.match(rf"(\d+:)?{re.escape(wanted)}(?!\d)", package_version))


def successors(
    installed: Mapping[str, str], needed: Mapping[str, Sequence[str]], offered: Mapping[str, Sequence[str]], wanted: str
) -> Dict[str, str]:
    """Return the packages to install, all in one version. The result is empty if the host is up to date.

    `needed` maps each installed package that must get a successor to the successor's possible names. Other packages
    get a successor if there is one. `offered` lists the versions of each name, best first.
    """
    first = next(iter(needed))
    has_wanted = all(is_version(installed[name], wanted) for name in needed)
    for version in (version for name in needed[first] for version in offered.get(name, ())):
        names = {**{name: candidates(name) for name in installed}, **needed}
        found = {old: [name for name in new if version in offered.get(name, ())][:1] for old, new in names.items()}
        if is_version(version, wanted) and all(found[name] for name in needed):
            is_no_newer = _numbers(version) <= min(_numbers(installed[name]) for name in needed)
            return {} if has_wanted and is_no_newer else {name: version for new in found.values() for name in new}
    if has_wanted:
        return {}
    lacking = [
        old
        for old, new in needed.items()
        if not any(is_version(version, wanted) for name in new for version in offered.get(name, ()))
    ] or list(needed)
    versions = sorted({version for name in needed[lacking[0]] for version in offered.get(name, ())}, key=_numbers)
    raise RefusedError(
        f"no repository offers {', '.join(lacking)} in one version of Slurm {wanted} "
        f"(available: {', '.join(versions) or 'none'}). Set slurm_repository to a repository that does."
    )


def _numbers(version: str) -> Tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version.rpartition(":")[2]))
