"""The state of one run of upgrade.yml."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.upgrade.host_upgrade import UpgradeOptions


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
class UpgradeState:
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
