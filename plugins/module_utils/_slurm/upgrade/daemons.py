"""Stopping daemons so that not even a reboot starts them on the wrong release, and starting them again."""

import contextlib
import os
import re
from typing import List

from ..._files import write_atomically
from ..._runner import Runner
from ..host.files import HEADER, make_folder, read_text
from ..host.services import Service

# In the order in which they start.
NAMES = ("slurmdbd", "slurmctld", "slurmd", "sackd", "slurmrestd")


def running(runner: Runner) -> List[str]:
    return [name for name in NAMES if not Service(runner, name).has_stopped()]


def stop_for_good(runner: Runner, name: str) -> None:
    path = _drop_in(name)
    if not os.path.exists(path):
        make_folder(os.path.dirname(path))
        write_atomically(path, f"{HEADER}\n# upgrade.yml removes it.\n[Unit]\nConditionPathExists=!{path}\n")
        runner.run(["systemctl", "daemon-reload"])
    stop(runner, name)


def stop(runner: Runner, name: str) -> None:
    service = Service(runner, name)
    if not service.has_stopped():
        service.apply("stop")


def let_start(name: str) -> None:
    """The condition is that the file is gone, so systemd need not read its units again."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_drop_in(name))
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(_drop_in(name)))


def listens(port: int) -> bool:
    tables = "".join(read_text(f"/proc/net/{table}") or "" for table in ("tcp", "tcp6"))
    return bool(re.search(rf":{port:04X} 0+:0000 0A ", tables))


def _drop_in(name: str) -> str:
    return f"/etc/systemd/system/{name}.service.d/hpcops-upgrade.conf"
