"""Handles managed files that are no longer in the plan. A file is removed only if it is unchanged."""

import contextlib
import os
from typing import Dict, Iterable, List, NamedTuple, Optional

from ..._files import write_atomically
from .cluster_identity import IDENTITY_FILE
from .config_folder import ConfigFolder
from .files import read_text
from .managed_file import NOTHING, ManagedFile


class Dropped(NamedTuple):
    file: ManagedFile  # without its text
    current: Optional[str]
    wanted: Optional[str]
    why_kept: str  # empty if the file is removed

    @property
    def goes_with_the_change(self) -> bool:
        """Whether to remove the file before the daemons reload. Other files may be in use, and are removed later."""
        return self.file.on_change != NOTHING


def dropped_files(folder: ConfigFolder, planned: Iterable[ManagedFile]) -> List[Dropped]:
    """A run that manages only files plans no identity, and must leave the host's own in place."""
    dropped = []
    for name in sorted(folder.records.by_name.keys() - {IDENTITY_FILE, *(file.name for file in planned)}):
        record, path = folder.records.by_name[name], folder.path_of(name)
        current = read_text(path)
        # Outside Slurm's folder, restore the original file, because other programs may need it.
        wanted = read_text(record.original.copy) if record.original and os.path.isabs(name) else None
        why_kept = ""
        if current is not None and current != wanted:
            if not record.is_written:
                why_kept = "hpcops.cluster found it there, and did not write it"
            elif not folder.is_as_written(name, current):
                why_kept = "it was edited by hand"
        dropped.append(Dropped(record.file, current, current if why_kept else wanted, why_kept))
    return dropped


def texts_without(dropped: Iterable[Dropped]) -> Dict[str, Optional[str]]:
    """Return the new content, or None, of each file that is removed before the daemons reload."""
    return {item.file.name: item.wanted for item in dropped if item.goes_with_the_change}


def warnings_of_kept(folder: ConfigFolder, dropped: Iterable[Dropped]) -> List[str]:
    return [
        f"{folder.path_of(item.file.name)} is no longer managed. It is left in place, since {item.why_kept}."
        for item in dropped
        if item.why_kept
    ]


def remove_dropped(folder: ConfigFolder, dropped: List[Dropped]) -> None:
    names = [item.file.name for item in dropped]
    for item in dropped:
        path, original = folder.path_of(item.file.name), folder.records.by_name[item.file.name].original
        if original and item.wanted is not None and not item.why_kept:
            write_atomically(path, item.wanted, original.mode, (original.uid, original.gid))
            os.unlink(original.copy)
        elif item.wanted is None and item.current is not None:
            os.unlink(path)
        subfolder = "" if os.path.isabs(item.file.name) else os.path.dirname(item.file.name)
        # Remove the parent folders until one is not empty.
        with contextlib.suppress(OSError):
            while subfolder:
                os.rmdir(folder.path_of(subfolder))
                subfolder = os.path.dirname(subfolder)
    folder.manifest.forget(names)
    folder.records.forget(names)
