"""Everything that is known about one restore before its first write."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._slurm.backup import drill
from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.found import Found
from ...module_utils._slurm.backup.manifest import Manifest, Part
from ...module_utils._slurm.backup.node import NodeFound
from ...module_utils._slurm.backup.origin import Origin
from ...module_utils._slurm.backup.rehearsing import OnNodes
from ...module_utils._slurm.backup.request import RestoreRequest

PARTS = ("database", "state", "configuration")
ALLOWED = ("jobs", "munge_key", "other_clusters", "database_in_use")


def in_order_of_stopping(controllers: Sequence[str], databases: Sequence[str]) -> list[str]:
    """A backup controller would take over if the primary stopped first."""
    return list(dict.fromkeys([*reversed(controllers), *reversed(databases)]))


@dataclass(frozen=True)
class RestoreContext:
    name: str
    manifest: Manifest
    parts: Sequence[str]
    allow: Sequence[str]
    controllers: Sequence[str]  # the primary first
    databases: Sequence[str]
    now: int
    servers: Mapping[str, Found] = field(default_factory=dict)
    nodes: Mapping[str, NodeFound] = field(default_factory=dict)
    unasked: Sequence[str] = ()  # the nodes that are off or left out
    origin: Origin = field(default_factory=Origin)

    @property
    def is_drill(self) -> bool:
        """Whether the backup becomes a copy on spare hosts."""
        primary = self.servers.get(self.controllers[0])
        return bool(primary and (primary.is_drill_copy or (primary.is_bare and not self.has_the_backups_controller)))

    @property
    def has_the_backups_controller(self) -> bool:
        return self.is_among(self.origin.controllers, self.controllers)

    def is_among(self, slurm_names: Sequence[str], hosts: Sequence[str]) -> bool:
        """Whether a name from the backup's files means one of these hosts, or the files name none."""
        return not slurm_names or any(name in self.servers[host].names for host in hosts for name in slurm_names)

    @property
    def hosts(self) -> list[str]:
        return in_order_of_stopping(self.controllers, self.databases)

    @property
    def replaces_database(self) -> bool:
        return "database" in self.parts and names.DATABASE in self.manifest.parts

    @property
    def stops_slurmdbd(self) -> bool:
        return names.DATABASE in self.manifest.parts and not {"database", "configuration"}.isdisjoint(self.parts)

    @property
    def for_control_node(self) -> list[str]:
        """The archives that the control node reads."""
        if self.is_drill:
            return []
        wanted = [names.SNAPSHOTS] if "munge_key" in self.allow else [names.SNAPSHOTS, names.KEY]
        return [name for name in wanted if name in self.manifest.parts and "configuration" in self.parts]

    def request(self, host: str) -> RestoreRequest:
        archives = self.archives(host)
        return RestoreRequest(
            is_primary=host == self.controllers[0],
            is_database=host in self.databases[:1],
            daemons=self.daemons(host),
            parts=list(self.parts),
            archives=archives,
            paths=[path for name, part in archives.items() if name != names.STORED for path in part.paths],
            cluster=self.manifest.cluster,
            time=self.manifest.time,
            state_dir=drill.STATE_DIR if self.is_drill else self.manifest.state_dir,
            stamp=time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self.now)),
            allow=list(self.allow),
            slurmdbd_count=len(self.databases),
            continues=bool(self.servers and self.servers[self.controllers[0]].unfinished),
            is_drill=self.is_drill,
            drill_slurmdbd=self._drill_slurmdbd(),
        )

    def daemons(self, host: str) -> list[str]:
        """The daemons that the restore stops on the host."""
        stops = {"slurmctld": host in self.controllers, "slurmdbd": host in self.databases and self.stops_slurmdbd}
        return [daemon for daemon, is_stopped in stops.items() if is_stopped]

    def archives(self, host: str) -> dict[str, Part]:
        """The archives that the host receives."""
        is_primary, has_files = host == self.controllers[0], "configuration" in self.parts
        wanted = {
            names.STATE: is_primary and "state" in self.parts,
            names.CONTROLLER: host in self.controllers and has_files,
            names.STORED: is_primary and has_files and not self.is_drill,
            names.DATABASE: host in self.databases[:1] and "database" in self.parts,
            names.SLURMDBD: host in self.databases and has_files,
        }
        return {name: part for name, part in self.manifest.parts.items() if wanted.get(name)}

    def sent_to(self, host: str) -> list[Part]:
        """The primary controller needs the backup's state and files for the rehearsal, whatever is restored."""
        return list({**self.archives(host), **(self.rehearsed if host == self.controllers[0] else {})}.values())

    @property
    def rehearsed(self) -> dict[str, Part]:
        return {name: self.manifest.parts[name] for name in (names.STATE, names.CONTROLLER)}

    def doomed_jobs(self) -> dict[int, list[str]]:
        """The jobs that the restored slurmctld would kill because it does not know them, with their nodes."""
        known = set(map(int, self.manifest.running_jobs.split()))
        doomed: dict[int, list[str]] = {}
        for name, node in self.nodes.items() if "state" in self.parts else ():
            for job in set(node.running) - known:
                doomed.setdefault(job, []).append(name)
        return dict(sorted(doomed.items()))

    def on_nodes(self) -> OnNodes:
        running: dict[str, list[str]] = {}
        for node in self.nodes.values():
            for job in node.running:
                running.setdefault(str(job), []).append(node.name)
        known = sorted({str(job) for node in self.nodes.values() for job in node.known})
        return OnNodes(running, known, [node.name for node in self.nodes.values()])

    def _drill_slurmdbd(self) -> str:
        if not (self.is_drill and self.replaces_database and self.databases):
            return ""
        return "127.0.0.1" if self.databases[0] == self.controllers[0] else self.servers[self.databases[0]].names[0]
