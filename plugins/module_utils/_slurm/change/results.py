"""What the steps of a change report back to the control node, which decides the next ones from it."""

from typing import Dict, List, NamedTuple, Optional


class HostResult(NamedTuple):
    """Of comparing one host with the plan, or of writing to it."""

    differs: bool  # in its files or their surroundings
    refusals: List[str]
    daemons: Dict[str, str]  # what each must do next: start, reload, restart or stop
    changes: List[str]  # other than the files
    own_gres: Dict[str, List[Dict[str, str]]]  # when adopting, the node's lines of the gres.conf that it has
    own_files: Dict[str, str]  # its texts that the primary does not have, for a rollback


class Review(NamedTuple):
    """Of checking the change on the primary."""

    pending: bool  # whether its files differ, or an earlier change is unfinished
    action: str
    summary: str
    staged_conf: str


class Outcome(NamedTuple):
    """Of stopping the primary, or of bringing it onto the new files."""

    error: str = ""  # why the change was undone, if it was
    restored: Optional[Dict[str, str]] = None  # the texts that it went back to
