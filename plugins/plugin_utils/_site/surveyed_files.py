"""Compare one host's surveyed files with its planned files."""

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host.cluster_identity import IDENTITY_FILE
from ...module_utils._slurm.host.config_folder import mark_of
from ...module_utils._slurm.host.file_records import traits_of
from ...module_utils._slurm.host.managed_file import NOTHING, PARSED_FILES, ManagedFile, checksum
from ...module_utils._slurm.host.previous_files import previous_name
from .._planning.hosts import Surveyed


class SurveyedFiles:
    def __init__(self, plan: Plan, host: Surveyed, planned: list[ManagedFile]) -> None:
        self._options, self._found, self.planned = host.options, host.found.files, planned
        self._recorded = {file.name: file for file in host.found.recorded}
        self.differing = [file for file in planned if not self._has_text(file, plan.survey_key)]
        staying = {IDENTITY_FILE, *(file.name for file in planned)}
        self.dropped = [self._recorded[name] for name in self._recorded.keys() - staying]

    @property
    def removed_during_change(self) -> list[ManagedFile]:
        return [file for file in self.dropped if file.on_change != NOTHING and file.name in self._found]

    @property
    def have_planned_metadata(self) -> bool:
        return all(self._has_mode(file) and self._is_recorded(file) for file in self.planned)

    @property
    def are_all_known(self) -> bool:
        """Whether each file is managed or surely absent. The survey lists only slurm_config_dir and managed files."""
        return all(
            self._found[file.name].checksum and self._has_mode(file) and self._is_recorded(file)
            if file.name in self._found
            else "/" not in file.name
            for file in self.planned
        )

    def needs_clearing(self, may_be_rolled_back: bool) -> bool:
        """Whether the host has dropped files to remove, or previous versions that it keeps for a rollback."""
        keeps_previous = may_be_rolled_back and any(
            file.name != "slurm.conf" and self._is_unmanaged(file)
            if file.name in PARSED_FILES
            else file.name != IDENTITY_FILE or file.name in self._found
            for file in self.differing
        )
        return bool(self.dropped) or keeps_previous or previous_name(self._options.name) in self._found

    def marks(self) -> dict[str, str]:
        """Identify each file's diff with the same mark that the host would compute."""
        old = {name: state.checksum for name, state in self._found.items()}
        return {
            file.name: "secret" if file.secret else mark_of(old.get(file.name, checksum("")), file.text)
            for file in self.differing
        }

    def _has_text(self, file: ManagedFile, key: str) -> bool:
        found = self._found[file.name].checksum if file.name in self._found else ""
        return bool(found) and (found == checksum(file.text) or found == checksum(file.text, key))

    def _has_mode(self, file: ManagedFile) -> bool:
        mode = self._found[file.name].mode if file.name in self._found else None
        return None in (mode, file.mode) or mode == file.mode

    def _is_unmanaged(self, file: ManagedFile) -> bool:
        return file.name in self._found and not self._found[file.name].checksum

    def _is_recorded(self, file: ManagedFile) -> bool:
        if file.name in self._recorded:
            return traits_of(self._recorded[file.name]) == traits_of(file)
        return file.name in PARSED_FILES or (file.is_sent and self._options.fetches_files)
