"""The state of one run of upgrade.yml. The plays share it through a file that Ansible removes when the run ends."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ansible import constants

from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.upgrade.task import Answer, UpgradeOptions


class Layout(NamedTuple):
    """Hosts by inventory name. A host is in `nodes` or `clients` only if it is in none of the earlier fields."""

    controllers: Sequence[str]
    databases: Sequence[str]
    nodes: Sequence[str]
    clients: Sequence[str]

    @property
    def primary(self) -> Sequence[str]:
        return self.controllers[:1]

    @property
    def backups(self) -> Sequence[str]:
        return self.controllers[1:]

    @property
    def database(self) -> Sequence[str]:
        return self.databases[:1]

    @property
    def core(self) -> Sequence[str]:
        return list(dict.fromkeys([*self.controllers, *self.databases]))

    @property
    def surveyed(self) -> Sequence[str]:
        return [*self.core, *self.nodes, *self.clients]


@dataclasses.dataclass(frozen=True)
class Run:
    options: UpgradeOptions
    check_mode: bool
    layout: Layout  # after the survey, with only the nodes and clients that still need the upgrade
    old_release: str
    progress: Progress | None  # as stored on the primary controller, or about to be stored
    pending: Progress | None = None  # the work that the survey found; held here until the first change
    taken: Sequence[str] = ()  # the stages of this run that the progress does not record
    left_behind: Sequence[str] = ()  # the hosts that are unreachable or excluded
    error: str = ""  # an error that ends the run
    # When an upgrade is resumed: the problem that the survey found on each host.
    unfit: Mapping[str, str] = dataclasses.field(default_factory=dict)
    ended: Progress | None = None  # the final progress, after the progress file has been removed
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


def store_run(run: Run) -> None:
    _path("run").write_text(json.dumps({field.name: getattr(run, field.name) for field in dataclasses.fields(run)}))


def load_run() -> Run:
    data = json.loads(_path("run").read_text())
    progresses = {name: data[name] and Progress(*data[name]) for name in ("progress", "pending", "ended")}
    return Run(**{**data, **progresses, "options": UpgradeOptions(*data["options"]), "layout": Layout(*data["layout"])})


def store_answer(host: str, answer: Answer) -> None:
    _path(f"answer of {host}").write_text(json.dumps(answer))


def take_answers(hosts: Iterable[str]) -> dict[str, Answer]:
    """Read and delete the hosts' answers. An unreachable host has no answer."""
    answers = {}
    for host in hosts:
        if (path := _path(f"answer of {host}")).exists():
            answers[host] = Answer(*json.loads(path.read_text()))
            path.unlink()
    return answers


def _path(name: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, f"hpcops-upgrade-{hashlib.sha256(name.encode()).hexdigest()[:32]}")
