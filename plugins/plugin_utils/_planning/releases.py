"""The supported Slurm releases, and which releases work together."""

from collections.abc import Collection

from ...module_utils._slurm.settings import Release

OLDEST = Release(22, 5)
NEWEST = Release(26, 5)
# SLURM_MIN_PROTOCOL_VERSION by release. Later releases come every six months and support the previous three.
_OLDEST_PEER = {
    Release(22, 5): Release(20, 11),
    Release(23, 2): Release(21, 8),
    Release(23, 11): Release(22, 5),
    Release(24, 5): Release(23, 2),
    Release(24, 11): Release(23, 2),
}


def oldest_peer(release: Release) -> Release:
    """The oldest release whose messages a daemon of this one accepts."""
    year, month = divmod(release.year * 12 + release.month - 1 - 18, 12)
    return _OLDEST_PEER.get(release, Release(year, month + 1))


def mismatch(groups: Collection[str], release: Release, controller: Release) -> str | None:
    """Return why a host in these inventory groups cannot work with the controller, or None if it can."""
    if "slurm_controller" in groups and release != controller:
        return "a backup controller needs the primary's release"
    if "slurm_database" in groups and release < controller:
        return "slurmdbd may not be older than slurmctld"
    if "slurm_database" in groups and controller < oldest_peer(release):
        return f"that slurmdbd supports no slurmctld older than {oldest_peer(release)}"
    if ("slurm_compute" in groups or "slurm_login" in groups) and release > controller:
        return "no node or login host may be newer than its controller"
    if "slurm_rest" in groups and release > controller:
        return "slurmrestd may not be newer than slurmctld"
    if release < oldest_peer(controller):
        return f"that controller supports no release older than {oldest_peer(controller)}"
    return None
