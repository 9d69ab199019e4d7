"""How far a rolling update has come. It is a file on the Slurm controller, which outlasts the control node's job."""

import contextlib
import fcntl
import json
import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional

from ..._errors import InputError
from ..._files import read_bytes, write_atomically

FORMAT_VERSION = 1
_MAX_MIB = 64

# A node's stages. From STARTED on it may have been changed, so only a passed check returns it to service.
DRAINING = "draining"
POSTPONED = "postponed"
STARTED = "started"
UPDATED = "updated"
DONE = "done"
FAILED = "failed"


class Entry(NamedTuple):
    stage: str = ""
    run: str = ""  # the run that set the stage
    time: int = 0  # of the drain; once UPDATED, the node's own clock when the site's tasks had ended
    boot_id: str = ""  # once UPDATED, to tell whether the reboot has happened
    cause: str = ""
    hardware: Optional[Dict[str, object]] = None  # as first seen, for a node of which nothing else is known


class Run(NamedTuple):
    """One start of the playbook."""

    id: str
    nodes: List[str]
    max_nodes: int
    max_failures: int
    wait_timeout: int


class Progress:
    def __init__(self, name: str, run: Run, entries: Dict[str, Entry]) -> None:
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
        """`entry` replaces what else is known of the node."""
        self.entries[node] = (entry or self.entry(node))._replace(stage=stage, run=self.run.id)

    def start_draining(self, node: str, now: int) -> None:
        self.advance(node, DRAINING, self.entry(node)._replace(time=now))

    def in_this_run(self, *stages: str) -> List[str]:
        """The nodes that this run brought to one of these stages."""
        return [node for node, entry in self.entries.items() if entry.stage in stages and entry.run == self.run.id]


class ProgressFile:
    def __init__(self, folder: str, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", name):
            raise InputError(
                f'maintenance_name is "{name[:80]}". Give up to 64 letters, digits and ._+- such as kernel-6.12.'
            )
        self.name = name
        self._folder = folder
        self.path = os.path.join(folder, f"{name}.json")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One lock for all updates, so that two never take the same node."""
        os.makedirs(self._folder, mode=0o755, exist_ok=True)
        with open(os.path.join(self._folder, ".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def load(self) -> Optional[Progress]:
        if not os.path.exists(self.path):
            return None
        try:
            data = json.loads(read_bytes(self.path, _MAX_MIB))
            if data["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format {data['format_version']}, and this release reads {FORMAT_VERSION}. "
                    "Finish the update with the release of hpcops.cluster that began it."
                )
            entries = {node: Entry(**entry) for node, entry in data["nodes"].items()}
            return Progress(self.name, Run(**data["run"]), entries)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path} is damaged ({error!r:.200}). Restore it, or remove it to update every node again."
            ) from error

    def save(self, progress: Progress) -> None:
        nodes = {
            node: {key: value for key, value in entry._asdict().items() if value}
            for node, entry in progress.entries.items()
        }
        document = {"format_version": FORMAT_VERSION, "run": progress.run._asdict(), "nodes": nodes}
        write_atomically(self.path, json.dumps(document, sort_keys=True) + "\n")
