"""Everything that is known about one restore before its first write."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._slurm.backup import manifest as names
from ...module_utils._slurm.backup.found import Found, RestoreRequest
from ...module_utils._slurm.backup.manifest import Manifest, Part
from ...module_utils._slurm.backup.node import NodeFound

PARTS = ("database", "state", "configuration")
ALLOWED = ("jobs", "munge_key", "other_clusters")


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

    @property
    def hosts(self) -> list[str]:
        """The servers in the order of stopping. A backup controller would take over if the primary stopped first."""
        return list(dict.fromkeys([*reversed(self.controllers), *reversed(self.databases)]))

    @property
    def replaces_database(self) -> bool:
        return "database" in self.parts and names.DATABASE in self.manifest.parts

    @property
    def stops_slurmdbd(self) -> bool:
        return names.DATABASE in self.manifest.parts and not {"database", "configuration"}.isdisjoint(self.parts)

    @property
    def for_control_node(self) -> list[str]:
        """The archives that the control node reads."""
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
            state_dir=self.manifest.state_dir,
            stamp=time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self.now)),
            replaces_other_clusters="other_clusters" in self.allow,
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
            names.STORED: is_primary and has_files,
            names.DATABASE: host in self.databases[:1] and "database" in self.parts,
            names.SLURMDBD: host in self.databases and has_files,
        }
        return {name: part for name, part in self.manifest.parts.items() if wanted.get(name)}

    def doomed_jobs(self) -> dict[int, list[str]]:
        """The jobs that the restored slurmctld would kill because it does not know them, with their nodes."""
        known = set(map(int, self.manifest.running_jobs.split()))
        doomed: dict[int, list[str]] = {}
        for name, node in self.nodes.items() if "state" in self.parts else ():
            for job in set(node.running) - known:
                doomed.setdefault(job, []).append(name)
        return dict(sorted(doomed.items()))
