"""The way from the primary's files to the plan's."""

import json
import os
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..conf.includes import Inliner
from ..conf.slurm_conf import Keys
from ..host.dropped_files import Dropped, dropped_files, texts_without
from ..host.managed_file import PARSED_FILES, ManagedFile, Texts, checksum, texts_of
from ..settings import Release, parse_release
from .compare import Action, Parsed, choose_action, parse_old_set, parse_set, with_own_gres
from .journal import Journal, read_journal
from .plan import Plan
from .primary import Primary

# Where neither an installed Slurm nor slurm_version says, nothing is assumed that the oldest release lacks.
_OLDEST = "22.05"


class Change(NamedTuple):
    plan: Plan
    release: Release
    journal: Optional[Journal]
    current: Dict[str, Optional[str]]  # the files in place
    previous: Dict[str, Optional[str]]  # the last that were known to be good
    wanted: Dict[str, Optional[str]]
    new: Parsed
    # After a run that was killed, the daemons may have the previous files or the current. None is one that is broken.
    old_texts: List[Texts]
    olds: List[Optional[Parsed]]
    action: Action
    previous_written: str  # when the previous files were
    dropped: Sequence[Dropped] = ()
    released: Sequence[str] = ()  # the reservations that the run is to change or delete afterwards

    @property
    def pending(self) -> bool:
        return self.current != self.wanted or self.journal is not None or bool(self.plan.changing_elsewhere)

    @property
    def files(self) -> List[ManagedFile]:
        """What is known of each of `wanted`, other than its text."""
        return [*self.plan.primary_files, *(item.file for item in self.dropped if item.goes_with_the_change)]

    def previous_for_all(self) -> Dict[str, str]:
        """The last good slurm.conf, gres.conf and cgroup.conf, and what they include. Each host has kept the rest."""
        inliner, texts = Inliner(self.plan.config_dir, self.previous), self.previous
        for name in filter(texts.get, PARSED_FILES):
            inliner.text_of(name)
        names = [*PARSED_FILES, *(name for name, _ in inliner.included)]
        return {name: texts[name] or "" for name in names if texts[name] is not None}

    @property
    def id(self) -> str:
        """For slurm_allow. The same files give another once the previous ones have been written again."""
        return checksum(json.dumps([self.previous, self.wanted, self.previous_written], sort_keys=True))[:12]


def read_change(primary: Primary, plan: Plan, own_gres: Mapping[str, Sequence[Keys]]) -> Change:
    """`own_gres` has the gres.conf lines that nodes have of their own, until the cluster is adopted."""
    folder, dropped = primary.folder, dropped_files(primary.folder, plan.primary_files)
    planned = {**texts_of(plan.primary_files), **texts_without(dropped)}
    journal = read_journal(folder.path)
    recorded = journal.previous if journal else {}
    current = folder.read([*planned, *PARSED_FILES, *recorded])
    previous, wanted = {**current, **recorded}, {**current, **planned}
    release = primary.release or parse_release(plan.release or _OLDEST)
    new = parse_set(folder.path, wanted)
    old_texts: List[Texts] = [previous] if previous == current else [previous, current]
    olds = [new if texts == wanted else parse_old_set(folder.path, texts) for texts in old_texts]
    if own_gres and (not previous["gres.conf"] or folder.is_foreign("gres.conf", previous["gres.conf"])):
        olds = [old and with_own_gres(old, own_gres) for old in olds]
    files = [*plan.primary_files, *(item.file for item in dropped)]
    action = choose_action(olds if current != wanted or journal else [], new, release, files)
    times = [os.stat(folder.path_of(name)).st_mtime_ns for name, text in current.items() if text is not None]
    written = journal.previous_written if journal else str(max(times, default=0))
    return Change(plan, release, journal, current, previous, wanted, new, old_texts, olds, action, written, dropped)
