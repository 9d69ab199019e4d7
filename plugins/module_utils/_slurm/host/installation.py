"""The Slurm that is installed on this host."""

import pwd
from typing import Optional

from ..._runner import Runner
from ..settings import Release, parse_release


def installed_release(runner: Runner, daemon: str) -> Optional[Release]:
    return parse_release(runner.run([daemon, "-V"])) if runner.find(daemon) else None


def slurm_uid() -> Optional[int]:
    try:
        return pwd.getpwnam("slurm").pw_uid
    except KeyError:
        return None
