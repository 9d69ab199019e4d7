"""Slurm 22.05 takes one Prolog, and runs a pattern's matches backwards. So it gets one script that runs the rest."""

import os
import shlex
from collections.abc import Iterator, Sequence

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import Cluster
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import Needed
from ..scripts import Script
from ..spec import ClusterSpec

# Nodes may get the controller's folder by a mount.
_HOSTS = ("compute", "primary", "backup")


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[Needed]:
    for kind in _kinds(spec):
        yield Needed(f"slurm_{kind}", kind, os.path.join(spec.config_dir, f"{kind}.sh"))


def render(cluster: Cluster) -> Iterator[ManagedFile]:
    for kind, scripts in _kinds(cluster.spec).items():
        texts = dict(zip(_names(kind, scripts), (script.text for script in scripts), strict=True))
        # Last, so that it never names one that is yet to be written.
        texts[f"{kind}.sh"] = lay_out("run_scripts.sh.j2", kind=kind, scripts=list(map(shlex.quote, texts)))
        for name, text in texts.items():
            yield ManagedFile(name, text, 0o755, _HOSTS, NOTHING, run_by=["compute"])
    without = cluster.nodes.keys() - {host.name for host in cluster.hosts.of("slurm_compute")}
    if _kinds(cluster.spec) and without:
        cluster.warnings.append(
            f"{fold(without)[:200]} is not in slurm_compute, and gets no prolog or epilog from here. "
            f"Give it the controller's, from {cluster.spec.config_dir}, or its first job drains it."
        )


def _kinds(spec: ClusterSpec) -> dict[str, Sequence[Script]]:
    return {kind: scripts for kind, scripts in (("prolog", spec.prolog), ("epilog", spec.epilog)) if scripts}


def _names(kind: str, scripts: Sequence[Script]) -> list[str]:
    """Without a number for its place, so that a new order is one write."""
    names: list[str] = []
    for script in scripts:
        name = f"{kind}.d/{script.name}"
        while name in names:
            name += ".again"
        names.append(name)
    return names
