"""The progress of a rolling update. It is stored on the Slurm controller, so it survives an interrupted playbook."""

import os
import re
from typing import ContextManager, Dict, List, NamedTuple, Optional

from ..._errors import InputError
from ..._mutex import mutex
from ..._stored_format import StoredFormat

# A node's stages. From STARTED on, the node may have changed, so it must pass a check to return to service.
DRAINING = "draining"
POSTPONED = "postponed"
STARTED = "started"
UPDATED = "updated"
DONE = "done"
FAILED = "failed"


class Entry(NamedTuple):
    stage: str = ""
    run: str = ""  # the run that set the stage
    time: int = 0  # when the node was drained; once UPDATED, the node's clock when the site's tasks ended
    boot_id: str = ""  # once UPDATED, to tell whether the reboot has happened
    cause: str = ""
    hardware: Optional[Dict[str, object]] = None  # as first seen, for a node without stored hardware


class UpdateRun(NamedTuple):
    """One start of the playbook."""

    id: str
    nodes: List[str]
    max_nodes: int
    max_failures: int
    wait_timeout: int


class Progress:
    def __init__(self, name: str, run: UpdateRun, entries: Dict[str, Entry]) -> None:
        self.name = name
        self.run = run
        self.entries = entries

    @property
    def owner(self) -> str:
        """The signature on this update's drains."""
        return f"maintenance {self.name}"

    def entry(self, node: str) -> Entry:
        return self.entries.get(node, Entry())

    def advance(self, node: str, stage: str, entry: Optional[Entry] = None) -> None:
        """Set the node's stage. If `entry` is given, it replaces the node's other fields."""
        self.entries[node] = (entry or self.entry(node))._replace(stage=stage, run=self.run.id)

    def start_draining(self, node: str, now: int) -> None:
        self.advance(node, DRAINING, self.entry(node)._replace(time=now))

    def in_this_run(self, *stages: str) -> List[str]:
        """The nodes that this run brought to one of these stages."""
        return [node for node, entry in self.entries.items() if entry.stage in stages and entry.run == self.run.id]


_FORMAT = StoredFormat(
    1,
    lambda data: (UpdateRun(**data["run"]), {node: Entry(**entry) for node, entry in data["nodes"].items()}),
    "Restore it, or remove it to update every node again.",
)


class ProgressFile:
    def __init__(self, folder: str, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", name):
            raise InputError(
                f'maintenance_name is "{name[:80]}". Give up to 64 letters, digits and ._+- such as kernel-6.12.'
            )
        self.name = name
        self._folder = folder
        self.path = os.path.join(folder, f"{name}.json")

    def locked(self) -> ContextManager[None]:
        """One mutex serves all updates, so that two updates never take the same node."""
        os.makedirs(self._folder, mode=0o755, exist_ok=True)
        return mutex(os.path.join(self._folder, ".hpcops-lock.mutex"))

    def load(self) -> Optional[Progress]:
        stored = _FORMAT.read(self.path)
        return Progress(self.name, *stored) if stored else None

    def save(self, progress: Progress) -> None:
        nodes = {
            node: {key: value for key, value in entry._asdict().items() if value}
            for node, entry in progress.entries.items()
        }
        _FORMAT.write(self.path, {"run": progress.run._asdict(), "nodes": nodes}, indent=None)
