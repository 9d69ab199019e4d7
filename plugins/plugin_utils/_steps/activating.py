"""The steps that bring the daemons onto the new files, in Slurm's order, or back onto the previous ones."""

from collections.abc import Iterator, Mapping

from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.results import Review
from ...module_utils._slurm.daemons.registry import DAEMONS
from ...module_utils._slurm.host.managed_file import NOTHING, RECONFIGURE, RESTART_ALL
from .step import Observed, Options, Step, each


def on_primary(name: str, step: str, observed: Observed, **found: object) -> Step:
    """A step of the module _slurm_controller."""
    tasks = {"stage": "review"}.get(step, "on_primary")
    return Step(name, tasks, options={"step": step, "own_gres": own_gres_of(observed), "found": found})


def own_gres_of(observed: Observed) -> dict[str, list[dict[str, str]]]:
    checked = observed.checked.values() if observed.primary.options.adopt else ()
    return {node: lines for result in checked for node, lines in result.own_gres.items()}


def stop_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.write_problems:
        problems = [problem._asdict() for problem in observed.write_problems]
        yield on_primary("Cancel the change", "abandon", observed, problems=problems)
    elif review.action == RESTART_ALL:
        yield Step("Stop the backup controllers", "try_restart", _for_restart_of_all(observed, "stop", "stop"))
        yield on_primary("Stop the primary controller", "stop", observed)


def activation_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        return
    if review.action == RESTART_ALL:
        restarts = _for_restart_of_all(observed, "restart", "restart")
        stops = _for_restart_of_all(observed, "restart", "stop")
        # A configless slurmd needs the controller to start. Left running, it would register its old GPUs, which 22.05
        # then keeps. One on the primary has no new files yet.
        waiting = stops.keys() if plan.configless else stops.keys() & observed.controllers[:1]
        yield Step("Restart slurmd", "try_restart", {**restarts, **{name: stops[name] for name in waiting}})
    if review.pending or review.action != NOTHING:
        name = "Load the new configuration on the primary controller"
        yield on_primary(name, "activate", observed, action=review.action)


def finishing_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        return
    # slurm_allow has let the change go ahead without them.
    exempt = {name for name, result in observed.checked.items() if result.lost_devices and review.pending}
    actions = {
        host: {name: _last_action(observed, review, host, name, action) for name, action in found.items()}
        for host, found in _pending_actions(observed).items()
        if host not in exempt
    }
    yield Step("Start, reload or restart the other daemons", "manage_daemons", _as_options(actions))
    if not review.pending:
        nodes = [] if observed.check_mode else _must_register(observed, plan)
        name = "Check that the controller answers and the nodes have registered"
        yield Step(name, "await_registration", options={"nodes": fold(nodes)})


def confirming_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if review.pending and not observed.outcome.error and not observed.check_mode:
        problems = [problem._asdict() for problem in observed.daemon_problems]
        nodes = fold(_must_register(observed, plan))
        yield on_primary("Confirm the change", "confirm", observed, nodes=nodes, problems=problems)


def undoing_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    outcome = observed.outcome
    if not outcome.goes_back:
        return
    hosts = each(observed.checked.keys() & observed.hosts.keys())
    # A daemon that has read nothing new has its own pending action, and needs no more.
    action = NOTHING if observed.write_problems else review.action
    yield Step("Restore the previous files", "restore_files", hosts, {"action": action})
    if not outcome.primary_is_back:
        yield on_primary(
            "Restart the primary controller with the previous configuration", "undo", observed, error=outcome.error
        )
    yield Step("Restart the other daemons with the previous configuration", "restore_daemons", hosts)


def _must_register(observed: Observed, plan: Plan) -> list[str]:
    lost = (name for name, result in observed.checked.items() if result.lost_devices)
    left_out = {*observed.absent, *lost}
    return [node for host, node in plan.must_register.items() if host not in left_out]


def _pending_actions(observed: Observed) -> dict[str, dict[str, str]]:
    results = {**observed.checked, **observed.written}
    return {host: results[host].daemons for host in observed.hosts if host in results}


def _for_restart_of_all(observed: Observed, on_restart_all: str, action: str) -> dict[str, Options]:
    """`action` for each running daemon whose record has this `on_restart_all`."""
    return _as_options(
        {
            host: {
                name: action
                for name in found
                if found[name] == "restart" and DAEMONS[name].on_restart_all == on_restart_all
            }
            for host, found in _pending_actions(observed).items()
        }
    )


def _last_action(observed: Observed, review: Review, host: str, daemon: str, action: str) -> str:
    """It may have restarted while the controller was down, or have been told to reload by the reconfigure."""
    if daemon in observed.restarted.get(host, ()):
        return "none"
    return "confirm" if action == "reload" and review.action == RECONFIGURE and DAEMONS[daemon].reloads else action


def _as_options(actions: Mapping[str, Mapping[str, str]]) -> dict[str, Options]:
    return {host: {"daemons": daemons} for host, daemons in actions.items() if daemons}
