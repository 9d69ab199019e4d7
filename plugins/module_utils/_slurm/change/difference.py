"""The difference between the primary controller's current files and the planned files."""

import json
import os
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Set

from ..conf.includes import Inliner
from ..conf.slurm_conf import Keys
from ..host.config_folder import ConfigFolder
from ..host.dropped_files import Dropped, dropped_files, texts_without
from ..host.managed_file import NOTHING, PARSED_FILES, ManagedFile, Texts, checksum, texts_of
from ..settings import Release, parse_release
from .compare import Action, Parsed, choose_action, parse_old_set, parse_set, with_own_gres
from .journal import Journal, read_journal
from .plan import AccountChanges, Plan
from .primary import Primary

# The release to assume if Slurm is not installed and slurm_version is not set.
_OLDEST = "22.05"


class Change(NamedTuple):
    plan: Plan
    release: Release
    journal: Optional[Journal]
    current: Dict[str, Optional[str]]  # the files in place
    previous: Dict[str, Optional[str]]  # the last files that were known to be good
    wanted: Dict[str, Optional[str]]
    new: Parsed
    # After a killed run, the daemons may use the previous or the current files. None stands for a broken set.
    old_texts: List[Texts]
    olds: List[Optional[Parsed]]
    action: Action
    previous_written: str  # when the previous files were written
    dropped: Sequence[Dropped] = ()
    released: Sequence[str] = ()  # the reservations that the run will change or delete afterwards
    accounts: AccountChanges = AccountChanges()

    @property
    def pending(self) -> bool:
        return self.current != self.wanted or self.journal is not None or bool(self.plan.changing_elsewhere)

    @property
    def files(self) -> List[ManagedFile]:
        """The metadata of each file in `wanted`."""
        return [*self.plan.primary_files, *(item.file for item in self.dropped if item.goes_with_the_change)]

    def resized_nodes(self) -> Set[str]:
        """Return the nodes whose CPUs or GRES change."""
        new, same_devices = self.new, all(old.gres == self.new.gres for old in filter(None, self.olds))
        return {
            name
            for old in filter(None, self.olds)
            for name, keys in old.conf.nodes.items()
            if name in new.conf.nodes and (keys != new.conf.nodes[name] or not same_devices)
            if old.resources(name) != new.resources(name)
        }

    def previous_for_all(self) -> Dict[str, str]:
        """Return the last good slurm.conf, gres.conf, cgroup.conf and includes. Each host saves its other files."""
        inliner, texts = Inliner(self.plan.config_dir, self.previous), self.previous
        for name in filter(texts.get, PARSED_FILES):
            inliner.text_of(name)
        names = [*PARSED_FILES, *(name for name, _ in inliner.included)]
        return {name: texts[name] or "" for name in names if texts[name] is not None}

    @property
    def id(self) -> str:
        """The ID for slurm_allow. It changes whenever the previous files are written again."""
        parts = [self.previous, self.wanted, self.previous_written, self.accounts.checksum]
        return checksum(json.dumps(parts, sort_keys=True))[:12]


def read_change(primary: Primary, plan: Plan, own_gres: Mapping[str, Sequence[Keys]]) -> Change:
    """`own_gres` holds the lines of each node's own gres.conf, until the cluster is adopted."""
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
    written = journal.previous_written if journal else _last_written(folder, current)
    return Change(plan, release, journal, current, previous, wanted, new, old_texts, olds, action, written, dropped)


def unchanged_files(primary: Primary, allow: Sequence[str]) -> Change:
    """Return a change that keeps the files in place, for a run that changes only the accounts."""
    folder = primary.folder
    files = [record.file for record in folder.records.by_name.values()]
    current = folder.read([*PARSED_FILES, *(file.name for file in files)])
    plan = Plan(
        files, allow=allow, primary_roles=[role for file in files for role in file.roles], config_dir=folder.path
    )
    parsed, release = parse_set(folder.path, current), primary.release or parse_release(_OLDEST)
    nothing, written = Action(NOTHING, [], set()), _last_written(folder, current)
    return Change(plan, release, None, current, current, current, parsed, [current], [parsed], nothing, written)


def _last_written(folder: ConfigFolder, texts: Texts) -> str:
    times = [os.stat(folder.path_of(name)).st_mtime_ns for name, text in texts.items() if text is not None]
    return str(max(times, default=0))
