"""The steps that compare a host with the plan, apply the plan to the host, or roll the host back."""

import os
from typing import List, Optional, Sequence

from ..change.host import HostUpdate
from ..change.host_files import HostFiles
from ..change.results import HostResult
from ..conf.slurm_conf import read_slurm_conf
from ..host import network
from ..host.config_folder import ConfigFolder
from ..host.managed_file import ManagedFile, Texts
from ..host.options import HostOptions
from ..host.previous_files import read_previous, remove_previous
from ..operations.step import StepContext


def check_network(
    step: StepContext, host: HostOptions, slurm_conf: str, nodes: Optional[List[str]], may_be_off: List[str]
) -> List[str]:
    """Return the problems in reaching `nodes`, or else the controllers. `may_be_off` must only resolve."""
    conf = read_slurm_conf(os.path.join(host.config_dir, "slurm.conf"), slurm_conf)
    return network.problems(network.peers(conf, nodes), may_be_off)


def check_host(step: StepContext, host: HostOptions, files: List[ManagedFile], lacks_packages: bool) -> HostResult:
    installs_skipped = (step.check_mode or lacks_packages) and host.manage_packages
    return HostUpdate(host, HostFiles(host, files)).check(installs_skipped)[0]


def update_host(
    step: StepContext, host: HostOptions, files: List[ManagedFile], action: str, shown: Sequence[str], run: str
) -> HostResult:
    """`action` is the cluster's action. `run` identifies a run that may be rolled back, and is empty otherwise."""
    update = HostUpdate(host, HostFiles(host, files), action, shown)
    result, step.diffs = update.check(host.manage_packages) if step.check_mode else update.apply(run)
    step.changes += [*(f"write {name}" for name in result.replaced), *result.changes]
    step.warn(*result.hand_edits)
    return result


def roll_back_host(
    step: StepContext, host: HostOptions, files: List[ManagedFile], action: str, previous: Texts, run: str
) -> HostResult:
    """Write the texts of `previous`, and the texts that `update_host` has saved on this host."""
    folder = ConfigFolder(host.config_dir, host.name)
    restored = HostFiles(host, files, {**previous, **read_previous(folder, run)})
    result = HostUpdate(host, restored, action).apply(restoring=True)[0]
    remove_previous(folder)
    step.changes += [f"restore the previous {name}" for name in result.replaced]
    return result
