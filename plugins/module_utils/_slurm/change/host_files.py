"""The difference between one host's current files and its planned files."""

from typing import Dict, List, Optional, Sequence

from ..._runner import Runner
from ..conf.secrets import without_words_of
from ..health_drains import PROGRAM as HEALTH_CHECK
from ..host.changes import HostChange
from ..host.config_folder import ConfigFolder
from ..host.dropped_files import dropped_files, texts_without
from ..host.managed_file import NOTHING, PARSED_FILES, ManagedFile, Texts, texts_of
from ..host.options import HostOptions
from ..host.permissions import permission_changes, unknown_owners
from ..trial.oci import rejection_of_oci
from ..trial.spank import rejection_of_spank
from .adoption import adoption_refusals
from .compare import parse_set
from .node_checks import in_use, texts_in_use
from .programs import missing_key, missing_programs, still_named
from .scripts import health_check_refusals, script_refusals


class HostFiles:
    def __init__(self, host: HostOptions, files: Sequence[ManagedFile], previous: Optional[Texts] = None) -> None:
        """For a rollback, `previous` holds the texts to restore. Any other file stays unchanged."""
        self._host, self.folder = host, ConfigFolder(host.config_dir, host.name)
        self.planned, self._dropped = list(files), dropped_files(self.folder, files)
        self.known = [*files, *(item.file for item in self._dropped if item.goes_with_the_change)]
        names = [file.name for file in self.known]
        self.current = self.folder.read([*names, *PARSED_FILES])
        wanted = {**texts_of(files), **texts_without(self._dropped)}
        if previous is not None:
            wanted = {name: previous[name] for name in names if name in previous}
        self.texts = {**self.current, **wanted}
        self.new = parse_set(host.config_dir, self.texts)
        self._kept = [file for file in files if not self._is_only_sent(file)]
        only_sent = texts_of(files).keys() - texts_of(self._kept).keys()
        wanted = {name: text for name, text in wanted.items() if name not in only_sent}
        self.is_stale = any(self.current[name] != text for name, text in wanted.items())
        # The primary controller writes its files in the last step.
        self.to_write = [] if "primary" in host.roles else self._kept
        self.wanted = {} if "primary" in host.roles else wanted

    def refusals(self, runner: Runner, is_check: bool, installs_skipped: bool) -> List[str]:
        host, folder = self._host, self.folder
        refusals = adoption_refusals(host, folder, self.to_write, self.current, installs_skipped)
        refusals += [] if installs_skipped else unknown_owners(folder.path, self._kept)
        refusals += still_named(folder.path, self._dropped, self.new, host.roles)
        if not (self.is_stale or host.fetches_files):
            return refusals
        # If Slurm is not installed, the files may be meant for another machine.
        has_slurm = bool(host.is_managed or runner.find("slurmd" if "compute" in host.roles else "slurmctld"))
        if has_slurm:
            old, planned = in_use(host, self.current), [folder.path_of(file.name) for file in self.planned]
            refusals += missing_programs(host.roles, self.new.conf, old.conf if old else None, planned)
            refusals += missing_key(folder.path, self.new.conf, planned) if host.manage_services else []
        if is_check:
            old_texts = texts_in_use(host, self.current)
            errors = rejection_of_spank(runner, folder.path, self.texts, old_texts, self.new.conf.settings)
            refusals += map(self.without_secrets, errors + rejection_of_oci(runner, folder.path, self.texts, old_texts))
            for file in (file for file in self.planned if file.run_by and file.text != old_texts[file.name]):
                runs_here = has_slurm and not set(file.run_by).isdisjoint(host.roles)
                refusals += script_refusals(runner, folder.path_of(file.name), file, runs_here)
                if runs_here and file.name == HEALTH_CHECK:
                    refusals += health_check_refusals(runner, installs_skipped)
        return refusals

    def without_secrets(self, message: str) -> str:
        return without_words_of((file.text for file in self.planned if file.secret), message)

    def changes(self) -> List[HostChange]:
        """Return the changes to permissions and records, but not to file contents."""
        matching = [file for file in self.folder.unrecorded(self._kept) if self.current[file.name] == file.text]
        claim = HostChange(f"note {', '.join(texts_of(matching))} as managed", lambda: self.folder.claim(matching))
        return permission_changes(self.folder.path, self._kept) + ([claim] if matching else [])

    def previous(self) -> Dict[str, Optional[str]]:
        """Return the files to save for a rollback. A new program may stay, because the old files do not use it."""
        actions = {file.name: file.on_change for file in self.known}
        differing = {name: self.current[name] for name, text in self.wanted.items() if self.current[name] != text}
        return {
            name: text
            for name, text in differing.items()
            if name != "slurm.conf"
            and (self.folder.is_foreign(name, text) if name in PARSED_FILES else text or actions[name] != NOTHING)
        }

    def _is_only_sent(self, file: ManagedFile) -> bool:
        """A configless node stores only the files that it already has, or that its local slurm.conf needs."""
        is_needed = file.name not in PARSED_FILES and self.current["slurm.conf"]
        is_sent = file.is_sent or file.name in PARSED_FILES
        return self._host.fetches_files and is_sent and not (self.current[file.name] or is_needed)
