"""The step runner. An operation is a function that is given a `Run`, and that asks the run for each of its steps.

A task can reach only one host, so a step on other hosts interrupts the function. When that step's task has run, the
function starts again from the top, and every earlier step returns its recorded outcome at once. The function must
therefore take the same path each time. It reads variables, files and the clock only inside `decide` or a call.
"""

import contextlib
import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ansible.utils.display import Display

from ...module_utils import _records
from ...module_utils._errors import ClusterError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.operations.admission import Claim
from .._findings import by_finding
from .._inventory import Inventory
from .cluster_lock import ClusterLock
from .host import Call, Host, Outcome, StepError, as_change
from .steps import IN_PARALLEL, IN_TURN, Pending, Results, Step
from .summary import Summary

T = TypeVar("T")

# Only the controller renews the lock during a step, and a step takes longer on more hosts.
_SECONDS_PER_CALL = 2
_NOT_STARTED = "Ansible could not start the task on this host. Its error is above."


class Interrupted(BaseException):
    """The operation needs another task. `except Exception` must not catch this."""


@dataclass
class RunState:
    """What a run keeps between its tasks."""

    lock: ClusterLock
    options: Mapping[str, Any]
    history: list[tuple[str, bytes]] = field(default_factory=list)  # the title and the pickled outcomes of each step
    summary: Summary = field(default_factory=Summary)
    pending: Pending | None = None
    is_paused: bool = False
    has_ended: bool = False
    needed: Sequence[str] | None = None  # the hosts that may still have a step; None for all
    unreached: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # the hosts that fail while the operation goes on
    error: Outcome | None = None  # why the whole operation has failed
    result: object = None  # for the playbook's later tasks


class Run:
    def __init__(self, state: RunState, controller: Host, task_options: Mapping[str, Any]) -> None:
        self._state, self._controller, self._task_options = state, controller, task_options
        self._position = 0
        self.controller, self.check_mode = controller.name, controller.check_mode
        self.options, self.summary = state.options, state.summary

    def begin(self, operation: str) -> None:
        """Release any lock, and continue as this operation once the table of operations admits it."""

        def admit(controller: Host) -> None:
            self._state.lock.release(controller)
            self._state.lock.operation = operation
            self._state.lock.check(controller)

        self._here(f"begin {operation}", admit)

    def decide(self, function: Callable[[Inventory], T]) -> T:
        """Run the function once, on the control node."""
        return self._here("decide", lambda controller: function(controller.inventory))

    def warn(self, *warnings: str) -> None:
        self.decide(lambda _: [Display().warning(warning) for warning in warnings])

    def on_controller(self, step: Step, call: Call[T]) -> T:
        return self.on_host(step, self.controller, call)

    def on_host(self, step: Step, host: str, call: Call[T]) -> T:
        """The host need not be in the play."""
        return self.in_turn(step, [(host, call)])[0]

    def in_turn(self, step: Step, calls: Sequence[tuple[str, Call[T]]]) -> list[T]:
        """Make the calls one after another, and raise the error of the first that fails."""
        outcomes = self._outcomes(IN_TURN, step, calls)
        return [_value_of(outcome, host) for (host, _), outcome in zip(calls, outcomes, strict=True)]

    def try_in_parallel(self, step: Step, calls: Mapping[str, Call[T]]) -> Results[T]:
        """Make the calls on hosts of the play. The operation decides what a failure means."""
        results = Results[T]()
        for host, outcome in zip(calls, self._outcomes(IN_PARALLEL, step, list(calls.items())), strict=True):
            if outcome.error:
                (results.unreachable if outcome.is_unreachable else results.errors)[host] = outcome.error
                results.details[host] = outcome.details
            else:
                results.values[host] = outcome.value
        return results

    def in_parallel(self, step: Step, calls: Mapping[str, Call[T]]) -> dict[str, T]:
        """Raise if a call fails. The summary lists the hosts that cannot be reached."""
        results = self.try_in_parallel(step, calls)
        if results.unreachable:
            self.summary.left(f'{fold(results.unreachable)} did not answer in the step "{step.title}".')
        raise_errors(results.errors)
        return results.values

    @contextlib.contextmanager
    def cleaning_up(self, clean_up: Callable[[], object]) -> Iterator[None]:
        """Use this in place of `finally`, which would also run each time the function is interrupted."""
        try:
            yield
        except ClusterError:
            with contextlib.suppress(ClusterError):
                clean_up()
            raise
        clean_up()

    def pause(self, result: object) -> tuple[Mapping[str, Any], Collection[str]]:
        """Let the playbook go on until it runs the operation again. Return that task's options and hosts."""

        def wait(controller: Host) -> tuple[Mapping[str, Any], Collection[str]]:
            self._state.is_paused = not self._state.is_paused
            if self._state.is_paused:
                self._state.result = result
                raise Interrupted
            return self._task_options, controller.inventory.batch

        return self._here("pause", wait)

    @contextlib.contextmanager
    def lending_claim(self) -> Iterator[Claim]:
        """For a step that takes the lock by itself, and only if it finds something to change. See `note_lock`."""
        try:
            yield self.decide(lambda _: self._state.lock.claim())
        except ClusterError:
            self.note_lock()
            raise

    def note_lock(self) -> None:
        """The run holds the lock, or may hold it, and must release it."""
        self.decide(lambda _: self._state.lock.note_taken())

    def limit_to(self, hosts: Iterable[str]) -> None:
        """No other host of the play gets another step. A task costs time on every host that takes part."""
        self._state.needed = list(hosts)

    def fail_hosts(self, errors: Mapping[str, str]) -> None:
        """The operation goes on without these hosts, which fail after the summary."""
        self._state.failures.update(errors)
        self.summary.left(f"{fold(errors)} failed, with the error that follows this summary." if errors else "")

    def publish(self, result: object) -> None:
        self._state.result = result

    def _here(self, title: str, call: Call[T]) -> T:
        outcome = self._recorded(title, lambda: [self._controller.attempt(title, call)])[0]
        value: T = _value_of(outcome, self.controller)
        return value

    def _outcomes(self, kind: str, step: Step, calls: Sequence[tuple[str, Call[object]]]) -> list[Outcome]:
        if not calls:
            return []
        writes, seconds = step.writes and not self.check_mode, step.seconds + _SECONDS_PER_CALL * len(calls)
        lock = self._state.lock
        self._here("lock", lambda controller: lock.hold(controller, seconds) if writes or lock.expires_at else None)
        occurrence = sum(title == step.title for title, _ in self._state.history[: self._position])
        key = f"{step.title} {occurrence}"
        names = [host if kind == IN_PARALLEL else f"{host} {position}" for position, (host, _) in enumerate(calls)]

        def take() -> list[Outcome]:
            """A call that an interrupted run has completed is not made again."""
            completed = lock.completed.get(key, {})
            made = self._make(kind, step, {at: item for at, item in enumerate(calls) if names[at] not in completed})
            for position, outcome in made.items():
                self.summary.changed(calls[position][0], outcome.changes)
            if writes and (
                failed := [calls[at][0] for at, item in made.items() if item.error and not item.is_unreachable]
            ):
                self.summary.left(
                    f'{fold(failed[:1] if kind == IN_TURN else failed)} did not complete the step "{step.title}".'
                )
            return [made.get(at) or Outcome(_records.loads(completed[name])) for at, name in enumerate(names)]

        def record(controller: Host) -> None:
            if writes and lock.records_steps:
                done = {
                    name: _records.dumps(item.value)
                    for name, item in zip(names, outcomes, strict=True)
                    if not item.error
                }
                lock.record(controller, {**lock.completed, key: done})

        outcomes = self._recorded(step.title, take)
        self._here("record", record)
        return outcomes

    def _recorded(self, title: str, function: Callable[[], list[Outcome]]) -> list[Outcome]:
        history = self._state.history
        if self._position == len(history):
            history.append((title, pickle.dumps(function())))
        recorded_title, outcomes = history[self._position]
        if recorded_title != title:
            raise RuntimeError(f'The operation took the step "{recorded_title}" before, and now takes "{title}".')
        self._position += 1
        # Each pass gets its own copy, which the operation may change.
        copies: list[Outcome] = pickle.loads(outcomes)
        return copies

    def _make(self, kind: str, step: Step, calls: Mapping[int, tuple[str, Call[object]]]) -> dict[int, Outcome]:
        state, controller = self._state, self._controller
        if self.check_mode and step.writes and not step.supports_check_mode:
            return dict.fromkeys(calls, Outcome(changes=[as_change(step.title)]))
        if pending := state.pending:
            state.pending = None
            return {position: self._collect(pending, position) for position in calls}
        # A step in parallel reads its host's own variables, which only that host's task has.
        is_own_task = kind == IN_TURN or controller.inventory.task_host == self.controller
        needs_task = step.is_secret or step.has_own_task or not step.becomes or not is_own_task
        if calls and (needs_task or any(host != self.controller for host, _ in calls.values())):
            state.pending = Pending.store(kind, step, calls, {self.controller: state.lock.for_renewal()})
            raise Interrupted
        if calls:
            Display().display(f"[{self.controller}] {step.title}")
        controller.lock, outcomes, failure = state.lock.for_renewal(), {}, None
        for position, (_, call) in calls.items():
            outcomes[position] = failure or controller.attempt(step.title, call)
            failure = outcomes[position] if outcomes[position].error else None
        return outcomes

    def _collect(self, pending: Pending, position: int) -> Outcome:
        host, outcome = pending.calls[position], pending.outcome(position)
        if pending.kind == IN_TURN:
            return outcome or Outcome(error=_NOT_STARTED)
        if host not in self._controller.inventory.batch:
            return Outcome(error="The host is not in the play.", is_unreachable=True)
        outcome = outcome or Outcome(error=_NOT_STARTED)
        (self._state.unreached.add if outcome.is_unreachable else self._state.unreached.discard)(host)
        return outcome


def raise_errors(errors: Mapping[str, str], preface: str = "") -> None:
    if errors:
        raise StepError(" ".join([preface, *by_finding((host, [error]) for host, error in errors.items())]).strip())


def _value_of(outcome: Outcome, host: str) -> Any:
    if outcome.error:
        preface = f"{host} cannot be reached. " if outcome.is_unreachable else ""
        raise StepError(preface + outcome.error, outcome.details)
    return outcome.value
