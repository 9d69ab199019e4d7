"""The steps that only write or remove files."""

from typing import List, Sequence

from ..host.config_folder import ConfigFolder
from ..host.dropped_files import dropped_files, remove_dropped, warnings_of_kept
from ..host.managed_file import ManagedFile, texts_of
from ..host.options import HostOptions
from ..host.previous_files import remove_previous
from ..operations.step import StepContext


def write_files(step: StepContext, host: HostOptions, files: List[ManagedFile], shown: Sequence[str]) -> None:
    """`shown` names the files whose diff no other host shows."""
    folder, wanted = ConfigFolder(host.config_dir, host.name), texts_of(files)
    current = folder.read(wanted)
    step.changes += [f"write {name}" for name in wanted if current[name] != wanted[name]]
    step.diffs += folder.diff(wanted, current, [file for file in files if file.name in shown])
    step.warn(*folder.hand_edits(files, current))
    if not step.check_mode:
        folder.write(files)


def remove_files(step: StepContext, host: HostOptions, files: List[ManagedFile], keep_programs: bool) -> None:
    """Remove what `files` no longer lists. With `keep_programs`, a daemon may still run the dropped programs."""
    folder = ConfigFolder(host.config_dir, host.name)
    dropped = dropped_files(folder, files)
    if keep_programs and any(item.file.run_by for item in dropped):
        step.warn("Dropped programs are kept until the next run. Take the reported action before that run.")
        dropped = [item for item in dropped if not item.file.run_by]
    step.warn(*warnings_of_kept(folder, dropped))
    step.report(
        f"{'remove' if item.wanted is None else 'put back'} {folder.path_of(item.file.name)}"
        for item in dropped
        if item.current != item.wanted and not item.goes_with_the_change
    )
    if not step.check_mode:
        remove_dropped(folder, dropped)
        remove_previous(folder)
