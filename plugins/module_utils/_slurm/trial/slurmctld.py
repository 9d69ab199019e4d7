"""The installed Slurm's own verdict on new files, from a slurmctld that can reach nothing."""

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
from .files import as_text
from .output import cause_of_failure
from .plugins import missing_on_controller


@contextlib.contextmanager
def scratch_conf(folder: str, text: str) -> Iterator[str]:
    """The path of a slurm.conf with this text and what it includes, for clients' SLURM_CONF."""
    lines = read_lines(os.path.join(folder, "slurm.conf"), text).lines
    with tempfile.TemporaryDirectory(prefix="hpcops-conf-") as scratch:
        write_atomically(os.path.join(scratch, "slurm.conf"), as_text(line.pairs for line in lines))
        yield os.path.join(scratch, "slurm.conf")


def try_files(runner: Runner, folder: str, files: Texts, settings: Mapping[str, str], is_preview: bool) -> str:
    """`files` are those that stand beside slurm.conf."""
    if is_preview and settings.get("slurmuser") == "slurm" and slurm_uid() is None:
        return "Slurm reads no files until the user slurm exists, so only our own checks ran."
    return check_with_slurm(runner, folder, files, settings)


def check_with_slurm(runner: Runner, folder: str, files: Texts, settings: Mapping[str, str]) -> str:
    """Raises Slurm's own message if it refuses the files. Returns a sentence on what checked them."""
    with scratch_conf(folder, files["slurm.conf"] or "") as path:
        # This reads every key, also those that the trial leaves out, and contacts nothing.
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
    with trial_controller(area, folder, files, None, "-i") as controller:
        if not controller.answers():
            raise _refusal(controller.log)


def _refusal(log: Iterable[str]) -> InputError:
    return InputError(f"Slurm says: {cause_of_failure(log)}. It refuses the new configuration, so nothing was changed.")
