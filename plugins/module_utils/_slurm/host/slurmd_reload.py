"""Making sure that a running slurmd has read its files again."""

import os
import re
from typing import Dict, NamedTuple, Optional

from ..._runner import Runner
from ..._waiting import wait_until
from ..settings import Release, parse_release
from .options import HostOptions
from .services import Service

# From this release slurmd reads its files by starting anew, and goes on with the old ones if that fails.
_RELAUNCHES = Release(23, 11)
# It does not answer while it starts anew. For this long it may answer before it begins.
_SECONDS_TO_BEGIN = 4


class Status(NamedTuple):
    started: int
    release: Release


def slurmd_status(runner: Runner, host: HostOptions) -> Optional[Status]:
    """None if it does not answer, or cannot be asked."""
    if not runner.find("scontrol"):
        return None
    shown = runner.attempt(["scontrol", "show", "slurmd"], env=_environment(host)).stdout
    found = re.search(r"^Boot time *= *(\d+)$.*^Version *= *(\S+)", shown, re.MULTILINE | re.DOTALL)
    return Status(int(found.group(1)), parse_release(found.group(2))) if found else None


def reload_slurmd(service: Service, host: HostOptions, was_told: bool) -> None:
    """`was_told` says that the controller has asked it to, which it may or may not have heard."""
    runner, since = host.runner(), service.pending_since()

    def answer() -> Status:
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
        # Nothing shows whether it heard the controller. After a signal, it answers at most once before it reads them.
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
