"""The controller's part of a rolling update. The role calls one step at a time, and the file holds all state."""

import contextlib
import os
import time
from typing import Any, Dict, Iterator, Mapping, Optional, Sequence, Set

from ..._errors import InputError, RefusedError
from ..._hardware import node_record
from ..._hostlist import fold
from ..drain.control import NodeControl
from ..drain.holds import Snapshot, is_held_by, is_held_by_another, signed
from ..drain.plan import brief, grouped
from . import health
from .progress import DONE, DRAINING, FAILED, POSTPONED, STARTED, UPDATED, Progress, ProgressFile, Run
from .schedule import Turn, left_alone, next_turn, parse_cap

Result = Dict[str, Any]

# A wait of days is made of short calls, so that no SSH session has to last.
_CALL_SECONDS = 300
_PING_SECONDS = 15
_MAX_CAUSE = 200
_MAX_LINES = 50


def begin(
    control: NodeControl, file: ProgressFile, nodes: Sequence[str], limits: Mapping[str, Any], check_mode: bool
) -> Result:
    """Make this the update's current run. An earlier one that is still alive is refused its next step."""
    for key in ("max_failures", "wait_timeout"):
        if limits[key] < 0:
            raise InputError(f"maintenance_{key} is {limits[key]}. Give 0 or more.")
    repeated = [name for name, following in zip(sorted(nodes), sorted(nodes)[1:]) if name == following]
    if repeated:
        raise InputError(f"Several hosts have the node name {brief(repeated)}. Give each its own slurm_node_name.")
    cap = parse_cap(limits["max_nodes"], len(nodes))
    run = Run(os.urandom(6).hex(), list(nodes), cap, limits["max_failures"], limits["wait_timeout"])
    now = control.read()
    if now.nodes.keys().isdisjoint(nodes):
        raise InputError(f"Slurm has no node {brief(nodes)}. Set each host's slurm_node_name to its name in Slurm.")
    with contextlib.ExitStack() as stack:
        if not check_mode:
            stack.enter_context(file.locked())
        earlier = file.load()
        progress = Progress(file.name, run, earlier.entries if earlier else {})
        for name, entry in progress.entries.items():
            if entry.stage == DRAINING:
                progress.advance(name, DRAINING, time=int(time.time()))
        if not check_mode:
            file.save(progress)
    to_do = next_turn(progress, now, int(time.time())).to_do
    idle = [name for name in to_do if not now.is_busy(name)]
    busy = [name for name in to_do if now.is_busy(name)]
    lines = [f"{label}: {brief(names)}" for label, names in (("Idle, so first", idle), ("Busy", busy)) if names]
    lines += [f"At most {cap} out of service at once", *_outcome(progress, now)["lines"]]
    return {"changed": check_mode and bool(to_do), "run": run.id, "remaining": len(to_do), "lines": lines}


class Steps:
    def __init__(self, control: NodeControl, file: ProgressFile, run_id: str) -> None:
        self._control = control
        self._file = file
        self._run_id = run_id

    def next_batch(self, config_dir: str) -> Result:
        """Drain up to the cap, and hand out the drained nodes that have no jobs. `waiting` asks for another call."""
        known = health.last_known(config_dir)
        with self._editing() as progress:
            now = self._read()
            self._fail_dropouts(progress, now)
            turn = next_turn(progress, now, int(time.time()))
            changed = bool(turn.drain or turn.release)
            if changed:
                self._drain_and_release(progress, turn, now)
                # A job may have started just before the drain.
                turn = next_turn(progress, self._read(), int(time.time()))
            ready = {name: self._hand_out(progress, name, name in known) for name in turn.ready}
        remaining = 0 if turn.stop else len(turn.to_do)
        waiting = bool(remaining and not ready)
        if waiting:
            # Nothing is changed after the wait, because this process outlives a playbook that is killed.
            self._control.read_until(lambda later: _can_move(progress, later), _CALL_SECONDS)
        return {"changed": changed, "ready": ready, "remaining": remaining, "waiting": waiting}

    def updated(self, name: str, clock: int, boot_id: str, hardware: Optional[Dict[str, Any]]) -> Result:
        """Note that the site's tasks are done, and confirm that the node may be rebooted."""
        now = self._read()
        with self._editing() as progress:
            node = now.nodes.get(name)
            if node is None or "DRAIN" not in node.flags or now.is_busy(name):
                raise RefusedError("somebody returned it to service during the update")
            entry = progress.entry(name)
            reboot_due = entry.stage != UPDATED or entry.boot_id == boot_id
            if reboot_due:
                progress.advance(name, UPDATED, time=clock, boot_id=boot_id, hardware=entry.hardware or hardware)
        return {"changed": False, "reboot_due": reboot_due}

    def check(self, name: str, hardware: Mapping[str, Any], config_dir: Optional[str], seconds: int) -> Result:
        """Raise the fault, if the node has one. Without `config_dir`, compare with its hardware before the update."""
        entry = self._current().entry(name)
        known = health.last_known(config_dir).get(name) if config_dir else None
        if known is None and entry.hardware:
            known = node_record(name, entry.hardware, self._file.path)
        fault = health.hardware_fault(known, hardware)
        if not fault:
            now = self._control.read_until(lambda at: health.has_registered(at.nodes.get(name), entry.time), seconds)
            fault = health.registration_fault(now.nodes.get(name), entry.time, seconds)
        if fault:
            raise RefusedError(fault)
        return {"changed": False}

    def done(self, name: str) -> Result:
        with self._editing() as progress:
            node = self._read().nodes.get(name)
            progress.advance(name, DONE, time=0, boot_id="", cause="", hardware=None)
            self._file.save(progress)
            if node and is_held_by(node, progress.owner):
                self._control.resume([node])
        return {"changed": True}

    def failed(self, name: str, cause: str) -> Result:
        with self._editing() as progress:
            self._fail(progress, self._read(), name, cause)
        return {"changed": True}

    def end(self) -> Result:
        with self._editing() as progress:
            now = self._read()
            self._fail_dropouts(progress, now)
            turn = next_turn(progress, now, int(time.time()))
            self._drain_and_release(progress, turn._replace(drain=[]), now)
        outcome = _outcome(progress, now)
        outcome["summary"]["not_reached"] = fold(turn.to_do)
        why = f", because {turn.stop}" if turn.stop else ""
        if turn.to_do:
            outcome["lines"].append(f"Not reached{why}: {brief(turn.to_do)}")
        faults = {name: f"stays drained: {progress.entry(name).cause}" for name in progress.in_this_run(FAILED)}
        late = "is not updated, because its jobs outlasted maintenance_wait_timeout"
        faults.update(dict.fromkeys(progress.in_this_run(POSTPONED), late))
        faults = faults or dict.fromkeys(turn.to_do[:1], f"is not updated{why}")
        return {"changed": bool(turn.release), "faults": faults, **outcome}

    def _drain_and_release(self, progress: Progress, turn: Turn, now: Snapshot) -> None:
        for name in turn.postpone:
            progress.advance(name, POSTPONED)
        for name in turn.drain:
            progress.advance(name, DRAINING, time=int(time.time()))
        # The file first, and returns before drains: then neither a crash nor the moment between passes the cap.
        self._file.save(progress)
        self._control.resume([now.nodes[name] for name in turn.release])
        self._control.drain(turn.drain, signed("rolling update", progress.owner))
        # Slurm shows a resumed node as not responding until its next ping, and we would then leave it alone as such.
        answering = set(turn.release) - _silent(now)
        if answering:
            self._control.read_until(lambda later: answering.isdisjoint(_silent(later)), _PING_SECONDS)

    def _hand_out(self, progress: Progress, name: str, hardware_known: bool) -> Dict[str, bool]:
        updated = progress.entry(name).stage == UPDATED
        progress.advance(name, UPDATED if updated else STARTED)
        return {"updated": updated, "hardware_known": hardware_known}

    def _fail_dropouts(self, progress: Progress, now: Snapshot) -> None:
        """Ansible runs no `rescue` for a host that it cannot reach, so such a node never reports back."""
        for name in progress.in_this_run(STARTED, UPDATED):
            self._fail(progress, now, name, "Ansible lost the host during the update")

    def _fail(self, progress: Progress, now: Snapshot, name: str, cause: str) -> None:
        cause = " ".join(cause.split())[:_MAX_CAUSE]
        progress.advance(name, FAILED, cause=cause)
        self._file.save(progress)
        if name in now.nodes and not is_held_by_another(now.nodes[name], progress.owner):
            self._control.drain([name], signed(cause or "failed", progress.owner))

    def _read(self) -> Snapshot:
        """Patiently, since slurmctld may be restarted in the course of a long update."""
        return self._control.read_until(lambda _: True, _CALL_SECONDS)

    def _current(self) -> Progress:
        progress = self._file.load()
        if progress is None or progress.run.id != self._run_id:
            raise RefusedError(
                f"A later run has taken over the update {self._file.name}, or {self._file.path} was removed. "
                "This run stops here."
            )
        return progress

    @contextlib.contextmanager
    def _editing(self) -> Iterator[Progress]:
        with self._file.locked():
            progress = self._current()
            yield progress
            self._file.save(progress)


def _can_move(progress: Progress, now: Snapshot) -> bool:
    turn = next_turn(progress, now, int(time.time()))
    return bool(turn.ready or turn.drain or turn.release or turn.stop or not turn.to_do)


def _silent(now: Snapshot) -> Set[str]:
    return {name for name, node in now.nodes.items() if "NOT_RESPONDING" in node.flags}


def _outcome(progress: Progress, now: Snapshot) -> Result:
    done = [name for name in progress.run.nodes if progress.entry(name).stage == DONE]
    failed = {name: progress.entry(name).cause for name in progress.in_this_run(FAILED)}
    postponed = progress.in_this_run(POSTPONED)
    others = left_alone(progress, now)
    lines = [f"Done: {brief(done)}"] if done else []
    lines += [f"Failed, and still drained: {line}" for line in grouped(failed.items())[:_MAX_LINES]]
    if postponed:
        lines.append(f"Postponed, because jobs outlasted maintenance_wait_timeout: {brief(postponed)}")
    lines += [f"Left alone: {line}" for line in grouped(others.items())[:_MAX_LINES]]
    summary = {"done": fold(done), "failed": fold(failed), "postponed": fold(postponed), "left_alone": fold(others)}
    return {"lines": lines, "summary": summary}
