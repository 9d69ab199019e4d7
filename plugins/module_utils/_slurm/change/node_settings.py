"""Refuses to change what slurmd and srun read while jobs run, unless a test has proven the change safe.

A rehearsal has no slurmd. A job that survives the change may still fail at its next step, or as it ends.
"""

import re
from typing import Dict, Iterator, List, Mapping, Optional, Set, Tuple

from ..._hostlist import expand, fold
from ..conf.keys import spelt
from ..conf.namespaces import KEYS as NAMESPACE_KEYS
from ..conf.records import layout
from ..conf.slurm_conf import whole_number
from ..situation import Situation
from .allow import GUARDED_SETTINGS
from .compare import Parsed, changed_keys
from .losses import NONE_AT_RISK, concerning, named_jobs

# A running job never reads these. They decide what happens on the controller, or when a job is submitted.
_NOT_ON_NODES = re.compile(
    r"(accounting|priority|preempt|scheduler|jobcomp|jobsubmit|clifilter|resume|suspend|resv|mail|slurmsched|slurmctld"
    r"|authalt|burstbuffer|federation|scron|groupupdate|requeueexit|metrics|dataparser|license|mcs|backup|control)\w*"
    r"|def(mem|cpu)per\w+|max(memper\w+|arraysize|batchrequeue|dbdmsgs|jobcount|jobid|nodecount)|(pro|epi)logslurmctld"
    r"|completewait|dependencyparameters|disablerootjobs|downnodes|enforcepartlimits|fairsharedampeningfactor"
    r"|firstjobid|inactivelimit|jobrequeue|minjobage|nodeset|overtimelimit|privatedata|reconfigflags|returntoservice"
    r"|allowspecresourcesusage|interactivestepoptions|trackwckey"
)
# tests/cluster/test_settings_under_jobs.py sets and unsets each of these under a running job. It then starts a new
# step in that job, and lets the job end.
PROVEN_SAFE = (
    *("AcctGatherNodeFreq", "BatchStartTimeout", "BcastExclude", "BcastParameters", "CommunicationParameters"),
    *("CpuFreqGovernors", "DebugFlags", "EioTimeout", "Epilog", "EpilogMsgTime", "GresTypes", "HealthCheckInterval"),
    *("HealthCheckNodeState", "HealthCheckProgram", "JobAcctGatherFrequency", "JobAcctGatherParams", "JobFileAppend"),
    *("KillOnBadExit", "KillWait", "LogTimeFormat", "MessageTimeout", "Prolog", "PrologEpilogTimeout"),
    *("PropagatePrioProcess", "PropagateResourceLimits", "PropagateResourceLimitsExcept", "RebootProgram"),
    *("SelectTypeParameters", "SlurmdDebug", "SlurmdLogFile", "SlurmdSyslogDebug", "SlurmdTimeout", "SrunEpilog"),
    *("SrunPortRange", "SrunProlog", "TaskEpilog", "TaskProlog", "TCPTimeout", "TmpFS", "TopologyParam"),
    *("TopologyPlugin", "TreeWidth", "UnkillableStepProgram", "UnkillableStepTimeout", "WaitTime"),
)
# A lower value refuses a later step that the job could start before. These are Slurm's defaults.
SAFE_TO_RAISE = {"MaxStepCount": 40000, "MaxTasksPerNode": 512}
# The keys of a NodeName line that its slurmd reads. The rehearsal and the guards cover its CPUs, memory and GRES.
_NODE_KEYS = ("port", "corespeccount", "cpuspeclist", "memspeclimit", "cpubind", "restrictedcorespergpu", "parameters")
_SAFE = {key.lower() for key in PROVEN_SAFE}
# These have checks of their own.
_CHECKED_ELSEWHERE = {*map(str.lower, GUARDED_SETTINGS), *NAMESPACE_KEYS}


def node_setting_refusals(before: Situation, old: Parsed, new: Parsed, exempt_nodes: Set[str]) -> List[str]:
    running = {number: job for number, job in before.jobs.items() if job.is_running}
    refusals = []
    for keys, nodes in _unproven_changes(old, new, exempt_nodes) if running else ():
        jobs = concerning(NONE_AT_RISK._replace(jobs=running), nodes, set()).jobs if nodes else running
        if jobs:
            busy = {node for hostlist in {job.nodes for job in jobs.values()} for node in expand(hostlist)}
            refusals.append(
                f"{' and '.join(keys)} would change under {named_jobs(jobs.values())}. That is not proven safe: a job "
                f"may fail at its next step. Let the jobs on {fold(busy & nodes if nodes else busy)} end first, with "
                "hpcops.cluster.drain or a maintenance window in slurm_reservations."
            )
    return refusals


def _unproven_changes(old: Parsed, new: Parsed, exempt: Set[str]) -> Iterator[Tuple[List[str], Optional[Set[str]]]]:
    """Yield the keys, and the nodes concerned. None stands for all nodes."""
    before, after = _normalized(old.conf.settings), _normalized(new.conf.settings)
    keys = [key for key in changed_keys(before, after) if not _is_safe(key, before.get(key), after.get(key), old)]
    # No daemon has started on a key that Slurm does not know, such as a typing error that is now removed.
    keys = [key for key in keys if key in after or spelt(key) != key]
    keys += changed_keys(_normalized(old.cgroup), _normalized(new.cgroup))
    if keys:
        yield list(map(spelt, keys)), None
    differing = [name for name, line in old.conf.nodes.items() if new.conf.nodes.get(name, line) != line]
    for key in _NODE_KEYS:
        nodes = {name for name in differing if old.conf.nodes[name].get(key) != new.conf.nodes[name].get(key)} - exempt
        if nodes:
            yield [spelt(key)], nodes


def _normalized(settings: Mapping[str, str]) -> Dict[str, str]:
    """The order and letter case of a list's words mean nothing to Slurm."""
    return {
        key: text if text[:1] == "/" else ",".join(sorted(text.lower().split(","))) for key, text in settings.items()
    }


def _is_safe(key: str, before: Optional[str], after: Optional[str], old: Parsed) -> bool:
    if key == "selecttypeparameters" and "memory" in (after or "").lower() and "memory" not in (before or "").lower():
        # A job that started without an allocation of memory has none for its next step.
        return False
    if key == "prologflags":
        # A job that started without Contain lacks the extern step that its next step then needs.
        return set(filter(None, (after or "").split(","))) == set((before or "").split(",")) - {"contain"}
    default = SAFE_TO_RAISE.get(spelt(key))
    if default:
        needed = whole_number(before or str(default)) or 0
        if key == "maxtaskspernode":
            # Without --overcommit, a step has at most one task for each CPU.
            needed = min(needed, max((layout(line.names, line.keys).cpus for line in old.conf.node_lines), default=0))
        return (whole_number(after or str(default)) or 0) >= needed
    return key in _SAFE or key in _CHECKED_ELSEWHERE or bool(_NOT_ON_NODES.fullmatch(key))
