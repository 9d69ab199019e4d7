"""What the steps of a change report back to the control node, which decides the next ones from it."""

from typing import Dict, List, Mapping, NamedTuple, Sequence

_MOST_NAMED = 3


class HostResult(NamedTuple):
    """Of comparing one host with the plan, or of writing to it."""

    differs: bool  # in its files or their surroundings
    refusals: List[str]
    daemons: Dict[str, str]  # what each must do next: start, reload, restart or stop
    changes: List[str]  # other than the files
    own_gres: Dict[str, List[Dict[str, str]]]  # when adopting, the node's lines of the gres.conf that it has
    lost_devices: str = ""  # the files that its running slurmd has had in gres.conf, and that are gone
    replaced: Mapping[str, str] = {}  # a mark for each file that is to be, the same wherever the diff is
    hand_edits: Sequence[str] = ()  # a warning for each


class Review(NamedTuple):
    """Of checking the change on the primary."""

    pending: bool  # whether its files differ, or an earlier change is unfinished
    action: str
    summary: str
    staged_conf: str
    has_lock: bool = False
    replaced: Mapping[str, str] = {}  # as for a host


class Problem(NamedTuple):
    """A host that did not take its files, or a daemon that does not run on them."""

    node: str  # the host's name in Slurm
    message: str
    was_down: bool  # before the change too


class Outcome(NamedTuple):
    """Of stopping the primary, of bringing it onto the new files, or of confirming the change."""

    error: str = ""  # why the change has failed, if it has
    goes_back: bool = False  # whether every host is to get the previous files
    primary_is_back: bool = True  # on those


def problems_in_words(problems: Sequence[Problem]) -> List[str]:
    more = len(problems) - _MOST_NAMED
    named = [f"{problem.node}: {problem.message.rstrip('.')}." for problem in problems[:_MOST_NAMED]]
    return named + [f"{more:,} more have failed."] * (more > 0)
