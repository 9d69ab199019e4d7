"""Starts a run from the variables, the inventory and the progress stored on the primary controller."""

from collections.abc import Collection, Mapping

from ...module_utils._errors import InputError, RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.observed import Controller
from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.settings import parse_release
from ...module_utils._slurm.upgrade.host_upgrade import UpgradeOptions
from .._cluster_layout import ClusterLayout
from .._planning.values import flag, whole_number
from .state import Layout, UpgradeState
from .window import check_step, read_version

# The highest timeout that slurm.conf accepts.
_LONGEST_TIMEOUT = 65533


def read_upgrade_options(variables: Mapping[str, object], cluster: str) -> UpgradeOptions:
    timeout = whole_number(variables, "upgrade_timeout", " of seconds") or 0
    if not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"upgrade_timeout is {timeout}. Give a number of seconds from 1 to {_LONGEST_TIMEOUT}.")
    return UpgradeOptions(
        read_version(variables.get("upgrade_version")),
        timeout,
        flag(variables, "upgrade_accept_losses", False),
        flag(variables, "upgrade_without_old_packages", False),
        cluster.lower(),
    )


def begin(
    options: UpgradeOptions,
    cluster: ClusterLayout,
    limit: Collection[str],
    controller: Controller,
    progress: Progress | None,
    check_mode: bool,
) -> UpgradeState:
    """`limit` has the play's hosts. Raises the refusals that need no survey of the hosts."""
    controllers, databases, inside = cluster.controllers, cluster.databases, set(limit)
    nodes = [host for host in cluster.nodes if host not in cluster.servers]
    earlier = {*cluster.servers, *nodes}
    clients = [host for host in cluster.members("slurm_rest", "slurm_login") if host not in earlier]
    if outside := [host for host in (*controllers, *databases) if host not in inside]:
        raise RefusedError(f"--limit leaves out {fold(outside)}. Add slurm_controller and slurm_database to it.")
    if progress and progress.version != options.version:
        raise RefusedError(
            f"The upgrade to {progress.version} is not finished. Run with upgrade_version={progress.version} first."
        )
    if not progress:
        if not controller.release:
            raise RefusedError(f"{controllers[0]} has no slurmctld to upgrade. site.yml installs a new cluster.")
        check_step(parse_release(controller.release), options.release)
    layout = Layout(controllers, databases, *([host for host in kind if host in inside] for kind in (nodes, clients)))
    left_out = [host for host in (*nodes, *clients) if host not in inside]
    old_release = progress.old_release if progress else controller.release
    return UpgradeState(options, check_mode, layout, old_release, progress, left_behind=left_out)
