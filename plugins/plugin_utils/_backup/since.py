"""Describes what has happened since a backup, from the data that remains."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils._hostlist import fold
from ...module_utils._slurm.backup.history import LOCAL_ID, Since
from ...module_utils._slurm.backup.rehearsing import Outlook
from ...module_utils._slurm.change import losses
from ...module_utils._slurm.situation import JobState
from ...module_utils._wording import short_list
from .context import RestoreContext
from .refusals import harm_in_words

_SMALLEST_GAP = 10_000
_DAY = 86400
_MAX_NAMED = 20


def highest_known_id(context: RestoreContext) -> int:
    counters = [context.manifest.next_job_id, *(server.next_job_id for server in context.servers.values())]
    ids = [number - 1 for number in counters if number]
    ids += [server.since.highest_id for server in context.servers.values() if server.since]
    ids += [job & LOCAL_ID for node in context.nodes.values() for job in node.known]
    return max(ids, default=0)


def gap(context: RestoreContext) -> int:
    """Return how many job ids to skip for jobs that left no trace, such as jobs that were still pending."""
    days = math.ceil(max(context.now - context.manifest.time, 1) / _DAY)
    return _SMALLEST_GAP + 2 * context.manifest.busiest_day * days


def in_words(context: RestoreContext) -> Iterator[str]:
    manifest, primary = context.manifest, context.servers[context.controllers[0]]
    taken = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(manifest.time))
    hours = (context.now - manifest.time) / 3600
    yield f"{context.name} was taken at {taken}, {hours:,.1f} hours ago, of Slurm {manifest.release}."
    since = next((server.since for server in context.servers.values() if server.since), None)
    if since:
        yield history_in_words(since)
    elif primary.next_job_id and manifest.next_job_id and primary.next_job_id >= manifest.next_job_id:
        yield f"Job ids issued since, according to the saved state: {primary.next_job_id - manifest.next_job_id:,}."
    else:
        yield "No database or state is readable yet, so the jobs and spending since the backup are unknown."
    spent = {
        name: f"{manifest.spent.get(name, '0')} then, {now} now"
        for name, now in primary.spent.items()
        if now != manifest.spent.get(name)
    }
    if spent:
        yield f"Budget spending: {budgets_in_words(spent)}."
    if "state" in context.parts and context.unasked:
        yield f"Not asked for their jobs, since they are off or left out: {fold(context.unasked)}."


def outlook_in_words(context: RestoreContext, outlook: Outlook) -> Iterator[str]:
    restart = outlook.restart
    yield from harm_in_words(context, outlook)
    if outlook.discarded:
        yield f"Newer than the backup, and discarded: {losses.in_words(outlook.discarded)}."
    if restart.drains:
        yield f"The restore keeps {losses.in_words(losses.NONE_AT_RISK._replace(drains=dict(restart.drains)))}."
    if restart.closed:
        yield f"Partitions that stay closed: {short_list(sorted(restart.closed), _MAX_NAMED)}."
    if restart.manual_partitions:
        named = short_list([pairs[0][1] for pairs in restart.manual_partitions], _MAX_NAMED)
        yield f"Partitions that were made with scontrol, and are made again: {named}. Add them to the inventory."


def held_in_words(jobs: Sequence[JobState]) -> Iterator[str]:
    if jobs:
        yield (
            f"Held, since they may have run after the backup: {losses.named_jobs(jobs)}. `squeue -t PD -o '%i %u %r'` "
            "lists all with the reason JobHeldUser. Their owners can cancel them, or use `scontrol release`."
        )


def history_in_words(since: Since) -> str:
    hours = f" CPU-hours since: {', '.join(since.cpu_hours)}." if since.cpu_hours else ""
    return f"Jobs submitted since: {since.submitted:,}. Earlier jobs that have ended since: {since.ended:,}.{hours}"


def budgets_in_words(spent: Mapping[str, str]) -> str:
    named = [f"{name} {text}" for name, text in list(spent.items())[:_MAX_NAMED]]
    return "; ".join(named) + (f"; and {len(spent) - len(named):,} more" if len(spent) > len(named) else "")
