"""What a first day trips on, judged from the survey of each host."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._hostlist import fold
from .hosts import Host

# Debian's packages give the user this id.
DEFAULT_UID = 64030
# munge rejects a credential from 300 seconds away. The rest is for the time that the survey itself takes.
_CLOCK_TOLERANCE = 240

Survey = Mapping[str, Any]


def wanted_uid(declared: Any, controller: Survey, hosts: Sequence[Host]) -> int:
    found = (declared, controller.get("uid"), *(host.survey["uid"] for host in hosts))
    return next((int(uid) for uid in found if uid is not None), DEFAULT_UID)


def problems(hosts: Sequence[Host], controller: Survey, uid: int, key_digest: str | None) -> list[str]:
    """`key_digest` is that of the cluster's munge key, or None where one is yet to be made."""
    return by_finding((host.inventory_name, _problems(host, controller, uid, key_digest)) for host in hosts)


def by_finding(found: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """From each host with its findings, each finding once with its hosts."""
    affected = defaultdict(list)
    for host, findings in found:
        for finding in findings:
            affected[finding].append(host)
    return [f"{fold(hosts)}: {finding}" for finding, hosts in affected.items()]


def is_prepared(survey: Survey, key_digest: str | None) -> bool:
    """Whether the host has had its first day."""
    has_key = key_digest is not None and survey["munge_digest"] == key_digest
    return survey["uid"] is not None and has_key and not survey["missing_commands"] and not survey["stopped"]


def _problems(host: Host, controller: Survey, uid: int, key_digest: str | None) -> Iterator[str]:
    survey = host.survey
    yield from survey["problems"]
    if survey["uid"] not in (None, uid):
        yield (
            f"the user slurm has the id {survey['uid']}, and the cluster's is {uid}. Slurm needs one id everywhere. "
            f"Run `usermod -u {uid} slurm` there and hand over its files, or correct slurm_uid."
        )
    skew = survey["clock_offset"] - controller["clock_offset"]
    if abs(skew) > _CLOCK_TOLERANCE:
        yield (
            f"the clock is {abs(skew) / 60:.0f} minutes {'ahead of' if skew > 0 else 'behind'} the controller's, "
            "and munge allows 5. Run chrony or another time service on every host."
        )
    if survey["munge_in_use"] and survey["munge_digest"] != key_digest:
        yield (
            "its munge key is in use and is not the cluster's. A key in use is never replaced. Point slurm_munge_key "
            "to the key in use, or, to take this host into the cluster, stop its Slurm daemons and munge."
        )
