"""The reasons that Slurm gives for a pending job, in plain words."""

import functools
import re
from typing import NamedTuple, Optional

_WAITS = {
    "None": "The scheduler has not looked at it yet.",
    "Resources": "It is next in line, and waits for room.",
    "Priority": "Jobs with a higher priority come first.",
    "Dependency": "It waits for another job.",
    "JobHeldUser": "Its owner holds it.",
    "JobHeldAdmin": "An administrator holds it.",
    "JobArrayTaskLimit": "Its array runs as many tasks as it allows itself.",
    "BeginTime": "It asked to start later.",
    "Licenses": "It waits for a licence.",
    "Reservation": "Its reservation has not begun, or is full.",
    "ReqNodeNotAvail": "Nodes that it needs are down, drained or reserved.",
    "ReqNodeNotAvail, Reserved for maintenance": "It would not end before a maintenance window.",
    "Nodes required for job are": "Nodes that it needs are down, drained, or kept for a partition of higher priority.",
    "NodeDown": "A node that it needs is down.",
    "Constraints": "No node has the features that it asks for now.",
    "PartitionNodeLimit": "It asks for more or fewer nodes than its partition allows, or has in service.",
    "PartitionDown": "Its partition is down.",
    "PartitionInactive": "Its partition is inactive.",
    "Prolog": "PrologSlurmctld is still running.",
    "Cleaning": "It was requeued, and its last run is still ending.",
    "SchedDefer": "The scheduler looks at it in its next pass.",
    "QOSUsageThreshold": "Its fair share is below the UsageThreshold of its QOS.",
    "AccountingPolicy": "A limit of its account or QOS holds it.",
    **dict.fromkeys(("QOSJobLimit", "QOSResourceLimit", "QOSTimeLimit"), "A limit of its QOS holds it."),
    **dict.fromkeys(
        ("AssociationJobLimit", "AssociationResourceLimit", "AssociationTimeLimit"),
        "A limit of its account or user holds it.",
    ),
    "BurstBufferResources": "It waits for room in the burst buffer.",
    "BurstBufferStageIn": "Its files are being copied to the burst buffer.",
    "FedJobLock": "Another cluster of the federation is trying to start it.",
    "MaxPoweredUpNodes": "As many nodes are powered up as max_powered_nodes allows.",
    "MpiPortsBusy": "It waits for MPI ports.",
    "NvidiaImexChannels": "It waits for an IMEX channel.",
    "FrontEndDown": "No front-end node is up.",
    **dict.fromkeys(("PowerNotAvail", "PowerReserved"), "It would pass the power cap."),
    "job requeued in held state": "It was requeued and held.",
    "job requeued in special exit state": "It ended with an exit code that holds it.",
}
# These last until somebody changes the job or the cluster.
_NEVER = {
    "DependencyNeverSatisfied": "A job that it depends on has failed or was cancelled.",
    "BadConstraints": "No nodes have all that it asks for.",
    "PartitionConfig": "It asks for more than its partition has or allows.",
    "PartitionTimeLimit": "It asks for more time than its partition allows.",
    "MaxMemPerLimit": "It asks for more memory than MaxMemPerCPU or MaxMemPerNode allows.",
    "InvalidAccount": "Its account does not exist, or its user is not in it.",
    "InvalidQOS": "Its QOS does not exist, or its user may not use it.",
    **dict.fromkeys(("QOSNotAllowed", "Job's QOS not"), "Its partition does not permit its QOS."),
    **dict.fromkeys(("AccountNotAllowed", "Job's account not"), "Its partition does not permit its account."),
    "uid ": "Its partition does not permit its user's groups.",
    "DeadLine": "It cannot end by its deadline.",
    "JobHoldMaxRequeue": "It was requeued too often, and is held.",
    "BurstBufferOperation": "A burst buffer operation failed, and it is held.",
    **dict.fromkeys(("ReservationDeleted", "ReservationInvalid", "Reservation "), "Its reservation is gone."),
    **dict.fromkeys(("launch fail", "JobLaunchFailure"), "It failed to launch, and is held."),
    "user env retrieval failed": "Its user's environment could not be read, and it is held.",
    "SystemFailure": "Slurm, a file system or the network failed, and it is held.",
}
_SENTENCES = sorted((reason for reason in (*_WAITS, *_NEVER) if " " in reason), key=len, reverse=True)
_LIMIT = re.compile(
    r"(Assoc|QOS|)(Grp|Max|Min)(Cpu|CPU|Mem|Memory|Node|Energy|GRES|License|BB|Billing|Unknown|Jobs|SubmitJobs?|Wall)"
    r"(?:Duration)?(Minutes|RunMinutes|RunMins|)(?:Per(Job|Node|User|Account))?(?:Limit|NotSatisfied)?"
)
_SAME = {"CPU": "Cpu", "Memory": "Mem", "SubmitJob": "SubmitJobs", "Minutes": "Mins", "RunMinutes": "RunMins"}
# Slurm's word in a reason: how the names of its TRES begin, and ours.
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

    of_qos: bool  # or of an association
    bound: str  # Grp, Max or Min
    resource: str  # a key of _RESOURCES
    over_time: str  # Mins, RunMins or empty
    per: str  # Job, Node, User, Account or empty

    @property
    def tres(self) -> Optional[str]:
        """How the names begin of the TRES that it may mean. None for jobs and time."""
        return _RESOURCES[self.resource][0]

    @property
    def name(self) -> str:
        """As sacctmgr has it."""
        counted = self.resource if self.tres is None else "TRES"
        return f"{self.bound}{counted}{self.over_time}{self.per and 'Per' + self.per}".replace("WallPerJob", "Wall")

    @property
    def is_of_one_job(self) -> bool:
        """Then no other job's end makes room."""
        return self.per in ("Job", "Node")

    @property
    def is_budget(self) -> bool:
        return self.bound == "Grp" and self.over_time == "Mins"


class Reason(NamedTuple):
    meaning: str
    never_starts: bool = False
    limit: Optional[LimitReason] = None


@functools.lru_cache(maxsize=1 << 10)
def understand(reason: str) -> Reason:
    """For some reasons Slurm prints a sentence, which is known by its beginning."""
    key = next((start for start in _SENTENCES if reason.startswith(start)), reason.partition(",")[0])
    if key in _WAITS or key in _NEVER:
        meaning = _WAITS.get(key) or _NEVER[key]
        permitted = re.search(r" \((.* (?:allows|denies) .*)\)$", reason)
        return Reason(f"{meaning[:-1]}: {permitted.group(1)}." if permitted else meaning, key in _NEVER)
    match = _LIMIT.fullmatch(reason)
    if not match:
        return Reason(f"Slurm says: {reason}")
    owner, bound, resource, over_time, per = (_SAME.get(part, part or "") for part in match.groups())
    limit = LimitReason(owner != "Assoc", bound, resource, over_time, "Job" if bound == "Min" else per)
    return Reason(_meaning(limit), limit.is_of_one_job, limit)


def _meaning(limit: LimitReason) -> str:
    owner = "its QOS" if limit.of_qos else "its account or user"
    what = _RESOURCES[limit.resource][1]
    if limit.is_budget:
        return f"It would pass the budget of {owner}, in minutes of {what}."
    what = f"minutes of {what}" if limit.over_time else what
    if limit.bound == "Min":
        return f"It asks for less than the minimum of {what} that {owner} demands."
    if limit.is_of_one_job:
        return f"It asks for more than {owner} allows of {what} for each {limit.per.lower()}."
    scope = " in running jobs" * bool(limit.over_time) + (limit.per and f" for each {limit.per.lower()}")
    return f"It would pass the limit of {owner} on {what}{scope}."
