"""Compares the observer's views from before and after a step, given what the administrator has asked for."""

import re
from dataclasses import dataclass, field

_STRANDED = re.compile(r"Invalid(Account|QOS)|BadConstraints|launch.failed|Partition(Time|Node)Limit|.*not permitted")


class ViolationError(Exception):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@dataclass
class Intentions:
    overridden: str = ""  # the refusals that the administrator has overridden
    drained: set = field(default_factory=set)  # the reasons for which nodes were to be drained
    resumed: set = field(default_factory=set)
    backup: object = None  # the view from when a backup was taken, if it was restored
    parts: str = ""  # which of its parts
    announced: str | None = ""  # what the restore said; None if it could not know what it discards

    def accepts(self, name):
        return _is_named(name, self.overridden)

    def discards(self, name, saved):
        """A restored state lacks what was made after the backup, and the restore must say so."""
        is_newer = "state" in self.parts and name not in saved(self.backup)
        return is_newer and (self.announced is None or _is_named(name, self.announced))


def losses(before, after, meant):
    """Yield the kind and the subject of each loss."""
    yield from _of_jobs(before, after, meant)
    yield from _of_nodes(before, after, meant)
    for name, state in before.partitions.items():
        is_known = meant.announced is not None or meant.backup.partitions.get(name) == state
        if state != "up" and after.partitions.get(name) == "up" and is_known:
            yield "a closed partition is open", name
    for name in before.reservations - after.reservations:
        if not (meant.accepts(name) or meant.discards(name, lambda view: view.reservations)):
            yield "a reservation is lost", name
    yield from _of_records(before, after, meant)
    if after.next_job_id < before.next_job_id:
        yield "job ids are used again", f"{after.next_job_id} after {before.next_job_id}"


def _of_jobs(before, after, meant):
    for name, job in before.jobs.items():
        now = after.jobs.get(name)
        if meant.accepts(name):
            continue
        if job.is_alive:
            if not (now and now.is_alive and now.state in ("RUNNING", "SUSPENDED")):
                yield "a running job is lost", f"{name}, which is now {now}"
        elif job.state == "PENDING" and not now and not meant.discards(name, lambda view: view.jobs):
            yield "a pending job is lost", name
        elif job.state == "PENDING" and now and _STRANDED.match(now.reason) and not _STRANDED.match(job.reason):
            yield "a pending job can never start", f"{name}: {now.reason}"
        elif job.state == "PENDING" and now and now.state != "PENDING" and before.partitions[job.partition] == "down":
            yield "a job has started in a closed partition", name
    for number, count in after.starts.items():
        if count > max(1, before.starts[number]) and not meant.accepts(number):
            yield "a job has run twice", number


def _of_records(before, after, meant):
    for job, times in before.records.items():
        is_newer = "database" in meant.parts and job not in meant.backup.records
        if after.records.get(job) != times and not is_newer:
            yield "an accounting record is lost", f"{job} had {times}, and has {after.records.get(job)}"
    # A running job whose record is missing or closed would never be charged.
    for name, job in after.jobs.items():
        was_recorded = job.number in before.open_records
        if job.is_alive and was_recorded and job.number not in after.open_records and not meant.accepts(name):
            yield "a running job has lost its record", name


def _of_nodes(before, after, meant):
    for name, reason in after.nodes.items():
        earlier = before.nodes.get(name, "")
        for cause in _causes(earlier) - _causes(reason) - meant.resumed:
            is_known = meant.announced is not None or cause in _causes(meant.backup.nodes.get(name, ""))
            if is_known and not meant.accepts(name):
                yield "a drain is lost", f"{name} ({earlier}), which now has {reason or 'no reason'}"
        saved = _causes(meant.backup.nodes.get(name, "")) if meant.backup else set()
        if _causes(reason) - _causes(earlier) - meant.drained - saved:
            yield "a node is left out of service", f"{name} ({reason})"


def _causes(reason):
    """The manual shows several reasons as `bad DIMM [slurm_node]; new fans [slurm_node]`."""
    return {cause.removesuffix(" [slurm_node]") for cause in reason.split("; ") if cause}


def _is_named(name, text):
    """A task or a component counts as named with its job. A list that is cut short names the rest."""
    base = re.sub(r"(?<=\d)[_+].*", "", name)
    return bool(re.search(rf"(?<![\w.]){re.escape(base)}(?![^\W_])| and [\d,]+ more", text))
