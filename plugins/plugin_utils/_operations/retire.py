"""Drains the retired nodes and waits for their jobs. The wait may take days, so this operation holds no lock."""

from ...module_utils._slurm.site_steps import retiring
from .._engine.host import remote
from .._engine.run import Run
from .._engine.steps import writing
from .._site.planning import PlannedChange


def drain(run: Run, planned: PlannedChange) -> bool:
    """Return whether some nodes can now be removed."""
    nodes = planned.primary.retirement.to_drain
    if not nodes or planned.primary.name not in planned.scope.hosts:
        return False
    run.begin("retire")
    wait = remote(retiring.drain, planned.primary.options, nodes, planned.retire_timeout)
    drained = run.on_controller(writing("Drain the retired nodes, and wait for their jobs"), wait)
    run.warn(*drained.warnings)
    run.summary.left(*drained.warnings)
    if drained.warnings:
        run.summary.next("Run site.yml again when the retired nodes have no jobs.")
    return bool(drained.can_go)
