"""Makes sure that a running slurmd has reread its files."""

import os
import re
from typing import Dict, NamedTuple, Optional

from ..._runner import Runner
from ..._waiting import wait_until
from ..settings import Release, parse_release
from .options import HostOptions
from .services import Service

# From this release, slurmd rereads its files by starting a new process. If that fails, the old process continues.
_RELAUNCHES = Release(23, 11)
# slurmd does not answer during the relaunch, but may still answer for this long before the relaunch begins.
_SECONDS_TO_BEGIN = 4


class SlurmdStatus(NamedTuple):
    started: int
    release: Release


def slurmd_status(runner: Runner, host: HostOptions) -> Optional[SlurmdStatus]:
    """Return None if slurmd does not answer or scontrol is missing."""
    if not runner.find("scontrol"):
        return None
    shown = runner.attempt(["scontrol", "show", "slurmd"], env=_environment(host)).stdout
    found = re.search(r"^Boot time *= *(\d+)$.*^Version *= *(\S+)", shown, re.MULTILINE | re.DOTALL)
    return SlurmdStatus(int(found.group(1)), parse_release(found.group(2))) if found else None


def reload_slurmd(service: Service, host: HostOptions, was_told: bool) -> None:
    """`was_told` means that the controller has asked slurmd to reload. The request may not have arrived."""
    runner, since = host.runner(), service.pending_since()

    def answer() -> SlurmdStatus:
        answers = []

        def has_answered() -> bool:
            if service.has_stopped():
                raise service.failure("has stopped")
            answers.append(slurmd_status(runner, host))
            if not answers[-1]:
                service.check_files()
            return bool(answers[-1])

        wait_until(has_answered, host.timeout)
        if not answers[-1]:
            raise service.failure(f"does not answer after {host.timeout} seconds (slurm_timeout)")
        return answers[-1]

    def has_relaunched() -> bool:
        return wait_until(lambda: answer().started >= since, _SECONDS_TO_BEGIN)

    if answer().release < _RELAUNCHES:
        # Nothing shows whether the request arrived. After a signal, slurmd answers at most once before it reloads.
        service.do("reload")
        answer()
        answer()
    elif not (was_told and has_relaunched()):
        service.do("reload")
        if not has_relaunched():
            raise service.failure("still runs on its old files")
    service.clear_pending()


def _environment(host: HostOptions) -> Dict[str, str]:
    path = os.path.join(host.config_dir, "slurm.conf")
    return {"SLURMD_NODENAME": host.name, **({"SLURM_CONF": path} if os.path.exists(path) else {})}
