"""The steps for the hosts of slurm_retired. Their nodes are drained after the run, by tasks/retire.yml."""

import dataclasses
from collections.abc import Iterator

from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Plan
from .._planning.hosts import Surveyed
from .activating import own_gres_of
from .ssh_access import ssh_steps
from .step import Observed, Options, Step, each


def removal_review_steps(observed: Observed, plan: Plan, is_preview: bool) -> Iterator[Step]:
    if plan.retiring.nodes:
        options = {"own_gres": own_gres_of(observed), "is_preview": is_preview}
        yield Step("Check that the retired nodes can be removed", "review_retirement", options=options)


def stop_retired_steps(observed: Observed) -> Iterator[Step]:
    """A backup controller that the new files no longer list would take over while the primary restarts."""
    stops = _actions_for_running(observed, "stop", "slurmctld", "slurmdbd")
    yield Step("Stop the retired controllers and databases", "try_restart", stops)


def restart_retired_steps(observed: Observed) -> Iterator[Step]:
    """After a rollback, restart only slurmctld. Another slurmdbd has become the primary by now."""
    if observed.outcome.goes_back:
        yield Step(
            "Start the retired controllers again", "try_restart", _actions_for_running(observed, "start", "slurmctld")
        )


def retiring_steps(observed: Observed, plan: Plan) -> Iterator[Step]:
    """The cluster no longer uses these hosts. Undo the SSH restriction first, then remove daemons and keys."""
    hosts = leaving_hosts(observed, plan)
    options = {
        "paths": list(observed.primary.options.jwt_keys),
        "state_dir": plan.state_dir,
        "spool_dir": plan.retiring.spool_dir,
    }
    yield from ssh_steps("apply", dataclasses.replace(observed, hosts=hosts), plan)
    yield Step("Remove the retired hosts' daemons and keys", "retire_host", each(hosts), options)


def leaving_hosts(observed: Observed, plan: Plan) -> dict[str, Surveyed]:
    """No host leaves if services are not managed, because the controller may still send jobs to it."""
    return {
        name: host
        for name, host in observed.retired.items()
        if name in plan.retiring.leaving and host.options.manage_services and observed.primary.options.manage_services
    }


def warnings_of_retired_hosts(observed: Observed, plan: Plan) -> Iterator[str]:
    leaving = set(plan.retiring.leaving)
    if off := fold(leaving.intersection(observed.absent)):
        yield (
            f"{off} is retired, but was not reached, and may still hold the munge key and start its daemons. "
            "Run site.yml when it is on, or wipe its disk."
        )
    if unmanaged := fold(leaving.intersection(observed.retired).difference(leaving_hosts(observed, plan))):
        yield f"{unmanaged} is retired. Services are not managed, so you must remove its daemons and keys yourself."


def _actions_for_running(observed: Observed, action: str, *daemons: str) -> dict[str, Options]:
    running = {name: host.found.remains.running for name, host in observed.retired.items() if host.found.remains}
    actions = {name: {daemon: action for daemon in daemons if daemon in own} for name, own in running.items()}
    return {name: {"daemons": own} for name, own in actions.items() if own and observed.primary.options.manage_services}
