"""Safety checks that find what a rehearsal cannot, explain a rehearsal's losses, and apply when none can run."""

import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._hostlist import expand, fold
from ..conf.enforcement import requires_associations
from ..conf.records import layout
from ..gres import gpus_in_gres, parse_gres
from ..nodes import Node
from ..settings import Release, Settings
from ..situation import JobState, Situation
from .allow import GUARDED_SETTINGS, Allowed
from .compare import RELAUNCHES, Parsed

Keys = Mapping[str, Optional[str]]  # by lower-case key
_DRAIN = "Drain it and let the jobs finish."


class Workload(NamedTuple):
    """What a change could harm."""

    busy_nodes: Dict[str, Optional[Node]]
    busy_partitions: Set[str]
    gres_in_use: Set[str]  # the nodes whose GRES are in use
    owners: Set[str]  # `user:account` of each job; the account may be empty
    has_running_jobs: bool
    certain: bool  # False if neither the controller nor its saved state could be read


def guarded_settings(settings: Settings) -> Keys:
    return {key.lower(): settings.get(key) for key in (*GUARDED_SETTINGS, "AccountingStorageEnforce")}


def known_workload(situation: Situation, endangered: Optional[Iterable[JobState]] = None) -> Workload:
    """Only the `endangered` jobs make a node or partition busy. Without a rehearsal, every job counts."""
    jobs = [job for job in situation.jobs.values() if not job.has_ended]
    counted = jobs if endangered is None else list(endangered)
    # The node of a suspended job looks idle, so the busy nodes are taken from the jobs.
    used = {name for hostlist in {job.nodes or job.required_nodes for job in counted} for name in expand(hostlist)}
    fixed = [node for node in situation.nodes.values() if not any(flag.startswith("DYNAMIC") for flag in node.flags)]
    in_use = {text for text in {node.gres_used for node in fixed} if any(gres.amount for gres in parse_gres(text))}
    return Workload(
        {node.name: node for node in fixed if node.name in used},
        {name for job in counted for name in job.partition.split(",")},
        {node.name for node in fixed if node.gres_used in in_use},
        {f"{job.user}:{job.account}".lower() for job in jobs},
        any(job.is_running for job in jobs),
        True,
    )


def presumed_workload(old: Parsed) -> Workload:
    """Assume that every node and partition is busy, because a stopped controller still has its jobs."""
    return Workload(dict.fromkeys(old.conf.nodes), set(old.conf.partitions), set(), set(), True, False)


def job_losses(work: Workload, olds: Sequence[Parsed], new: Parsed, allowed: Allowed) -> List[str]:
    has = "has jobs" if work.certain else "may have jobs (slurmctld does not answer; start it to find out)"
    refusals = []
    gone = allowed.refused("remove_partition", sorted(work.busy_partitions - set(new.conf.partitions)))
    for name in gone:
        refusals.append(f"The partition {name} {has}. Removing it would end the jobs. {_DRAIN}")
    gone = allowed.refused("remove_node", (name for name in work.busy_nodes if name not in new.conf.nodes))
    if gone:
        refusals.append(f"{fold(gone)} {has}. Removing it would end the jobs. {_DRAIN}")
    changed = allowed.refused("change_node", {*_resized(work, olds, new), *_gres_changed(work, olds, new)})
    if changed:
        refusals.append(f"{fold(changed)} {has}, and a change of its CPUs or GRES would end the jobs. {_DRAIN}")
    return refusals


def changed_settings(settings: Keys, new: Parsed, release: Release) -> Dict[str, Tuple[str, str]]:
    """Return the old and the new value of each guarded setting that changes."""
    values = {
        key: [_effective_value(key, side, release) for side in (settings, new.conf.settings)]
        for key in GUARDED_SETTINGS
    }
    return {key: (before, after) for key, (before, after) in values.items() if before != after}


def setting_refusals(changed: Mapping[str, Tuple[str, str]], allowed: Allowed) -> List[str]:
    return [
        f"{key} would change from {before} to {after} on a running cluster, which can lose jobs. Keep the old value."
        for key, (before, after) in changed.items()
        if not allowed.covers(key)
    ]


def stranded_jobs(work: Workload, old: Parsed, new: Parsed, release: Release, allowed: Allowed) -> List[str]:
    """Before 23.11, a job's slurmstepd keeps the controller's address that it was started with."""
    if not work.has_running_jobs or release >= RELAUNCHES:
        return []
    moves = {
        "SlurmctldPort": not _ports(old) <= _ports(new),
        "SlurmctldHost": _primary_names(old).isdisjoint(_controller_names(new)),
    }
    return [
        f"{key} would change while jobs run. On Slurm {release} the jobs would keep using the controller's old address "
        "and never be reported as ended. Wait until no job runs."
        for key, is_moved in moves.items()
        if is_moved and not allowed.covers(key)
    ]


def starts_enforcing(settings: Keys, new: Parsed) -> bool:
    before, after = (
        requires_associations(side.get("accountingstorageenforce")) for side in (settings, new.conf.settings)
    )
    return after and not before


def without_account(work: Workload, associations: Iterable[str]) -> List[str]:
    """Refuse jobs whose `user:account` is not in `associations`. A job without an account uses the default one."""
    known = {pair.lower() for pair in associations}
    known |= {pair.partition(":")[0] + ":" for pair in known}
    users = sorted(owner.rstrip(":").replace(":", " in ") for owner in work.owners - known)
    if work.certain and not users:
        return []
    who = f"{', '.join(users)} have jobs and no such account" if work.certain else "slurmctld cannot list the jobs"
    return [
        f"Enforcement would be turned on while {who}, so Slurm would hold or cancel those jobs. "
        "Add the users to slurm_accounts."
    ]


def _resized(work: Workload, olds: Sequence[Parsed], new: Parsed) -> Iterable[str]:
    for name, node in work.busy_nodes.items():
        if name not in new.conf.nodes:
            continue
        known = [old for old in olds if name in old.conf.nodes]
        if any(old.resources(name) != new.resources(name) for old in known):
            yield name
        elif node and not known:
            # Without an old file to compare with, only the totals that the controller reports are reliable.
            keys = new.conf.nodes[name]
            gpus = sum(gpus_in_gres(keys.get("gres", "")).values())
            if (node.cpus, sum(node.gpus.values())) != (layout(name, keys).cpus, gpus):
                yield name


def _gres_changed(work: Workload, olds: Sequence[Parsed], new: Parsed) -> Iterable[str]:
    """slurmctld learns of a node's devices only when its slurmd registers."""
    for name in work.gres_in_use.intersection(new.conf.nodes):
        if any(name in old.conf.nodes and old.resources(name)[1:] != new.resources(name)[1:] for old in olds):
            yield name


def _ports(parsed: Parsed) -> Set[int]:
    ends = [int(number) for number in re.findall("[0-9]+", parsed.conf.settings.get("slurmctldport", ""))] or [6817]
    return set(range(ends[0], min(ends[-1], 65535) + 1))


def _primary_names(parsed: Parsed) -> Set[str]:
    """Return the primary controller's address if slurm.conf gives one, or else its name."""
    settings = parsed.conf.settings
    first = settings.get("slurmctldhost", "").partition("\n")[0] or settings.get("controlmachine", "")
    given = settings.get("slurmctldaddr") or settings.get("controladdr")
    return {given} if given else set(re.findall(r"[^()]+", first)[-1:])


def _controller_names(parsed: Parsed) -> Set[str]:
    keys = ("slurmctldhost", "slurmctldaddr", "controlmachine", "controladdr", "backupcontroller", "backupaddr")
    return {name for key in keys for name in re.findall(r"[^()\s]+", parsed.conf.settings.get(key, ""))}


def _effective_value(key: str, settings: Keys, release: Release) -> str:
    defaults = {
        "AuthType": "munge",
        "SelectType": "cons_tres" if release >= Release(23, 11) else "linear",
        "SlurmdSpoolDir": "/var/spool/slurmd",
        "StateSaveLocation": "/var/spool",
        "SwitchType": "none",
        "TLSType": "none",
    }
    value = settings.get(key.lower()) or defaults.get(key, "")
    return value.rstrip("/") if value.startswith("/") else value.lower().rpartition("/")[2]
