"""A host's managed files, handled as one set."""

import functools
import os
import stat
from typing import Dict, Iterable, List, Optional, Sequence

from ..._files import write_atomically
from .changes import HostChange
from .files import COPY_SUFFIX, diff, keep_copy, lacks_header, make_folder, read_text
from .hand_edits import keep_edited, warning_of_edit
from .managed_file import ManagedFile, Texts, checksum, texts_of
from .manifest import Manifest

# Where a configless slurmd keeps the files that it was sent.
FETCHED_FILES = "/run/slurm/conf"


class ConfigFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.manifest = Manifest(path)

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def read(self, names: Iterable[str]) -> Dict[str, Optional[str]]:
        return {name: read_text(self.path_of(name)) for name in names}

    def mode_of(self, name: str) -> Optional[int]:
        return stat.S_IMODE(os.stat(self.path_of(name)).st_mode) if os.path.exists(self.path_of(name)) else None

    def is_foreign(self, name: str, text: Optional[str]) -> bool:
        """Whether somebody else wrote this text of the file."""
        return lacks_header(text) and not self.manifest.has(name, text or "")

    def hand_edits(self, host: str, files: Iterable[ManagedFile], current: Texts) -> List[str]:
        """A warning for each of our files that somebody has edited, and that is to be replaced."""
        return [
            warning_of_edit(host, self.path_of(file.name), current[file.name] or "", None if file.secret else file.text)
            for file in files
            if file.name in self.manifest.checksums and self._may_be_edited(file, current[file.name])
        ]

    def adoption_refusals(
        self, files: Iterable[ManagedFile], current: Texts, undecided: Sequence[str] = ()
    ) -> List[str]:
        """`undecided` has the paths to pass over."""
        files = [file for file in files if self.path_of(file.name) not in undecided]
        replaced = [file.name for file in files if current[file.name] != file.text]
        foreign = [self.path_of(name) for name in replaced if self.is_foreign(name, current[name])]
        if not foreign:
            return []
        return [
            f"hpcops.cluster did not write {', '.join(foreign)}. Turn the files into inventory with "
            f"playbooks/import.yml, then set slurm_adopt to true; each is then kept as *{COPY_SUFFIX}."
        ]

    def mode_changes(self, files: Iterable[ManagedFile]) -> List[HostChange]:
        changes = []
        for file in files:
            if file.mode is not None and self.mode_of(file.name) not in (None, file.mode):
                path = self.path_of(file.name)
                changes.append(
                    HostChange(f"chmod {file.mode:04o} {path}", functools.partial(os.chmod, path, file.mode))
                )
        return changes

    def replaced(self, files: Iterable[ManagedFile], current: Texts) -> Dict[str, str]:
        """The checksum of what each file that differs has now. Two hosts with the same one have the same diff."""
        return {file.name: checksum(current[file.name] or "") for file in files if current[file.name] != file.text}

    def diff(self, files: Iterable[ManagedFile], current: Texts) -> List[Dict[str, str]]:
        shown = []
        for file in files:
            if current[file.name] != file.text:
                hidden = (current[file.name] and "(secret)\n", "(a new secret)\n")
                shown.append(
                    diff(self.path_of(file.name), *(hidden if file.secret else (current[file.name], file.text)))
                )
        return shown

    def write(self, files: Sequence[ManagedFile]) -> None:
        self.claim(files)
        self.put(texts_of(files), files)

    def claim(self, files: Sequence[ManagedFile]) -> None:
        """Before they are put in place: enter them as ours, and keep a copy of each that is not as we wrote it."""
        current = self.read(file.name for file in files)
        foreign = {name: text or "" for name, text in current.items() if self.is_foreign(name, text)}
        changed = [file for file in files if current[file.name] != file.text or file.name in foreign]
        for file in changed:
            if foreign.get(file.name, file.text) != file.text:
                keep_copy(self.path_of(file.name), foreign[file.name])
            elif self._may_be_edited(file, current[file.name]):
                keep_edited(self.path_of(file.name), current[file.name] or "")
        if changed:
            self.manifest.add(texts_of(changed))

    def put(self, texts: Texts, files: Iterable[ManagedFile]) -> None:
        """`files` give the modes."""
        modes = {file.name: file.mode for file in files}
        # slurm.conf goes last, since a daemon that starts meanwhile takes it as the sign that the rest is there.
        for name in sorted(texts, key=lambda name: name == "slurm.conf"):
            path, text = self.path_of(name), texts[name]
            if read_text(path) == text:
                continue
            if text is None:
                os.unlink(path)
            else:
                make_folder(os.path.dirname(path))
                write_atomically(path, text, modes.get(name))

    def _may_be_edited(self, file: ManagedFile, text: Optional[str]) -> bool:
        """Of a file from a release that kept no checksums, nothing says that it is not."""
        return (
            bool(text and text.strip())
            and text != file.text
            and not (lacks_header(text) or self.manifest.has(file.name, text or ""))
        )
