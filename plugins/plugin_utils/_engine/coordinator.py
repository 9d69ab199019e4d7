"""Advances an operation until it needs another task, and tells the role `operation` which task that is."""

import contextlib
import hashlib
import pickle
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ansible.utils.display import Display

from ...module_utils._errors import ClusterError
from .._inventory import private_path
from .cluster_lock import ClusterLock
from .host import Host, Outcome, StepError
from .run import Interrupted, Run, RunState
from .steps import IN_TURN


def advance(operation: ModuleType, run: Mapping[str, Any], controller: Host, after: str) -> dict[str, object]:
    """`after` is the kind of task that has just run."""
    name, options = run["name"], run["options"]
    path = private_path(hashlib.sha256(f"{name} {controller.name}".encode()).hexdigest())
    if path.exists():
        state: RunState = pickle.loads(path.read_bytes())
    else:
        state = RunState(ClusterLock.of(controller, name, getattr(operation, "MODULE", "")), options)
    if after == "end":
        return _end(state, path, controller.check_mode)
    # The role may run a task for a step in parallel when the operation is waiting for something else.
    awaited = state.pending.kind if state.pending else "start"
    if after == awaited and not state.has_ended:
        with contextlib.suppress(Interrupted):
            _perform(operation, name, state, controller, options)
        path.write_bytes(pickle.dumps(state))
    return {**controller.task_result(), **_next_task(state, controller, run["is_shared"])}


def _perform(operation: ModuleType, name: str, state: RunState, controller: Host, options: Mapping[str, Any]) -> None:
    run = Run(state, controller, options)
    try:
        run.begin(name)
        operation.perform(run)
    except ClusterError as error:
        state.error = Outcome(error=str(error), details=error.details if isinstance(error, StepError) else {})
        if name != "site" and "Unable to contact slurm controller" in str(error):
            state.summary.next("If slurmctld is stopped, start it with site.yml. Then run this playbook again.")
    except Exception:
        controller.attempt("release", state.lock.release)
        raise
    if (released := controller.attempt("release", state.lock.release)).error:
        state.summary.left(f"The cluster's lock could not be released, and will expire. {released.error}")
    state.has_ended = True


def _next_task(state: RunState, controller: Host, is_shared: bool) -> dict[str, object]:
    """`active` has the hosts that include the task file `next`, and `hosts` those that run a step in parallel."""
    own = controller.inventory.task_host
    problems = [host for host in (*state.failures, *state.unreached) if host in controller.inventory.batch]
    needed = controller.inventory.batch if state.needed is None else state.needed
    active = {} if state.is_paused else dict.fromkeys([own, *problems, *(needed if state.pending else ())], 1)
    task = {"active": active, "result": state.result, "title": "", "hosts": {}, "is_secret": False}
    task["is_for_one_host"] = is_shared and len(active) <= 1
    if not state.pending:
        return {**task, "next": "end_with_problems" if problems else "end"}
    pending, step = state.pending, state.pending.step
    task.update(next=pending.kind, title=step.title, file=pending.file, is_secret=step.is_secret)
    if pending.kind == IN_TURN:
        calls = [{"host": host, "call": position} for position, host in pending.calls.items()]
        return {**task, "calls": calls, "next": IN_TURN if step.becomes else "in_turn_as_login_user"}
    return {**task, "hosts": {host: position for position, host in pending.calls.items()}}


def _end(state: RunState, path: Path, check_mode: bool) -> dict[str, object]:
    path.unlink()
    Display().display("\n" + state.summary.text(check_mode, bool(state.error or state.failures)))
    if state.error:
        return {**state.error.details, "changed": False, "failed": True, "msg": state.error.error}
    return {"changed": False, "result": state.result, "failures": state.failures, "unreached": sorted(state.unreached)}
