"""The controller's part of a rolling update. The role calls one step at a time, and the file holds all state."""

import contextlib
import os
import time
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from ..._errors import InputError, RefusedError
from ..._hardware import node_record
from ..._hostlist import fold
from ..client import SlurmClient
from ..drain.changes import grouped, short_hostlist
from ..drain.reasons import Reason, has_foreign_reason, our_reasons, signed
from ..drain.snapshot import Snapshot, read_snapshot, read_until
from ..drain.update import set_reasons
from ..nodes import Node
from . import health
from .progress import DONE, DRAINING, FAILED, POSTPONED, STARTED, UPDATED, Entry, Progress, ProgressFile, UpdateRun
from .schedule import Batch, left_alone, loop_lengths, next_batch, parse_max_nodes

Result = Dict[str, object]

# The longest wait in one module call. The action plugin then calls the module again.
_CALL_SECONDS = 300
_PING_SECONDS = 15
_MAX_CAUSE = 200
_MAX_LINES = 50


class Limits(NamedTuple):
    max_nodes: str  # a number or a percentage
    max_failures: int
    wait_timeout: int


def begin(slurm: SlurmClient, file: ProgressFile, nodes: Sequence[str], limits: Limits, check_mode: bool) -> Result:
    """Register a new run of the update. An earlier run that is still active fails at its next step."""
    for key, value in (("max_failures", limits.max_failures), ("wait_timeout", limits.wait_timeout)):
        if value < 0:
            raise InputError(f"maintenance_{key} is {value}. Give 0 or more.")
    repeated = [name for name, following in zip(sorted(nodes), sorted(nodes)[1:]) if name == following]
    if repeated:
        raise InputError(
            f"Several hosts have the node name {short_hostlist(repeated)}. Give each its own slurm_node_name."
        )
    max_nodes = parse_max_nodes(limits.max_nodes, len(nodes))
    run = UpdateRun(os.urandom(6).hex(), list(nodes), max_nodes, limits.max_failures, limits.wait_timeout)
    now = read_snapshot(slurm)
    if now.nodes.keys().isdisjoint(nodes):
        raise InputError(
            f"Slurm has no node {short_hostlist(nodes)}. Set each host's slurm_node_name to its name in Slurm."
        )
    with contextlib.ExitStack() as stack:
        if not check_mode:
            stack.enter_context(file.locked())
        earlier = file.load()
        progress = Progress(file.name, run, earlier.entries if earlier else {})
        for name, entry in progress.entries.items():
            if entry.stage == DRAINING:
                progress.start_draining(name, int(time.time()))
        if not check_mode:
            file.save(progress)
    to_do = next_batch(progress, now, int(time.time())).to_do
    idle = [name for name in to_do if not now.is_busy(name)]
    busy = [name for name in to_do if now.is_busy(name)]
    lines = [
        f"{label}: {short_hostlist(names)}" for label, names in (("Idle, so first", idle), ("Busy", busy)) if names
    ]
    lines += [f"At most {max_nodes} out of service at once", *_outcome(progress, now)[0]]
    return {
        "changed": check_mode and bool(to_do),
        "run": run.id,
        "to_do": to_do,
        "loop_lengths": loop_lengths(len(to_do)),
        "lines": lines,
    }


class Steps:
    def __init__(self, slurm: SlurmClient, file: ProgressFile, run_id: str) -> None:
        self._slurm = slurm
        self._file = file
        self._run_id = run_id

    def start_batch(self, config_dir: str) -> Result:
        """Drain up to max_nodes, and return the drained nodes that have no jobs. `waiting` asks for another call."""
        known = health.last_known(config_dir)
        with self._editing() as progress:
            now = self._tidy_up(progress)
            batch = next_batch(progress, now, int(time.time()))
            changed = bool(batch.drain or batch.resume)
            if changed:
                self._drain_and_resume(progress, batch, now)
                # A job may have started just before the drain.
                batch = next_batch(progress, self._read(), int(time.time()))
            ready = {name: self._start(progress, name, name in known) for name in batch.ready}
        remaining = 0 if batch.stop else len(batch.to_do)
        waiting = bool(remaining and not ready)
        if waiting:
            # Nothing is changed after the wait, because this process outlives a playbook that is killed.
            read_until(self._slurm, lambda later: _can_proceed(progress, later), _CALL_SECONDS)
        return {"changed": changed, "ready": ready, "remaining": remaining, "waiting": waiting}

    def updated(self, name: str, clock: int, boot_id: str, hardware: Optional[Dict[str, object]]) -> Result:
        """Record that the site's tasks are done, and confirm that the node may be rebooted."""
        now = self._read()
        with self._editing() as progress:
            node = now.nodes.get(name)
            if node is None or "DRAIN" not in node.flags or now.is_busy(name):
                raise RefusedError("somebody returned it to service during the update")
            entry = progress.entry(name)
            reboot_due = entry.stage != UPDATED or entry.boot_id == boot_id
            if reboot_due:
                entry = entry._replace(time=clock, boot_id=boot_id, hardware=entry.hardware or hardware)
                progress.advance(name, UPDATED, entry)
        return {"changed": False, "reboot_due": reboot_due}

    def check(self, name: str, hardware: Mapping[str, object], config_dir: Optional[str], seconds: int) -> Result:
        """Raise an error if the node is unhealthy. Without `config_dir`, compare with its earlier hardware."""
        entry = self._current().entry(name)
        known = health.last_known(config_dir).get(name) if config_dir else None
        if known is None and entry.hardware:
            known = node_record(name, entry.hardware, self._file.path)
        problem = health.hardware_problem(known, hardware)
        if not problem:
            now = read_until(self._slurm, lambda at: health.has_registered(at.nodes.get(name), entry.time), seconds)
            problem = health.registration_problem(now.nodes.get(name), entry.time, seconds)
        if problem:
            raise RefusedError(problem)
        return {"changed": False}

    def done(self, name: str) -> Result:
        with self._editing() as progress:
            node = self._read().nodes.get(name)
            progress.advance(name, DONE, Entry())
            self._file.save(progress)
            if node and _reasons_of_other_owners(node, progress) != our_reasons(node):
                set_reasons(self._slurm, {node: _reasons_of_other_owners(node, progress)})
        return {"changed": True}

    def failed(self, name: str, cause: str) -> Result:
        with self._editing() as progress:
            self._fail(progress, self._read(), name, cause)
        return {"changed": True}

    def end(self) -> Result:
        with self._editing() as progress:
            now = self._tidy_up(progress)
            batch = next_batch(progress, now, int(time.time()))
            self._drain_and_resume(progress, batch._replace(drain=[]), now)
        lines, summary = _outcome(progress, now)
        summary["not_reached"] = fold(batch.to_do)
        why = f", because {batch.stop}" if batch.stop else ""
        if batch.to_do:
            lines.append(f"Not reached{why}: {short_hostlist(batch.to_do)}")
        failures = {name: f"stays drained: {progress.entry(name).cause}" for name in progress.in_this_run(FAILED)}
        late = "is not updated, because its jobs outlasted maintenance_wait_timeout"
        failures.update(dict.fromkeys(progress.in_this_run(POSTPONED), late))
        failures = failures or dict.fromkeys(batch.to_do[:1], f"is not updated{why}")
        return {"changed": bool(batch.resume), "failures": failures, "lines": lines, "summary": summary}

    def _drain_and_resume(self, progress: Progress, batch: Batch, now: Snapshot) -> None:
        for name in batch.postpone:
            progress.advance(name, POSTPONED)
        for name in batch.drain:
            progress.start_draining(name, int(time.time()))
        # Save first, and resume before draining, so that max_nodes is never exceeded, even after a crash.
        self._file.save(progress)
        self._slurm.resume([now.nodes[name] for name in batch.resume])
        self._slurm.drain(batch.drain, str(signed("rolling update", progress.owner)))
        # Slurm shows a resumed node as not responding until its next ping, and the update would then skip the node.
        answering = set(batch.resume) - _not_responding(now)
        if answering:
            read_until(self._slurm, lambda later: answering.isdisjoint(_not_responding(later)), _PING_SECONDS)

    def _start(self, progress: Progress, name: str, hardware_known: bool) -> Dict[str, bool]:
        updated = progress.entry(name).stage == UPDATED
        progress.advance(name, UPDATED if updated else STARTED)
        return {"updated": updated, "hardware_known": hardware_known}

    def _tidy_up(self, progress: Progress) -> Snapshot:
        now = self._read()
        # Ansible runs no `rescue` for a host that it cannot reach, so such a node never reports back.
        for name in progress.in_this_run(STARTED, UPDATED):
            self._fail(progress, now, name, "Ansible lost the host during the update")
        # If slurm_node also drained a healthy node, keep only that drain, so that lifting it resumes the node.
        healthy_stages = (DRAINING, POSTPONED, DONE)
        healthy = (node for name, node in now.nodes.items() if progress.entry(name).stage in healthy_stages)
        others = {node: _reasons_of_other_owners(node, progress) for node in healthy}
        shared = {node: reasons for node, reasons in others.items() if reasons and reasons != our_reasons(node)}
        set_reasons(self._slurm, shared)
        return self._read() if shared else now

    def _fail(self, progress: Progress, now: Snapshot, name: str, cause: str) -> None:
        cause = " ".join(cause.split())[:_MAX_CAUSE]
        progress.advance(name, FAILED, progress.entry(name)._replace(cause=cause))
        self._file.save(progress)
        node = now.nodes.get(name)
        if node and not has_foreign_reason(node):
            reasons = [*_reasons_of_other_owners(node, progress), signed(cause or "failed", progress.owner)]
            set_reasons(self._slurm, {node: reasons})

    def _read(self) -> Snapshot:
        """Read with retries, because slurmctld may be restarted during a long update."""
        return read_until(self._slurm, lambda _: True, _CALL_SECONDS)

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


def _reasons_of_other_owners(node: Node, progress: Progress) -> List[Reason]:
    return [reason for reason in our_reasons(node) if reason.owner != progress.owner]


def _can_proceed(progress: Progress, now: Snapshot) -> bool:
    batch = next_batch(progress, now, int(time.time()))
    return bool(batch.ready or batch.drain or batch.resume or batch.stop or not batch.to_do)


def _not_responding(now: Snapshot) -> Set[str]:
    return {name for name, node in now.nodes.items() if "NOT_RESPONDING" in node.flags}


def _outcome(progress: Progress, now: Snapshot) -> Tuple[List[str], Dict[str, str]]:
    """Return the outcome as lines of text and as hostlists."""
    done = [name for name in progress.run.nodes if progress.entry(name).stage == DONE]
    failed = {name: progress.entry(name).cause for name in progress.in_this_run(FAILED)}
    postponed = progress.in_this_run(POSTPONED)
    others = left_alone(progress, now)
    lines = [f"Done: {short_hostlist(done)}"] if done else []
    lines += [f"Failed, and still drained: {line}" for line in grouped(failed.items())[:_MAX_LINES]]
    if postponed:
        lines.append(f"Postponed, because jobs outlasted maintenance_wait_timeout: {short_hostlist(postponed)}")
    lines += [f"Left alone: {line}" for line in grouped(others.items())[:_MAX_LINES]]
    summary = {"done": fold(done), "failed": fold(failed), "postponed": fold(postponed), "left_alone": fold(others)}
    return lines, summary
