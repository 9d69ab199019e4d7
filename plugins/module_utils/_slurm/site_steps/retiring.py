"""The steps that retire hosts."""

from typing import Sequence

from ..._hostlist import fold
from ..change.primary import this_primary
from ..host.mounts import read_mounts
from ..host.options import HostOptions
from ..operations.step import StepContext
from ..retire import nodes, remains
from ..retire.review import review_removal
from .primary import Planned


def review(step: StepContext, host: HostOptions, planned: Planned, is_preview: bool) -> None:
    review_removal(this_primary(host), planned.plan, planned.own_gres, is_preview or step.check_mode)


def drain(step: StepContext, host: HostOptions, names: Sequence[str], seconds: int) -> nodes.Drained:
    drained = nodes.drain(host, names, seconds, step.check_mode)
    step.report([f"drain {fold(drained.newly)}"] if drained.newly else [])
    return drained


def clear_host(step: StepContext, host: HostOptions, jwt_keys: Sequence[str], state_dir: str, spool_dir: str) -> None:
    """Remove the host's daemons, keys and secret files. `jwt_keys` has the paths that the controllers use."""
    mounts = read_mounts()
    services = remains.service_clearing(host.runner(), mounts)
    files = remains.file_clearing(host, mounts, [*remains.usual_keys(state_dir), *jwt_keys], spool_dir)
    kept, changes = services.kept + files.kept, services.changes + files.changes
    if kept:
        step.warn(f"{host.name} is retired, but you must clean up the following yourself. {' '.join(kept)}")
    for change in [] if step.check_mode else changes:
        change.apply()
    step.report(change.description for change in changes)
