"""Validates new files with the installed Slurm, by starting an isolated slurmctld."""

import contextlib
import os
import re
import tempfile
from typing import Iterable, Iterator, Mapping

from ..._errors import CommandTimeoutError, InputError, RefusedError
from ..._files import write_atomically
from ..._runner import Runner
from ..conf.lines import read_lines
from ..host.installation import slurm_uid
from ..host.managed_file import Texts
from .area import TrialArea, trial_area
from .controller import trial_controller
from .files import Edits, as_text
from .output import cause_of_failure
from .plugins import missing_on_controller


@contextlib.contextmanager
def scratch_conf(folder: str, text: str) -> Iterator[str]:
    """Yield the path of a temporary slurm.conf with `text` and its includes inlined, for use as SLURM_CONF."""
    lines = read_lines(os.path.join(folder, "slurm.conf"), text).lines
    with tempfile.TemporaryDirectory(prefix="hpcops-conf-") as scratch:
        write_atomically(os.path.join(scratch, "slurm.conf"), as_text(line.pairs for line in lines))
        yield os.path.join(scratch, "slurm.conf")


def try_files(runner: Runner, folder: str, files: Texts, settings: Mapping[str, str], is_preview: bool) -> str:
    """`files` are the files in the folder of slurm.conf."""
    if is_preview and settings.get("slurmuser") == "slurm" and slurm_uid() is None:
        return "Slurm reads no files until the user slurm exists, so only our own checks ran."
    return check_with_slurm(runner, folder, files, settings)


def check_with_slurm(runner: Runner, folder: str, files: Texts, settings: Mapping[str, str]) -> str:
    """Raise with Slurm's message if Slurm refuses the files. Otherwise return a sentence on what was checked."""
    with scratch_conf(folder, files["slurm.conf"] or "") as path:
        # This command parses every key, including those that the trial omits, and contacts no daemon.
        parsed = runner.attempt(["scontrol", "show", "aliases", "none"], env={"SLURM_CONF": path})
    if re.search(r"fatal:|Pars(e|ing) error", parsed.stderr):
        raise _refusal(parsed.stderr.replace(f"{os.path.dirname(path)}/", "").splitlines())
    with trial_area(runner) as area:
        if not area:
            return "Slurm parsed the files. No trial slurmctld ran, as that needs munged and a network namespace."
        missing = missing_on_controller(area, settings)
        if missing:
            raise RefusedError("Nothing was changed. " + " ".join(missing))
        try:
            _start_slurmctld(area, folder, files)
        except CommandTimeoutError as error:
            raise CommandTimeoutError(f"Nothing was changed. {error}") from error
    return "A trial slurmctld started on the files."


def _start_slurmctld(area: TrialArea, folder: str, files: Texts) -> None:
    with trial_controller(area, folder, files, Edits()) as controller, controller.running("-i"):
        if not controller.answers():
            raise _refusal(controller.log)


def _refusal(log: Iterable[str]) -> InputError:
    return InputError(f"Slurm says: {cause_of_failure(log)}. It refuses the new configuration, so nothing was changed.")
