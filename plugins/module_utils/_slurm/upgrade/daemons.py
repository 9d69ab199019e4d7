"""Stops daemons, and blocks them so that even a reboot does not start them on the wrong release."""

from typing import List

from ..._runner import Runner
from ..daemons.registry import DAEMONS
from ..host.files import HEADER
from ..host.services import Service
from ..host.start_barrier import StartBarrier, stop_if_running

# The registry has no start order. It also lacks sackd, which the collection does not install.
_START_FIRST = ("slurmdbd", "slurmctld", "slurmd", "sackd")
NAMES = (*_START_FIRST, *(name for name in DAEMONS if name not in _START_FIRST))
# While the drop-in exists, a start does nothing. Removing the file is enough, without a daemon-reload.
_BARRIER = StartBarrier(
    "hpcops-upgrade.conf", HEADER + "\n# upgrade.yml removes it.\n[Unit]\nConditionPathExists=!{path}\n"
)


def running(runner: Runner) -> List[str]:
    return [name for name in NAMES if not Service(runner, name).has_stopped()]


def stop_and_block(runner: Runner, name: str) -> None:
    # A killed run may have written the drop-in and not have reloaded systemd, so both steps are always repeated.
    _BARRIER.add(name)
    runner.run(["systemctl", "daemon-reload"])
    stop_if_running(runner, name)


def unblock(name: str) -> None:
    _BARRIER.remove(name)
