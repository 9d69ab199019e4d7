"""The steps that load the new configuration into the daemons in Slurm's order, or roll it back."""

from collections.abc import Iterator, Mapping

from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.results import Review
from ...module_utils._slurm.daemons.registry import DAEMONS
from ...module_utils._slurm.host.managed_file import NOTHING, RECONFIGURE, RESTART_ALL
from .step import Observed, Options, Step, each


def on_primary(name: str, step: str, observed: Observed, **found: object) -> Step:
    """Build a step that runs the _slurm_controller module."""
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
        yield Step("Stop the backup controllers", "try_restart", _actions_for_full_restart(observed, "stop", "stop"))
        yield on_primary("Stop the primary controller", "stop", observed)


def activation_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        return
    if review.action == RESTART_ALL:
        restarts = _actions_for_full_restart(observed, "restart", "restart")
        stops = _actions_for_full_restart(observed, "restart", "stop")
        # A configless slurmd cannot start without the controller. If left running, it would register its old GPUs,
        # which 22.05 then keeps. A slurmd on the primary controller does not have the new files yet.
        waiting = stops.keys() if plan.configless else stops.keys() & observed.controllers[:1]
        yield Step("Restart slurmd", "try_restart", {**restarts, **{name: stops[name] for name in waiting}})
    if review.pending or review.action != NOTHING:
        name = "Load the new configuration on the primary controller"
        yield on_primary(name, "activate", observed, action=review.action)


def finishing_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        return
    # slurm_allow permitted the change although these hosts have lost devices, so they are skipped.
    exempt = {name for name, result in observed.checked.items() if result.lost_devices and review.pending}
    actions = {
        host: {name: _final_action(observed, review, host, name, action) for name, action in found.items()}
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


def rollback_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    outcome = observed.outcome
    if not outcome.goes_back:
        return
    hosts = each(observed.checked.keys() & observed.hosts.keys())
    # After a write failure no daemon has read the new files, so each needs only its own pending action.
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


def _actions_for_full_restart(observed: Observed, on_restart_all: str, action: str) -> dict[str, Options]:
    """Assign `action` to each running daemon whose registry entry has this `on_restart_all`."""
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


def _final_action(observed: Observed, review: Review, host: str, daemon: str, action: str) -> str:
    """The daemon may already have restarted while the controller was down, or reloaded through the reconfigure."""
    if daemon in observed.restarted.get(host, ()):
        return "none"
    return "confirm" if action == "reload" and review.action == RECONFIGURE and DAEMONS[daemon].reloads else action


def _as_options(actions: Mapping[str, Mapping[str, str]]) -> dict[str, Options]:
    return {host: {"daemons": daemons} for host, daemons in actions.items() if daemons}
