"""The steps that bring the daemons onto the new files, in Slurm's order, or back onto the previous ones."""

from collections.abc import Iterator, Mapping

from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.results import Review
from ...module_utils._slurm.daemons.registry import DAEMONS
from ...module_utils._slurm.host.managed_file import NOTHING, RECONFIGURE, RESTART_ALL
from .step import Observed, Options, Step, each


def own_gres(observed: Observed) -> dict[str, list[dict[str, str]]]:
    found = observed.checked.values() if observed.primary.options.adopt else ()
    return {node: lines for result in found for node, lines in result.own_gres.items()}


def stop_steps(observed: Observed, review: Review) -> Iterator[Step]:
    if review.action == RESTART_ALL:
        yield Step("Stop the backup controllers", "manage_daemons", _for_restart_of_all(observed, "stop", "stop"))
        options = {"step": "stop", "action": review.action, "own_gres": own_gres(observed)}
        yield Step("Stop the primary controller", "activate", options=options)


def activation_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        return
    if review.action == RESTART_ALL and plan.configless:
        # It needs the controller to start. Left running, it would register its old GPUs, which 22.05 then keeps.
        yield Step("Stop slurmd", "manage_daemons", _for_restart_of_all(observed, "restart", "stop"))
    elif review.action == RESTART_ALL:
        yield Step("Restart slurmd", "try_restart", _for_restart_of_all(observed, "restart", "restart"))
    if review.pending or review.action != NOTHING:
        options = {"step": "activate", "action": review.action, "own_gres": own_gres(observed)}
        yield Step("Bring the primary controller onto the new files", "activate", options=options)


def finishing_steps(observed: Observed, plan: Plan, review: Review) -> Iterator[Step]:
    if observed.outcome.error:
        if observed.outcome.restored:
            options = {"previous": observed.outcome.restored, "restart_all": review.action == RESTART_ALL}
            yield Step(
                "Put the previous files back",
                "roll_back",
                each(observed.checked.keys() & observed.hosts.keys()),
                options,
            )
        yield Step("Fail with Slurm's own message", "fail", options={"message": observed.outcome.error})
        return
    actions = {
        host: {
            name: "none" if _is_done(observed, review, host, name, action) else action for name, action in found.items()
        }
        for host, found in _pending_actions(observed).items()
    }
    yield Step("Start, reload or restart the other daemons", "manage_daemons", _as_options(actions))
    if not (observed.check_mode and review.pending):
        absent = set(observed.absent)
        nodes = [node for host, node in plan.must_register.items() if host not in absent and not observed.check_mode]
        yield Step(
            "Check that the controller answers and the nodes have registered", "confirm", options={"nodes": fold(nodes)}
        )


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


def _is_done(observed: Observed, review: Review, host: str, daemon: str, action: str) -> bool:
    """Whether it restarted while the controller was down, or had its reload from the controller's reconfigure."""
    by_reconfigure = action == "reload" and review.action == RECONFIGURE
    return daemon in observed.restarted.get(host, ()) or (by_reconfigure and DAEMONS[daemon].reloads)


def _as_options(actions: Mapping[str, Mapping[str, str]]) -> dict[str, Options]:
    return {host: {"daemons": daemons} for host, daemons in actions.items() if daemons}
