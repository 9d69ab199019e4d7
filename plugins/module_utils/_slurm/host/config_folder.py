"""A host's managed files, handled as one set."""

import os
import stat
from typing import Dict, Iterable, List, Optional, Sequence

from ..._files import write_atomically
from .file_records import Original, host_records, shared_records
from .files import COPY_SUFFIX, HEADER, diff, keep_copy, lacks_header, make_folder, read_text
from .hand_edits import keep_edited, warning_of_edit
from .managed_file import PARSED_FILES, ManagedFile, Texts, checksum, texts_of
from .permissions import ids_of

# Where a configless slurmd keeps the files that it was sent.
FETCHED_FILES = "/run/slurm/conf"


class ConfigFolder:
    def __init__(self, path: str, host: str) -> None:
        self.path, self.host = path, host
        self.manifest = shared_records(path)
        self.records = host_records(path, host)

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def read(self, names: Iterable[str]) -> Dict[str, Optional[str]]:
        return {name: read_text(self.path_of(name)) for name in names}

    def is_foreign(self, name: str, text: Optional[str]) -> bool:
        """Whether this content was written by someone other than the collection."""
        return lacks_header(text) and not self.manifest.has(name, text or "") and name not in self.records.by_name

    def is_as_written(self, name: str, text: str) -> bool:
        return self.manifest.has(name, text) or self.records.has(name, text)

    def hand_edits(self, files: Iterable[ManagedFile], current: Texts) -> List[str]:
        """Return a warning for each managed file that was edited by hand and will be replaced."""
        return [
            warning_of_edit(
                self.host,
                self.path_of(file.name),
                current[file.name] or "",
                None if self._is_hidden(file) else file.text,
            )
            for file in files
            if (file.name in self.manifest.by_name or file.name in self.records.by_name)
            and self._may_be_edited(file, current[file.name])
        ]

    def adoption_refusals(
        self, files: Iterable[ManagedFile], current: Texts, undecided: Sequence[str] = ()
    ) -> List[str]:
        """`undecided` lists the paths to skip."""
        files = [file for file in files if self.path_of(file.name) not in undecided]
        replaced = [file.name for file in files if current[file.name] != file.text]
        foreign = [self.path_of(name) for name in replaced if self.is_foreign(name, current[name])]
        if not foreign:
            return []
        return [
            f"hpcops.cluster did not write {', '.join(foreign)}. Turn the files into inventory with "
            f"playbooks/import.yml, then set slurm_adopt to true. The originals are kept as *{COPY_SUFFIX}."
        ]

    def replaced(self, wanted: Texts, current: Texts, files: Iterable[ManagedFile]) -> Dict[str, str]:
        """Return a fingerprint for each file that differs. Hosts with the same fingerprint have the same diff."""
        secret = {file.name for file in files if self._is_secret(file)}
        return {
            name: "secret" if name in secret else mark_of(checksum(current[name] or ""), text or "")
            for name, text in wanted.items()
            if current[name] != text
        }

    def diff(self, wanted: Texts, current: Texts, files: Iterable[ManagedFile]) -> List[Dict[str, str]]:
        shown = []
        for file in files:
            before, after = current[file.name], wanted.get(file.name, current[file.name])
            if before != after:
                kind = self._kind_if_hidden(file, f"{before}{after}")
                texts = (before and f"({kind})\n", after and f"(a new {kind})\n") if kind else (before, after)
                shown.append(diff(self.path_of(file.name), *texts))
        return shown

    def _kind_if_hidden(self, file: ManagedFile, text: str) -> str:
        """The words that a diff shows in place of the text, or an empty string if it shows the text."""
        if self._is_secret(file):
            return "secret"
        if file.name.endswith(".py") and file.text.startswith(HEADER):
            return "program of hpcops.cluster"
        return "binary file" if "\0" in text else ""

    def write(self, files: Sequence[ManagedFile]) -> None:
        self.claim(files)
        self.put(texts_of(files), files)

    def unrecorded(self, files: Iterable[ManagedFile]) -> List[ManagedFile]:
        return [file for file in files if file.name not in PARSED_FILES and not self.records.is_current(file)]

    def claim(self, files: Sequence[ManagedFile]) -> None:
        """Record the files as managed before writing them, and back up each foreign or hand-edited file."""
        current = self.read(file.name for file in files)
        changed = [file for file in files if current[file.name] != file.text]
        originals = {}
        for file in changed:
            path, text, record = self.path_of(file.name), current[file.name], self.records.by_name.get(file.name)
            if self._may_be_edited(file, text):
                keep_edited(path, text or "", self._is_secret(file))
            elif self.is_foreign(file.name, text) or (text and record and not record.is_written):
                copy, status = keep_copy(path, text or "", self._is_secret(file)), os.stat(path)
                originals[file.name] = Original(copy, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)
        entered = [*changed, *(file for file in files if self.is_foreign(file.name, current[file.name]))]
        # The manifest also informs other hosts that share this folder.
        self.manifest.add([file for file in entered if not file.secret and not os.path.isabs(file.name)])
        self.manifest.forget([file.name for file in files if file.secret])
        recorded = [file for file in (*changed, *self.unrecorded(files)) if file.name not in PARSED_FILES]
        for file in recorded:
            self.records.enter(file, current[file.name], originals.get(file.name))
        if recorded:
            self.records.save()

    def put(self, texts: Texts, files: Iterable[ManagedFile]) -> None:
        """`files` supply the modes and owners. For a dropped file, the records supply them."""
        known = {file.name: file for file in (*(record.file for record in self.records.by_name.values()), *files)}

        def rank(name: str) -> int:
            """Write slurm.conf last, then delete: a starting daemon assumes that the other files are ready."""
            return 2 if texts[name] is None else 1 if name == "slurm.conf" else 0

        for name in sorted(texts, key=rank):
            path, text, file = self.path_of(name), texts[name], known.get(name, ManagedFile(name, ""))
            if read_text(path) == text:
                continue
            if text is None:
                os.unlink(path)
            else:
                make_folder(os.path.dirname(path))
                write_atomically(path, text, file.mode, ids_of(file, path))

    def _is_secret(self, file: ManagedFile) -> bool:
        """The existing content may be secret even if the new content is not."""
        record = self.records.by_name.get(file.name)
        return file.secret or bool(record and record.file.secret)

    def _is_hidden(self, file: ManagedFile) -> bool:
        return self._is_secret(file) or "\0" in file.text

    def _may_be_edited(self, file: ManagedFile, text: Optional[str]) -> bool:
        """A file from a collection release that kept no checksums also counts as possibly edited."""
        return (
            bool(text and text.strip())
            and text != file.text
            and not (self.is_foreign(file.name, text) or self.is_as_written(file.name, text or ""))
        )


def mark_of(old_checksum: str, new_text: str) -> str:
    return f"{old_checksum[:16]}:{checksum(new_text)[:16]}"
