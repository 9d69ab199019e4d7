"""The installed Slurm's own verdict on new files, from a slurmctld that can reach nothing."""

import contextlib
import math
import os
import re
import signal
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Iterator, List, Mapping, Sequence

from ..._errors import InputError, RefusedError
from ..._files import write_atomically
from ..._runner import Result, Runner
from ..._waiting import wait_until
from ..conf.lines import read_lines
from ..host.files import read_text
from ..host.installation import slurm_uid
from ..host.managed_file import ManagedFile
from ..host.services import last_errors
from .area import CONTROLLER_PORT, TrialArea, trial_area
from .files import as_text, trial_files
from .plugins import missing_on_controller


@contextlib.contextmanager
def scratch_conf(folder: str, text: str) -> Iterator[str]:
    """The path of a slurm.conf with this text and what it includes, for clients' SLURM_CONF."""
    lines = read_lines(os.path.join(folder, "slurm.conf"), text).lines
    with tempfile.TemporaryDirectory(prefix="hpcops-conf-") as scratch:
        write_atomically(os.path.join(scratch, "slurm.conf"), as_text(line.pairs for line in lines))
        yield os.path.join(scratch, "slurm.conf")


def try_files(
    runner: Runner, folder: str, files: Sequence[ManagedFile], settings: Mapping[str, str], check_mode: bool
) -> str:
    """`check_with_slurm` on those of the files that stand beside slurm.conf."""
    if check_mode and settings.get("slurmuser") == "slurm" and slurm_uid() is None:
        return "Slurm reads no files until the user slurm exists, so only our own checks ran."
    texts = {file.name: file.text for file in files if os.sep not in file.name and not file.secret}
    return check_with_slurm(runner, folder, texts, settings)


def check_with_slurm(runner: Runner, folder: str, files: Mapping[str, str], settings: Mapping[str, str]) -> str:
    """Raises Slurm's own message if it refuses the files. Returns a sentence on what checked them."""
    with scratch_conf(folder, files["slurm.conf"]) as path:
        # This reads every key, also those that the trial leaves out, and contacts nothing.
        parsed = runner.attempt(["scontrol", "show", "aliases", "none"], env={"SLURM_CONF": path})
    if re.search(r"fatal:|Pars(e|ing) error", parsed.stderr):
        raise _refusal(parsed.stderr, os.path.dirname(path))
    with trial_area(runner) as area:
        if not area:
            return "Slurm parsed the files. No trial slurmctld ran, as that needs munged and a network namespace."
        missing = missing_on_controller(area, settings)
        if missing:
            raise RefusedError("Nothing was changed. " + " ".join(missing))
        _start_slurmctld(area, folder, files)
    return "A trial slurmctld started on the files."


def _start_slurmctld(area: TrialArea, folder: str, files: Mapping[str, str]) -> None:
    scratch = area.new_folder()
    area.write(scratch, trial_files(folder, files, area.own_settings(scratch)))
    argv = area.command("slurmctld", "-D", "-i", "-f", f"{scratch}/slurm.conf")
    with ThreadPoolExecutor(1) as pool:
        trial = pool.submit(area.runner.attempt, argv, "", {"SLURM_CONF": f"{scratch}/slurm.conf"})
        started = _stop_once_started(trial, scratch)
    result = trial.result()
    if not started or "fatal:" in result.stderr:
        raise _refusal(result.stderr + result.stdout, scratch)


def _stop_once_started(trial: "Future[Result]", scratch: str) -> bool:
    """slurmctld finishes loading its plugins before it obeys the signal, so a late failure still shows."""

    def stop_if_started() -> bool:
        pid = (read_text(f"{scratch}/pid") or "").strip()
        with contextlib.suppress(InputError, ProcessLookupError):
            primary = "Running as primary controller" in (read_text(f"{scratch}/log") or "")
            if pid and primary and f":{CONTROLLER_PORT:04X} " in _sockets(pid):
                os.kill(int(pid), signal.SIGTERM)
                stopped.append(pid)
        return bool(stopped)

    stopped: List[str] = []
    # The runner's time limit ends the trial.
    wait_until(lambda: trial.done() or stop_if_started(), math.inf, longest_pause=0.05)
    return bool(stopped)


def _sockets(pid: str) -> str:
    return "".join(read_text(f"/proc/{pid}/net/{table}") or "" for table in ("tcp", "tcp6"))


def _refusal(output: str, scratch: str) -> InputError:
    cause = last_errors(output.replace(f"{scratch}/", ""))
    return InputError(f"Slurm refuses the new configuration, so nothing was changed. It says: {cause}")
