"""The steps that load the new configuration into the daemons in Slurm's order, or roll it back."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._errors import ClusterError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.loading import START
from ...module_utils._slurm.change.results import HostResult, Outcome, Problem, RejectedNode, Review, problems_in_words
from ...module_utils._slurm.daemons.registry import DAEMONS
from ...module_utils._slurm.host.managed_file import NOTHING, RECONFIGURE, RESTART_ALL
from ...module_utils._slurm.site_steps import daemons, hosts, primary
from ...module_utils._slurm.site_steps.primary import Planned
from .._engine.host import remote
from .._engine.steps import Step, reading, writing
from .participants import Participants

Actions = Mapping[str, Mapping[str, str]]  # by host, the action for each daemon


@dataclass
class Activation:
    cluster: Participants
    planned: Planned
    review: Review
    checked: Mapping[str, HostResult]
    written: Mapping[str, HostResult]
    restarted: dict[str, set[str]] = field(default_factory=dict)  # the daemons restarted while slurmctld was down

    def activate(self, write_problems: Sequence[Problem]) -> str:
        """Return why the change has failed, or an empty text."""
        run, options = self.cluster.run, self.cluster.primary.options
        if write_problems:
            abandon = remote(primary.abandon, options, self.planned, write_problems)
            outcome = run.on_controller(Step("Cancel the change"), abandon) or Outcome()
            # No daemon has read the new files, so each needs only its own pending action.
            return self._roll_back(outcome, NOTHING) or " ".join(problems_in_words(write_problems))
        outcome = self._load_on_primary()
        return self._roll_back(outcome if outcome.error else self._finish(), self.review.action)

    def _load_on_primary(self) -> Outcome:
        cluster, run, action = self.cluster, self.cluster.run, self.review.action
        if action == RESTART_ALL:
            outcome = self._stop_controllers()
            if outcome and outcome.error:
                return outcome
            self._restart_slurmd()
        if not self.review.pending and action == NOTHING:
            return Outcome()
        activate = remote(primary.activate, cluster.primary.options, self.planned, action)
        return run.on_controller(writing("Load the new configuration on the primary controller"), activate)

    def _stop_controllers(self) -> Outcome:
        """A daemon that fails here is tried again, and reported, after the controller has restarted."""
        cluster, stops = self.cluster, self._actions_for_full_restart("stop", "stop")
        # The controller that is in charge stops last. That is another host if this change makes a backup the primary.
        found = cluster.primary.found
        is_in_charge = bool(found.led_cluster) or not (found.membership and found.membership.is_controller)
        manage_daemons(cluster, "Stop the backup controllers", stops if is_in_charge else {})
        stop = remote(primary.stop, cluster.primary.options, self.planned)
        outcome = cluster.run.on_controller(Step("Stop the primary controller"), stop)
        if not is_in_charge and not (outcome and outcome.error):
            manage_daemons(cluster, "Stop the other controllers", stops)
        return outcome

    def _restart_slurmd(self) -> None:
        actions = self._actions_for_full_restart("restart", "restart")
        stops = self._actions_for_full_restart("restart", "stop")
        # A configless slurmd cannot start without the controller. If left running, it would register its old GPUs,
        # which 22.05 then keeps. A slurmd on the primary controller does not have the new files yet.
        waiting = stops.keys() if self.cluster.plan.configless else stops.keys() & self.cluster.controllers[:1]
        actions.update((name, stops[name]) for name in waiting)
        for name, errors in manage_daemons(self.cluster, "Restart slurmd", actions).items():
            self.restarted[name] = {daemon for daemon, action in actions[name].items() if action == "restart"} - set(
                errors
            )

    def _finish(self) -> Outcome:
        cluster, run, options = self.cluster, self.cluster.run, self.cluster.primary.options
        lost = {name for name, result in self.checked.items() if result.lost_devices}
        # slurm_allow permitted the change although these hosts have lost devices, so they are skipped.
        exempt = lost if self.review.pending else set()
        actions = {
            host: {daemon: self._final_action(host, daemon, action) for daemon, action in found.items()}
            for host, found in self._pending_actions().items()
            if host not in exempt
        }
        problems = self._problems(
            actions, manage_daemons(cluster, "Start, reload or restart the other daemons", actions)
        )
        left_out = {*cluster.absent, *lost}
        nodes = [node for host, node in cluster.plan.must_register.items() if host not in left_out]
        if self.review.pending and not run.check_mode:
            confirm = remote(primary.confirm, options, self.planned, nodes, problems)
            return run.on_controller(Step("Confirm the change"), confirm)
        # In check mode, a controller that the real run would start is still stopped.
        if not self.review.pending and not (run.check_mode and self.review.action == START):
            failed = {problem.node for problem in problems}
            awaited = [] if run.check_mode else [node for node in nodes if node not in failed]
            title = "Check that the controller answers and the nodes have registered"
            run.on_controller(
                reading(title), remote(daemons.check_registration, options, awaited, cluster.plan.may_be_off)
            )
        return Outcome(" ".join(problems_in_words(problems)))

    def _roll_back(self, outcome: Outcome, action: str) -> str:
        """Roll back if the outcome asks for it. Return the error of the whole change."""
        if not outcome.goes_back:
            return outcome.error
        cluster, run, options = self.cluster, self.cluster.run, self.cluster.primary.options
        rejected = outcome.rejected
        secret = Step("Read the previous files", writes=False, is_secret=True)
        previous = run.on_controller(secret, remote(primary.read_previous, options, self.planned))
        calls = {
            name: remote(
                hosts.roll_back_host, host.options, cluster.files_of(name), action, previous, self.review.journal_id
            )
            for name, host in cluster.hosts.items()
            if name in self.checked
        }
        restored = run.try_in_parallel(Step("Restore the previous files"), calls)
        if not outcome.primary_is_back:
            title = "Restart the primary controller with the previous configuration"
            outcome = run.on_controller(Step(title), remote(primary.undo, options, self.planned, outcome.error))
        actions = {name: result.daemons for name, result in restored.values.items()}
        errors = manage_daemons(cluster, "Restart the other daemons with the previous configuration", actions)
        # Only slurmctld starts again. Another slurmdbd has become the primary by now.
        manage_daemons(cluster, "Start the retired controllers again", retired_actions(cluster, "start", "slurmctld"))
        problems = [*problems_of(cluster, restored.errors), *self._problems(actions, errors)]
        if rejected:
            self._lift_drains(rejected)
        failures = ["Rollback failed on these hosts:", *problems_in_words(problems)] if problems else []
        return " ".join([outcome.error, *failures])

    def _lift_drains(self, rejected: Mapping[str, RejectedNode]) -> None:
        run, lift = self.cluster.run, remote(primary.lift_drains, self.cluster.primary.options, rejected)
        remaining = list(rejected)
        # The run must end with the error of the change, even if the controller does not answer now.
        with contextlib.suppress(ClusterError):
            remaining = run.on_controller(Step("Resume the nodes that the change has drained"), lift)
        if remaining:
            run.summary.left(
                f"Slurm drained {fold(remaining)} during the change. See `sinfo -R`, and resume the nodes."
            )

    def _problems(self, actions: Actions, errors: Actions) -> list[Problem]:
        return [
            Problem(self.cluster.surveyed[host].options.name, message, actions[host][daemon] == "start")
            for host, found in errors.items()
            for daemon, message in found.items()
        ]

    def _pending_actions(self) -> Actions:
        results = {**self.checked, **self.written}
        return {host: results[host].daemons for host in self.cluster.hosts if host in results}

    def _actions_for_full_restart(self, on_restart_all: str, action: str) -> dict[str, Mapping[str, str]]:
        """Assign `action` to each running daemon whose registry entry has this `on_restart_all`."""
        return {
            host: {
                daemon: action
                for daemon, pending in found.items()
                if pending == "restart" and DAEMONS[daemon].on_restart_all == on_restart_all
            }
            for host, found in self._pending_actions().items()
        }

    def _final_action(self, host: str, daemon: str, action: str) -> str:
        """The daemon may already have restarted while the controller was down, or reloaded through the reconfigure."""
        if daemon in self.restarted.get(host, ()):
            return "none"
        is_reloaded = action == "reload" and self.review.action == RECONFIGURE and DAEMONS[daemon].reloads
        return "confirm" if is_reloaded else action


def manage_daemons(cluster: Participants, title: str, actions: Actions) -> Actions:
    """Return each reached host's errors by daemon. An unreachable node stays in the run, and must still register."""
    calls = {
        name: remote(daemons.manage_daemons, cluster.surveyed[name].options, own)
        for name, own in actions.items()
        if own
    }
    results = cluster.run.try_in_parallel(writing(title), calls)
    return {**results.values, **{name: dict.fromkeys(actions[name], error) for name, error in results.errors.items()}}


def retired_actions(cluster: Participants, action: str, *names: str) -> Actions:
    """Assign the action to those of the named daemons that the survey found running on retired hosts."""
    if not cluster.primary.options.manage_services:
        return {}
    running = {name: host.found.remains.running for name, host in cluster.retired.items() if host.found.remains}
    return {host: {name: action for name in names if name in own} for host, own in running.items()}


def problems_of(cluster: Participants, errors: Mapping[str, str]) -> list[Problem]:
    return [Problem(cluster.surveyed[host].options.name, error, False) for host, error in errors.items()]
