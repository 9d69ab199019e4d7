"""Finds the pending jobs that can start before a change, and never can after it."""

import contextlib
import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..._wording import short_list
from ..job_requests import JobRequest
from ..situation import Situation
from ..trial.area import NoRehearsalError
from ..trial.rehearsal import Side
from ..trial.scheduling import Features
from .compare import Parsed, changed_keys
from .difference import Change
from .prediction import Prediction, side_after, side_before
from .primary import Primary

# These settings decide when a job starts, or what happens afterwards, but not whether it can start.
_CANNOT_STRAND = re.compile(
    r"\w*(timeout|debug|logfile|pidfile|prog|program|prolog|epilog|wait)|debugflags|logtimeformat|healthcheck\w+|mail\w+"
    r"|priority(weight\w+|maxage|calcperiod|favorsmall|decayhalflife)|jobcomp\w+|jobacctgather\w+|acctgather\w+|auth\w+"
    r"|propagate\w+|slurmctld(host|port|addr)|slurmdport|communicationparameters|minjobage|returntoservice|treewidth"
)
# In an empty cluster, a limit on the number of jobs holds a job only if it is 0, which is how a user is blocked.
_MEANT_TO_HOLD = re.compile(r"(Assoc|QOS)(Grp\w+(?<!Run)Minutes\w*|GrpWallLimit|(Grp|Max)Jobs\w*)|MaxJobsPerAccount")
_EXPLAINED = {"None": "Slurm gives no reason, as when a partition denies the account"}
_MAX_LISTED = 10


class StrandedJob(NamedTuple):
    job: JobRequest
    reason: str

    @property
    def is_intended(self) -> bool:
        """Whether a budget or a blocked user holds the job."""
        return bool(_MEANT_TO_HOLD.fullmatch(self.reason))


def may_strand(change: Change) -> bool:
    """New nodes and new partitions cannot keep a job from starting."""
    old, new = change.olds[0], change.new
    if change.accounts.affects_jobs or not old:
        return bool(old)
    partitions = new.conf.partitions
    return (
        not all(map(_CANNOT_STRAND.fullmatch, changed_keys(old.conf.settings, new.conf.settings)))
        or any(new.conf.nodes.get(name) != keys for name, keys in old.conf.nodes.items())
        or any(name.startswith("topology") for name in changed_keys(old.others, new.others))
        or any(
            name not in partitions
            or {**partition.keys, "nodes": ""} != {**partitions[name].keys, "nodes": ""}
            or not set(partition.nodes) <= set(partitions[name].nodes)
            for name, partition in old.conf.partitions.items()
        )
    )


def find_stranded(
    primary: Primary, change: Change, prediction: Prediction, jobs: Sequence[JobRequest]
) -> Optional[List[StrandedJob]]:
    """Ask about one of the pending `jobs` of each kind. Return None if the scheduler cannot be asked."""
    kinds: Dict[object, List[JobRequest]] = {}
    for job in jobs:
        kinds.setdefault(job.kind, []).append(job)
    # An array's pending tasks are tried together, so prefer a job that stands alone.
    chosen = {kind: min(alike, key=lambda job: job.id != job.number).submission for kind, alike in kinds.items()}

    features = " ".join({job.features for job in jobs})

    def never_starting(
        side: Side, asked: List[str], found: Optional[Situation], files: Parsed
    ) -> Optional[Dict[str, str]]:
        return primary.never_starting(side, asked, _requested_features(files, found, features)) if asked else {}

    before, after = side_before(primary, change, prediction), side_after(primary, change, prediction)
    outdated = prediction.accounts.outdated
    # Outdated accounts are better than none, but the new files may name a QOS that they lack.
    for accounts in [outdated, None] if outdated else [None]:
        old, new = (side._replace(accounts=side.accounts or accounts) for side in (before, after))
        with contextlib.suppress(NoRehearsalError):
            never = never_starting(new, sorted(set(chosen.values())), prediction.after, change.new)
            already = never and never_starting(old, list(never), prediction.before, change.olds[0] or change.new)
            if never is not None and already is not None:
                reasons = {job: _EXPLAINED.get(text, text) for job, text in never.items() if job not in already}
                return [StrandedJob(job, reasons[chosen[job.kind]]) for job in jobs if chosen[job.kind] in reasons]
    return None


def with_reasons(stranded: Sequence[StrandedJob]) -> str:
    named = [
        f"{job.id} ({job.user}: {reason})" for job, reason in sorted(stranded, key=lambda one: int(one.job.number))
    ]
    others = short_list(sorted({one.job.user for one in stranded}), _MAX_LISTED)
    noun = "jobs" if len(named) > 1 else "job"
    return f"the pending {noun} {short_list(named, _MAX_LISTED, f'more; their users are {others}')}"


def _requested_features(files: Parsed, situation: Optional[Situation], requests: str) -> Features:
    """Return the nodes by their features that jobs ask for. A node may have a feature from scontrol or a plugin."""
    nodes: Dict[str, List[str]] = {}
    for name, keys in files.conf.nodes.items():
        node = situation.nodes.get(name) if situation else None
        nodes.setdefault(",".join(node.features) if node else keys.get("features", ""), []).append(name)
    requested: Dict[str, List[str]] = {}
    for features, names in nodes.items():
        own = ",".join(feature for feature in features.split(",") if feature and feature in requests)
        requested.setdefault(own, []).extend(names)
    return {features: names for features, names in requested.items() if features}
