"""The steps for the hosts of slurm_retired that the cluster no longer uses."""

from ...module_utils._hostlist import fold
from ...module_utils._slurm.site_steps import retiring
from .._engine.host import remote
from .._engine.steps import writing
from .logins import apply_stack
from .participants import Participants


def clear_retired_hosts(cluster: Participants) -> None:
    """Undo the SSH restriction first, then remove the daemons and keys."""
    plan, primary, summary = cluster.plan, cluster.primary.options, cluster.run.summary
    leaving = {name: host for name, host in cluster.retired.items() if name in plan.retiring.leaving}
    # No host leaves if services are not managed, because the controller may still send jobs to it.
    managed = {name: host for name, host in leaving.items() if host.options.manage_services and primary.manage_services}
    apply_stack(cluster, managed)
    calls = {
        name: remote(retiring.clear_host, host.options, primary.jwt_keys, plan.state_dir, plan.retiring.spool_dir)
        for name, host in managed.items()
        if name in cluster.surveyed
    }
    cluster.take_step(writing("Remove the retired hosts' daemons and keys"), calls)
    if off := fold(set(plan.retiring.leaving).intersection(cluster.absent)):
        summary.left(f"{off} is retired, but was not reached, and may still hold the munge key and start its daemons.")
        summary.next(f"Run site.yml when {off} is on, or wipe its disk.")
    if unmanaged := fold(leaving.keys() - managed.keys()):
        summary.next(
            f"{unmanaged} is retired. Services are not managed, so you must remove its daemons and keys yourself."
        )
