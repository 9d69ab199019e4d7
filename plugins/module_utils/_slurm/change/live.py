"""Connects to the running cluster, whether it uses the previous or the current files."""

import contextlib
from typing import Iterator, List, Optional, Sequence

from ..._errors import CommandError
from ..client import SlurmClient
from ..conf.includes import inlined
from .difference import Change
from .primary import Primary


@contextlib.contextmanager
def reaching_controller(primary: Primary, change: Change) -> Iterator[Optional[SlurmClient]]:
    """Yield a client for the running controller, or None if the controller does not answer."""
    known = [texts for texts, old in zip(change.old_texts, change.olds) if old]
    is_readable = False
    for texts in [*known, change.wanted] if known or change.current["slurm.conf"] else []:
        # The new files are needed only if Slurm's commands can read none of the old ones.
        if texts is change.wanted and is_readable:
            break
        with primary.slurm_on(inlined(primary.folder.path, texts)) as slurm:
            answers = slurm.controllers_up()
            if any(answers):
                yield slurm
                return
        is_readable = is_readable or bool(answers)
    yield None


def stored_rows(primary: Primary, change: Change, what: Sequence[str], columns: Sequence[str]) -> List[str]:
    """Return rows from slurmdbd with colons between the columns, or no rows if slurmdbd is not available."""
    with primary.slurm_on(change.plan.slurm_conf) as slurm, contextlib.suppress(CommandError):
        return [":".join(row) for row in slurm.show(what, columns)]
    return []
