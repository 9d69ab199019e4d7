"""Finds problems in the surveys that prevent a host from joining the cluster."""

from collections.abc import Iterable, Iterator, Mapping

from ...module_utils._slurm.conf.slurm_conf import SlurmConf
from ...module_utils._slurm.host.observed import Installation
from .._findings import by_finding
from .hosts import Hosts

# Debian's packages give the user this id.
DEFAULT_UID = 64030
# munge rejects a clock difference of 300 seconds. The margin covers the duration of the survey.
_CLOCK_TOLERANCE = 240


def wanted_uid(declared: int | None, installations: Iterable[Installation | None]) -> int:
    found = (declared, *(installation.uid for installation in installations if installation))
    return next((uid for uid in found if uid is not None), DEFAULT_UID)


def problems(
    installations: Mapping[str, Installation], primary: Installation | None, uid: int, key_digest: str | None
) -> list[str]:
    """`key_digest` is the digest of the cluster's munge key, or None if the key does not exist yet."""
    return by_finding((name, _problems(found, primary, uid, key_digest)) for name, found in installations.items())


def is_prepared(found: Installation, key_digest: str | None) -> bool:
    """Whether the host has its user, packages and key, and runs its daemons."""
    has_key = key_digest is not None and found.key_digest == key_digest
    return found.uid is not None and has_key and not found.missing_commands and not found.stopped


def misnamed_controllers(hosts: Hosts, conf: SlurmConf) -> Iterator[str]:
    """slurmctld starts only on a machine whose host name is listed in SlurmctldHost."""
    names = {name for value in conf.values("slurmctldhost") for name in value.partition("(")[0].split(",")}
    for host in hosts.of("slurm_controller"):
        own = host.installation.hostname if host.installation else ""
        if own and names and names.isdisjoint((own, own.partition(".")[0], "localhost")):
            yield (
                f"{host.inventory_name}: its host name is {own}, and slurmctld would not start as "
                f"{host.name}. Change the host name, or set slurm_node_name to it."
            )


def _problems(found: Installation, primary: Installation | None, uid: int, key_digest: str | None) -> Iterator[str]:
    yield from found.problems
    if found.uid not in (None, uid):
        yield (
            f"the user slurm has the id {found.uid}, and the cluster's is {uid}. Slurm needs one id everywhere. "
            f"Run `usermod -u {uid} slurm` on the host and chown the user's files, or correct slurm_uid."
        )
    skew = found.clock_offset - primary.clock_offset if primary else 0
    if abs(skew) > _CLOCK_TOLERANCE:
        yield (
            f"the clock is {abs(skew) / 60:.0f} minutes {'ahead of' if skew > 0 else 'behind'} the controller's, "
            "and munge allows 5. Run chrony or another time service on every host."
        )
    if found.key_in_use and found.key_digest != key_digest:
        yield (
            "its munge key is in use and is not the cluster's. A key in use is never replaced. Point slurm_munge_key "
            "to the key in use. Or, to move this host into the cluster, stop its Slurm daemons and munge."
        )
