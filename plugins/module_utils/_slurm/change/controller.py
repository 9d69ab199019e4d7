"""The steps on the primary controller: stage a change, make it live, and see that the cluster is well."""

import os
import time
from typing import Any, Callable, Dict, List, Mapping, Sequence

from ..._errors import ClusterError, CommandError, RefusedError
from ..._files import write_atomically
from ..._hostlist import expand, fold
from ..._known_hardware import FILE_NAME, MAX_MIB
from ..._runner import Runner
from ..host.files import (
    FileSet,
    Journal,
    close_journal,
    diff,
    make_folder,
    open_journal,
    read_text,
    staged_path,
    write_set,
)
from ..host.services import Service
from ..nodes import Node, read_nodes
from ..partitions import read_partitions
from . import partition_states
from .compare import NOTHING, RECONFIGURE, RESTART_ALL, RESTART_CONTROLLER
from .review import Change

START = "start slurmctld"
_NOTHING_MORE: Dict[str, List[str]] = {"qos": [], "users": []}


def stage(change: Change, adopt: bool, check_mode: bool, warn: Callable[[str], None]) -> Dict[str, Any]:
    """Check the change and say what it takes. Without services to manage, that is also the time to write it."""
    in_play = not change.plan["left_out"]["primary"]
    for warning in change.plan["warnings"]:
        warn(warning)
    if change.pending and not in_play:
        raise RefusedError(
            "Nothing was changed. The configuration differs from the controller's, which --limit leaves out. "
            "Add slurm_controller to the limit."
        )
    checked_by = change.review(adopt, check_mode, warn) if change.pending else ""
    kind, reasons = change.action.kind, change.action.reasons
    if change.manage_services and in_play and kind != RESTART_ALL and not _slurmctld(change).is_active():
        kind, reasons = START, ["it is not running"]
    if change.journal:
        reasons = [*reasons, "an earlier run was left unfinished"]
    remembered = in_play and _remember_hardware(change, dry=check_mode or change.pending)
    if change.pending and not check_mode:
        if change.manage_services:
            _note(change)
        else:
            write_set(change.folder, change.wanted)
            _remember_hardware(change)
    why = "; ".join(reasons) or "no setting, node or partition changes"
    first = "Action: start all daemons. Why: this is the first configuration."
    summary = [f"Action: {kind}. Why: {why}." if change.previous["slurm.conf"] is not None else first, checked_by]
    if kind == NOTHING and change.previous["slurm.conf"] != change.wanted["slurm.conf"]:
        summary.append("Only the text changes. Slurm may log that slurm.conf differs until its next reconfigure.")
    if kind != NOTHING and not change.manage_services:
        summary.append("Services are not managed, so the action is left to you.")
    return {
        "changed": change.pending or remembered or kind != NOTHING,
        "diff": diff(change.folder, change.current, change.wanted),
        "pending": change.pending,
        "action": kind,
        "summary": " ".join(filter(None, summary)),
        "staged_conf": staged_path(change.folder),
    }


def stop(change: Change) -> Dict[str, Any]:
    """Stop slurmctld, so that every slurmd can restart first. `error` says if the change is refused after all."""
    service = _slurmctld(change)
    if not service.is_active():
        return {"changed": False, "error": ""}
    _note(change)
    try:
        change.guard(_NOTHING_MORE)
    except RefusedError as error:
        return _undo(change, error, {}, loaded=False)
    service.do("stop")
    return {"changed": True, "error": ""}


def activate(change: Change, kind: str) -> Dict[str, Any]:
    """Write the files and bring slurmctld onto them. If that fails, `error` says why and `files` are the old ones."""
    states = _note(change) if change.pending else {}
    try:
        # Jobs have started since the change was staged.
        change.guard(_NOTHING_MORE)
    except RefusedError as error:
        return _undo(change, error, states, loaded=False)
    try:
        _load(change, change.wanted, kind, {**states, **partition_states.newly_declared(change.olds[0], change.new)})
    except ClusterError as error:
        return _undo(change, error, states, loaded=True)
    _remember_hardware(change)
    close_journal(change.folder)
    return {"changed": True, "error": ""}


def confirm(
    change: Change, absent: Sequence[str], reconfigured: bool, check_mode: bool, warn: Callable[[str], None]
) -> Dict[str, Any]:
    """Fail unless the controller answers and the nodes of this run have registered."""
    name_hosts_left_behind(change, absent, reconfigured, warn)
    if not (check_mode and reconfigured):
        gone = set(absent)
        nodes = [node for host, node in change.plan["expected"].items() if host not in gone]
        _await_registration(_on_live_files(change), [] if check_mode else nodes)
    return {"changed": False}


def name_hosts_left_behind(
    change: Change, absent: Sequence[str], reconfigured: bool, warn: Callable[[str], None]
) -> None:
    behind = [*absent, *(expand(change.plan["left_out"]["hosts"]) if reconfigured else ())]
    if behind:
        left = "Left" if reconfigured else "Possibly left"
        warn(f"{left} with an older configuration, until a run reaches them: {fold(behind)}.")


def _await_registration(runner: Runner, expected: Sequence[str]) -> None:
    deadline = time.monotonic() + runner.timeout
    while True:
        try:
            nodes = {node.name: node for node in read_nodes(runner)}
        except CommandError as error:
            raise CommandError(f"The Slurm controller does not answer. {error}") from error
        missing = [name for name in expected if name not in nodes or not _is_registered(nodes[name])]
        rejected = [nodes[name] for name in missing if name in nodes and "INVALID_REG" in nodes[name].flags]
        if not missing:
            return
        if len(rejected) == len(missing) or time.monotonic() > deadline:
            break
        time.sleep(0.5)
    cause = f"{rejected[0].name} is rejected: {rejected[0].reason}. " if rejected else ""
    raise CommandError(
        f"{fold(missing)} have not registered with the controller. {cause}Read slurmd's log there, and check the "
        "munge key, the clock and that Slurm's ports are open both ways."
    )


def _slurmctld(change: Change) -> Service:
    return Service(change.runner, "slurmctld", change.new.conf.settings.get("slurmctldlogfile"))


def _on_live_files(change: Change) -> Runner:
    return change.runner.with_env(SLURM_CONF=os.path.join(change.folder, "slurm.conf"))


def _answers(runner: Runner) -> bool:
    """The first line is the primary. A backup that answers in its place is no sign of health."""
    return runner.attempt(["scontrol", "ping"]).stdout.partition("\n")[0].endswith(" is UP")


def _reconfigure(runner: Runner, service: Service) -> None:
    result = runner.attempt(["scontrol", "reconfigure"])
    if result.rc:
        raise service.failure("did not take the new configuration", result.stderr)
    service.wait_until_healthy(lambda: _answers(runner))


def _note(change: Change) -> Dict[str, str]:
    """Bring the journal up to date. Returns the partition states that were set by hand."""
    states = change.journal.partition_states if change.journal else {}
    with change.reaching_controller() as runner:
        if runner:
            states = partition_states.set_by_hand(read_partitions(runner), change.olds[0])
    open_journal(change.folder, Journal(dict(change.previous), change.plan["files"], states))
    return states


def _load(change: Change, files: FileSet, kind: str, states: Mapping[str, str]) -> None:
    """A closed partition must not open for a moment, so slurmctld first reads a file that has its state."""
    service, runner = _slurmctld(change), _on_live_files(change)
    text = files["slurm.conf"] or ""
    keeps = partition_states.kept_on_reconfigure(text)
    bridge = text if kind == NOTHING or (kind == RECONFIGURE and keeps) else partition_states.written_in(text, states)
    write_set(change.folder, {**files, "slurm.conf": bridge})
    if kind == RECONFIGURE:
        _reconfigure(runner, service)
    elif kind != NOTHING:
        service.do("restart" if service.is_active() else "start")
        service.wait_until_healthy(lambda: _answers(runner))
    write_set(change.folder, files)
    # A configless slurmd hears of new files only through a reconfigure.
    serves = change.plan["configless"] and change.pending and kind in (START, RESTART_CONTROLLER)
    if serves or (bridge != text and keeps):
        _reconfigure(runner, service)
    partition_states.restore(runner, states)


def _undo(change: Change, error: ClusterError, states: Mapping[str, str], loaded: bool) -> Dict[str, Any]:
    if not change.previous["slurm.conf"] or change.previous == change.wanted:
        return {"changed": True, "error": f"{error} There is no earlier configuration to go back to.", "files": {}}
    write_set(change.folder, change.previous)
    alive = _slurmctld(change).is_active() and _answers(_on_live_files(change))
    try:
        _load(change, change.previous, (RECONFIGURE if loaded else NOTHING) if alive else RESTART_CONTROLLER, states)
        close_journal(change.folder)
        outcome = "The previous files are back, and the controller runs on them."
    except ClusterError as second:
        outcome = f"The previous files are back, but THE CONTROLLER IS NOT HEALTHY: {second}"
    files = {name: text for name, text in change.previous.items() if text is not None}
    return {"changed": True, "error": f"{error} {outcome}", "files": files}


def _remember_hardware(change: Change, dry: bool = False) -> bool:
    path = os.path.join(change.folder, FILE_NAME)
    if read_text(path, MAX_MIB) == change.plan["known_hardware"]:
        return False
    if not dry:
        make_folder(change.folder)
        write_atomically(path, change.plan["known_hardware"])
    return True


def _is_registered(node: Node) -> bool:
    silent = node.state == "unknown" or not node.flags.isdisjoint(("NOT_RESPONDING", "INVALID_REG"))
    return node.slurmd_start_time is not None and not silent
