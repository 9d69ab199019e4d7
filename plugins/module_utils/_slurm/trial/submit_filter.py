"""Tests the site's job_submit.lua by submitting jobs to an isolated slurmctld.

A live slurmctld hides errors: it keeps the old script if the new one does not load, and accepts a job if the script
fails.
"""

import re
from typing import Iterator, List, Mapping

from ..._errors import CommandTimeoutError, RefusedError
from ..._runner import Runner
from ..host.managed_file import Texts
from .area import trial_area
from .controller import TrialController
from .files import Edits
from .isolation import private_network
from .output import cause_of_failure

FILE_NAME = "job_submit.lua"
_FAILURE = re.compile(r"error: \S*/lua: .*job_submit\.lua.*")
_NO_ANSWER = re.compile(r"Socket timed out|Unable to contact|Zero Bytes")
# Most job fields are nil unless the user sets them, and a script must handle both cases.
_JOBS = ((), ("--job-name=trial", "--time=1", "--ntasks=1", "--mem=1", "--comment=trial"))


def has_submit_filter(settings: Mapping[str, str]) -> bool:
    return "lua" in re.split("[,/]", settings.get("jobsubmitplugins", "").lower())


def try_submit_filter(runner: Runner, folder: str, files: Texts) -> str:
    """Raise if the script is broken; rejecting a job is allowed. Return a sentence on what the script did."""
    with trial_area(runner) as area:
        if not area:
            return ""
        with private_network(runner, area.isolation) as network:
            controller = TrialController(area, folder, network)
            controller.write(_with_scratch_paths(files, folder, controller.scratch), Edits({"jobsubmitplugins": "lua"}))
            with controller.running("-i"):
                if not controller.answers():
                    raise _refusal(f"does not load. Slurm says: {cause_of_failure(controller.log)}")
                rejections = list(_submit(controller))
    if len(rejections) < len(_JOBS):
        return "The submit filter took a trial job."
    return f"The submit filter ran without an error, and the trial's jobs were rejected: {rejections[-1]}."


def _submit(controller: TrialController) -> Iterator[str]:
    """Yield sbatch's message for each rejected job."""
    runner = controller.slurm.runner
    for options in _JOBS:
        try:
            result = runner.attempt(["sbatch", "--parsable", "--hold", "--chdir=/", *options, "--wrap=true"])
            if not result.rc:
                runner.attempt(["scontrol", "update", f"JobId={result.stdout.strip()}", "Comment=changed"])
        except CommandTimeoutError as error:
            raise _refusal("does not return") from error
        if _NO_ANSWER.search(result.stderr):
            raise _refusal("does not return, or crashes slurmctld")
        if result.rc:
            yield " ".join(result.stderr.replace("sbatch: error: ", "").split()).rstrip(".")[:300]
    failures = _failures(controller.complete_log())
    if failures:
        raise _refusal(f"fails on a trial job. Slurm says: {failures[0]}")


def _failures(log: List[str]) -> List[str]:
    return [found.group() for found in map(_FAILURE.search, log) if found]


def _with_scratch_paths(files: Texts, folder: str, scratch: str) -> Texts:
    """Point the scripts at the trial's copies, because a script may load others that are not installed yet."""
    scripts = {name: text for name, text in files.items() if text and name.endswith(".lua")}
    names = re.compile(re.escape(f"{folder}/") + f"(?={'|'.join(map(re.escape, ['?.lua', *scripts]))})")
    paths = {name: names.sub(lambda _: f"{scratch}/", text) for name, text in scripts.items()}
    return {**files, **paths}


def _refusal(what: str) -> RefusedError:
    return RefusedError(
        f"Nothing was changed. The submit filter {FILE_NAME} {what}. Correct the script. If it needs something that "
        'the trial lacks, such as a network or root, add "job_submit" to slurm_allow.'
    )
