"""The Slurm that is installed on this host."""

from typing import Optional

from ..._runner import Runner
from ..settings import Release, parse_release


def installed_release(runner: Runner, daemon: str) -> Optional[Release]:
    return parse_release(runner.run([daemon, "-V"])) if runner.find(daemon) else None
