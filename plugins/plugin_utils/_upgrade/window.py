"""Slurm's supported upgrade paths."""

import re
from collections.abc import Iterator

from ...module_utils._errors import InputError, RefusedError
from ...module_utils._slurm.settings import Release, parse_release
from .._planning.releases import OLDEST, oldest_peer

# After the last of these releases, there is a release every six months.
_IRREGULAR = (Release(22, 5), Release(23, 2), Release(23, 11))
_PROTOCOL_OF_22_05 = 38


def read_version(value: object) -> str:
    """Unquoted in YAML, 26.05 is a number."""
    version = str(value if value is not None else "").strip().removeprefix("v")
    if not re.fullmatch(r"\d\d\.\d\d(\.\d[\w.+~-]*)?", version):
        given = f"is {version!r}" if version else "is not set"
        raise InputError(f"upgrade_version {given}. Give a release such as 26.05, or a version such as 26.05.3.")
    release = parse_release(version)
    if release >= OLDEST and release not in _releases_up_to(release):
        raise InputError(
            f"upgrade_version is {version}, and Slurm has no release {release}. Releases come in May and November."
        )
    return version


def check_step(old: Release, new: Release) -> None:
    if new < old:
        raise RefusedError(f"The controller has Slurm {old}, and Slurm cannot be downgraded to {new}.")
    if old < OLDEST:
        raise RefusedError(f"The controller has Slurm {old}. First upgrade to {OLDEST} with SchedMD's guide.")
    if old < oldest_peer(new):
        raise RefusedError(
            f"An upgrade to Slurm {new} needs {oldest_peer(new)} or later, and the controller has {old}. Go through "
            f"{', then '.join(map(str, intermediate_releases(old, new)))} first, with one run for each."
        )


def intermediate_releases(old: Release, new: Release) -> list[Release]:
    """Return the shortest upgrade path, without its two ends."""
    releases = []
    while old < oldest_peer(new):
        old = max(release for release in _releases_up_to(new) if oldest_peer(release) <= old)
        releases.append(old)
    return releases


def release_of_protocol(version: int) -> Release:
    """The high byte of Slurm's protocol version counts the releases. Any older release counts as 21.08."""
    later = (version >> 8) - _PROTOCOL_OF_22_05
    return list(_releases_up_to(Release(24 + later, 11)))[later] if later >= 0 else Release(21, 8)


def _releases_up_to(last: Release) -> Iterator[Release]:
    regular = (Release(year, month) for year in range(24, last.year + 1) for month in (5, 11))
    return (release for release in (*_IRREGULAR, *regular) if release <= last)
