"""The commands that read and set nodes' states. Each serves any number of nodes."""

import time
from typing import Callable, Sequence

from ..._errors import CommandError
from ..._hostlist import fold
from ..._runner import Runner
from ..jobs import read_jobs
from ..nodes import Node, read_nodes
from .holds import Snapshot, snapshot

# Linux allows one argument 128 KiB.
_MAX_HOSTLIST = 100_000
_MAX_PAUSE = 15


class NodeControl:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def read(self) -> Snapshot:
        return snapshot(read_nodes(self._runner), read_jobs(self._runner))

    def read_until(self, condition: Callable[[Snapshot], bool], seconds: float) -> Snapshot:
        """The first reading that meets the condition, or the last in the time. slurmctld may restart meanwhile."""
        start = time.monotonic()
        while True:
            try:
                now = self.read()
                if condition(now) or time.monotonic() - start >= seconds:
                    return now
            except CommandError:
                if time.monotonic() - start >= seconds:
                    raise
            waited = time.monotonic() - start
            time.sleep(max(0, min(0.5 + waited / 10, _MAX_PAUSE, seconds - waited)))

    def drain(self, names: Sequence[str], reason: str) -> None:
        # scontrol takes one pair of quotes off a reason.
        self._update(names, "State=DRAIN", f'Reason="{reason}"')

    def down(self, names: Sequence[str], reason: str) -> None:
        self._update(names, "State=DOWN", f'Reason="{reason}"')

    def resume(self, nodes: Sequence[Node]) -> None:
        # RESUME would also cancel a reboot or a power-down that somebody asked for, so it is kept for when it must be.
        only_drained = {node.name for node in nodes if node.state != "down" and "FAIL" not in node.flags}
        # 24.11 keeps the reason of a resumed node, and our signature with it. It ignores an empty one, so a blank.
        self._update(sorted(only_drained), "State=UNDRAIN", 'Reason=" "')
        self._update([node.name for node in nodes if node.name not in only_drained], "State=RESUME", 'Reason=" "')

    def _update(self, names: Sequence[str], *settings: str) -> None:
        hostlist = fold(names)
        if len(hostlist) > _MAX_HOSTLIST and len(names) > 1:
            self._update(names[: len(names) // 2], *settings)
            self._update(names[len(names) // 2 :], *settings)
        elif names:
            self._runner.run(["scontrol", "update", f"NodeName={hostlist}", *settings])
