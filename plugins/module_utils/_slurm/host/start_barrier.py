"""Systemd drop-ins that keep a daemon from starting, even after a reboot."""

import contextlib
import os
from typing import NamedTuple

from ..._files import remove_file, write_atomically
from ..._runner import Runner
from .files import make_folder
from .services import Service


class StartBarrier(NamedTuple):
    file_name: str  # must not change, because a later release may have to remove the file
    template: str  # the drop-in's text, in which {path} stands for the drop-in's path

    def path(self, daemon: str) -> str:
        return f"/etc/systemd/system/{daemon}.service.d/{self.file_name}"

    def add(self, daemon: str) -> None:
        """Takes effect at the next daemon-reload."""
        path = self.path(daemon)
        make_folder(os.path.dirname(path))
        write_atomically(path, self.template.format(path=path))

    def remove(self, daemon: str) -> None:
        remove_file(self.path(daemon))
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(self.path(daemon)))


def stop_if_running(runner: Runner, daemon: str) -> None:
    service = Service(runner, daemon)
    if not service.has_stopped():
        service.apply("stop")
