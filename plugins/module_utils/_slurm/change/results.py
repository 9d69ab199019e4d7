"""The results that the steps of a change return. The control node chooses the next steps from them."""

from typing import Dict, List, Mapping, NamedTuple, Sequence

_MAX_LISTED = 3


class HostResult(NamedTuple):
    """The result of comparing one host with the plan, or of applying the plan to the host."""

    differs: bool  # whether its files, folders or units differ from the plan
    refusals: List[str]
    daemons: Dict[str, str]  # the next action of each daemon: start, reload, restart or stop
    changes: List[str]  # the changes other than to file contents
    own_gres: Dict[str, List[Dict[str, str]]]  # when adopting, the node's lines in its own gres.conf
    lost_devices: str = ""  # the device files in gres.conf that disappeared while slurmd was running
    replaced: Mapping[str, str] = {}  # a mark for each file to replace; equal diffs have equal marks
    hand_edits: Sequence[str] = ()  # a warning for each file that was edited by hand
    holds_for_its_kind: bool = False  # whether the checks have read nothing that differs between nodes of one kind


class Review(NamedTuple):
    """The result of checking the change on the primary controller."""

    pending: bool  # whether its files differ, or an earlier change is unfinished
    action: str
    summary: str
    staged_conf: str
    has_lock: bool = False
    replaced: Mapping[str, str] = {}  # as in HostResult
    journal_id: str = ""


class Problem(NamedTuple):
    """A host that could not write its files, or a daemon that does not run with the new files."""

    node: str  # the host's name in Slurm
    message: str
    was_down: bool  # whether the daemon was already down before the change


class RejectedNode(NamedTuple):
    """A node that Slurm has drained because its hardware does not match the new files."""

    reason: str
    earlier_reason: str  # empty if the node was in service


class Outcome(NamedTuple):
    """The result of stopping slurmctld, activating the new files, or confirming the change."""

    error: str = ""  # why the change has failed, if it has
    goes_back: bool = False  # whether every host must roll back to the previous files
    primary_is_back: bool = True  # whether the primary controller has already rolled back
    rejected: Mapping[str, RejectedNode] = {}


def problems_in_words(problems: Sequence[Problem]) -> List[str]:
    more = len(problems) - _MAX_LISTED
    named = [f"{problem.node}: {problem.message.rstrip('.')}." for problem in problems[:_MAX_LISTED]]
    return [*named, f"{more:,} more have failed."] if more > 0 else named
