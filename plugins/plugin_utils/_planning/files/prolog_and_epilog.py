"""Renders a wrapper for the scripts, because Slurm 22.05 takes one Prolog and runs a pattern's matches backwards."""

import os
import shlex
from collections.abc import Iterator, Sequence

from ....module_utils._hostlist import fold
from ....module_utils._slurm.host.managed_file import NOTHING, ManagedFile
from ....module_utils._slurm.settings import Release
from ..cluster import PlannedCluster
from ..hosts import Hosts
from ..layout import lay_out
from ..needed import RequiredSetting
from ..scripts import Script
from ..spec import ClusterSpec

# The controllers get the files too, because nodes may mount a controller's configuration folder.
_HOSTS = ("compute", "primary", "backup")


def settings(spec: ClusterSpec, hosts: Hosts, release: Release | None) -> Iterator[RequiredSetting]:
    for kind in _scripts_by_kind(spec):
        yield RequiredSetting(f"slurm_{kind}", kind, os.path.join(spec.config_dir, f"{kind}.sh"))


def render(cluster: PlannedCluster) -> Iterator[ManagedFile]:
    for kind, scripts in _scripts_by_kind(cluster.spec).items():
        texts = dict(zip(_file_names(kind, scripts), (script.text for script in scripts), strict=True))
        # The wrapper comes last, so that it never refers to a script that has not been written yet.
        texts[f"{kind}.sh"] = lay_out("run_scripts.sh.j2", kind=kind, scripts=list(map(shlex.quote, texts)))
        for name, text in texts.items():
            yield ManagedFile(name, text, 0o755, _HOSTS, NOTHING, run_by=["compute"])
    unmanaged = cluster.nodes.keys() - {host.name for host in cluster.hosts.of("slurm_compute")}
    if _scripts_by_kind(cluster.spec) and unmanaged:
        cluster.warnings.append(
            f"{fold(unmanaged)[:200]} is not in slurm_compute, and gets no prolog or epilog from site.yml. Copy the "
            f"scripts from the controller's {cluster.spec.config_dir}, or the first job drains the node."
        )


def _scripts_by_kind(spec: ClusterSpec) -> dict[str, Sequence[Script]]:
    return {kind: scripts for kind, scripts in (("prolog", spec.prolog), ("epilog", spec.epilog)) if scripts}


def _file_names(kind: str, scripts: Sequence[Script]) -> list[str]:
    """The names are not numbered, so that reordering the scripts rewrites only the wrapper."""
    names: list[str] = []
    for script in scripts:
        name = f"{kind}.d/{script.name}"
        while name in names:
            name += ".again"
        names.append(name)
    return names
