"""The reasons that Slurm gives for a pending job, in plain words."""

import functools
import re
from typing import NamedTuple, Optional

_TEMPORARY_REASONS = {
    "None": "The scheduler has not evaluated the job yet.",
    "Resources": "The job is next in line, and waits for free resources.",
    "Priority": "Jobs with a higher priority come first.",
    "Dependency": "The job waits for another job.",
    "JobHeldUser": "The job is held by its owner.",
    "JobHeldAdmin": "The job is held by an administrator.",
    "JobArrayTaskLimit": "The job array has reached its limit of running tasks.",
    "BeginTime": "The job's begin time has not been reached.",
    "Licenses": "The job waits for a licence.",
    "Reservation": "The job's reservation has not begun, or is full.",
    "ReqNodeNotAvail": "Required nodes are down, drained or reserved.",
    "ReqNodeNotAvail, Reserved for maintenance": "The job would not end before a maintenance window.",
    "Nodes required for job are": "Required nodes are down, drained, or reserved for a partition of higher priority.",
    "NodeDown": "A required node is down.",
    "Constraints": "No node currently has the features that the job requests.",
    "PartitionNodeLimit": "The job requests more or fewer nodes than its partition allows, or has in service.",
    "PartitionDown": "The job's partition is down.",
    "PartitionInactive": "The job's partition is inactive.",
    "Prolog": "PrologSlurmctld is still running.",
    "Cleaning": "The job was requeued, and its previous run is still ending.",
    "SchedDefer": "The scheduler will evaluate the job in its next cycle.",
    "QOSUsageThreshold": "The job's fair share is below the UsageThreshold of its QOS.",
    "AccountingPolicy": "An account or QOS limit blocks the job.",
    **dict.fromkeys(("QOSJobLimit", "QOSResourceLimit", "QOSTimeLimit"), "A QOS limit blocks the job."),
    **dict.fromkeys(
        ("AssociationJobLimit", "AssociationResourceLimit", "AssociationTimeLimit"),
        "An account or user limit blocks the job.",
    ),
    "BurstBufferResources": "The job waits for space in the burst buffer.",
    "BurstBufferStageIn": "The job's files are being copied to the burst buffer.",
    "FedJobLock": "Another cluster of the federation is trying to start the job.",
    "MaxPoweredUpNodes": "The number of powered-up nodes has reached max_powered_nodes.",
    "MpiPortsBusy": "The job waits for MPI ports.",
    "NvidiaImexChannels": "The job waits for an IMEX channel.",
    "FrontEndDown": "No front-end node is up.",
    **dict.fromkeys(("PowerNotAvail", "PowerReserved"), "The job would exceed the power cap."),
    "job requeued in held state": "The job was requeued and held.",
    "job requeued in special exit state": "The job is held because of its exit code.",
}
# These last until somebody changes the job or the cluster.
_PERMANENT_REASONS = {
    "DependencyNeverSatisfied": "The job depends on a job that has failed or was cancelled.",
    "BadConstraints": "No nodes satisfy all of the job's constraints.",
    "PartitionConfig": "The job requests more than its partition has or allows.",
    "PartitionTimeLimit": "The job requests more time than its partition allows.",
    "MaxMemPerLimit": "The job requests more memory than MaxMemPerCPU or MaxMemPerNode allows.",
    "InvalidAccount": "The job's account does not exist, or the user is not a member of it.",
    "InvalidQOS": "The job's QOS does not exist, or the user may not use it.",
    **dict.fromkeys(("QOSNotAllowed", "Job's QOS not"), "The partition does not permit the job's QOS."),
    **dict.fromkeys(("AccountNotAllowed", "Job's account not"), "The partition does not permit the job's account."),
    "uid ": "The partition does not permit any of the user's groups.",
    "DeadLine": "The job cannot end by its deadline.",
    "JobHoldMaxRequeue": "The job is held because it was requeued too often.",
    "BurstBufferOperation": "The job is held because a burst buffer operation failed.",
    **dict.fromkeys(("ReservationDeleted", "ReservationInvalid", "Reservation "), "The reservation no longer exists."),
    **dict.fromkeys(("launch fail", "JobLaunchFailure"), "The job is held because it failed to launch."),
    "user env retrieval failed": "The job is held because the user's environment could not be read.",
    "SystemFailure": "The job is held because Slurm, a file system or the network failed.",
}
_SENTENCE_PREFIXES = sorted(
    (reason for reason in (*_TEMPORARY_REASONS, *_PERMANENT_REASONS) if " " in reason), key=len, reverse=True
)
_LIMIT = re.compile(
    r"(Assoc|QOS|)(Grp|Max|Min)(Cpu|CPU|Mem|Memory|Node|Energy|GRES|License|BB|Billing|Unknown|Jobs|SubmitJobs?|Wall)"
    r"(?:Duration)?(Minutes|RunMinutes|RunMins|)(?:Per(Job|Node|User|Account))?(?:Limit|NotSatisfied)?"
)
_SYNONYMS = {"CPU": "Cpu", "Memory": "Mem", "SubmitJob": "SubmitJobs", "Minutes": "Mins", "RunMinutes": "RunMins"}
# For each resource word in a reason: the prefix of its TRES names, and the name that we display.
_RESOURCES = {
    "Cpu": ("cpu", "CPUs"),
    "Mem": ("mem", "memory"),
    "Node": ("node", "nodes"),
    "Energy": ("energy", "energy"),
    "GRES": ("gres/", "GPUs or other GRES"),
    "License": ("license/", "licences"),
    "BB": ("bb/", "burst buffer"),
    "Billing": ("billing", "billing units"),
    "Unknown": ("", "a resource"),
    "Jobs": (None, "running jobs"),
    "SubmitJobs": (None, "submitted jobs"),
    "Wall": (None, "time"),
}


class LimitReason(NamedTuple):
    """The parts of a reason such as QOSMaxGRESPerUser."""

    of_qos: bool  # false for a limit of an association
    bound: str  # Grp, Max or Min
    resource: str  # a key of _RESOURCES
    over_time: str  # Mins, RunMins or empty
    per: str  # Job, Node, User, Account or empty

    @property
    def tres(self) -> Optional[str]:
        """The prefix of the TRES names that the reason may refer to. None for job counts and time."""
        return _RESOURCES[self.resource][0]

    @property
    def name(self) -> str:
        """The limit's name in sacctmgr."""
        counted = self.resource if self.tres is None else "TRES"
        return f"{self.bound}{counted}{self.over_time}{self.per and 'Per' + self.per}".replace("WallPerJob", "Wall")

    @property
    def is_per_job(self) -> bool:
        """Whether the limit applies to each job alone, so that waiting for other jobs does not help."""
        return self.per in ("Job", "Node")

    @property
    def is_budget(self) -> bool:
        return self.bound == "Grp" and self.over_time == "Mins"


class PendingReason(NamedTuple):
    meaning: str
    never_starts: bool = False
    limit: Optional[LimitReason] = None


@functools.lru_cache(maxsize=1 << 10)
def understand(reason: str) -> PendingReason:
    """Interpret Slurm's reason. Some reasons are sentences, which are recognized by their prefix."""
    key = next((start for start in _SENTENCE_PREFIXES if reason.startswith(start)), reason.partition(",")[0])
    if key in _TEMPORARY_REASONS or key in _PERMANENT_REASONS:
        meaning = _TEMPORARY_REASONS.get(key) or _PERMANENT_REASONS[key]
        permitted = re.search(r" \((.* (?:allows|denies) .*)\)$", reason)
        return PendingReason(
            f"{meaning[:-1]}: {permitted.group(1)}." if permitted else meaning, key in _PERMANENT_REASONS
        )
    match = _LIMIT.fullmatch(reason)
    if not match:
        return PendingReason(f"Slurm says: {reason}")
    owner, bound, resource, over_time, per = (_SYNONYMS.get(part, part or "") for part in match.groups())
    limit = LimitReason(owner != "Assoc", bound, resource, over_time, "Job" if bound == "Min" else per)
    return PendingReason(_meaning(limit), limit.is_per_job, limit)


def _meaning(limit: LimitReason) -> str:
    owner = "its QOS" if limit.of_qos else "its account or user"
    what = _RESOURCES[limit.resource][1]
    if limit.is_budget:
        return f"The job would exceed the budget of {owner}, in minutes of {what}."
    what = f"minutes of {what}" if limit.over_time else what
    if limit.bound == "Min":
        return f"The job requests less than the minimum of {what} that {owner} requires."
    if limit.is_per_job:
        return f"The job exceeds the per-{limit.per.lower()} limit of {owner} on {what}."
    running = " in running jobs" if limit.over_time else ""
    scope = f" for each {limit.per.lower()}" if limit.per else ""
    return f"The job would exceed the limit of {owner} on {what}{running}{scope}."
