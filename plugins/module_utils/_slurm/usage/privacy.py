"""Notes on the jobs that PrivateData hides."""

from typing import Iterator, List

from ..viewer import WAY_OUT, Viewer
from .records import JobRun, Record


def noting_hidden_jobs(viewer: Viewer, records: Iterator[Record], notes: List[str]) -> Iterator[Record]:
    """Pass the records through. Once they are consumed, `notes` says whether some may be missing."""
    if not viewer.may_miss_jobs():
        return records
    cause = f"PrivateData in slurmdbd.conf hides them from {viewer.name}. {WAY_OUT}"
    if not viewer.is_privacy_unreported:
        notes.append(f"Other users' jobs are missing: {cause}")
        return records
    note = f"Other users' jobs may be missing: this Slurm does not tell whether {cause}"
    notes.append(note)
    # A coordinator always sees some jobs of other users, so seeing one proves nothing.
    return records if viewer.is_coordinator() else _drop_note_if_others_visible(records, viewer.name, notes, note)


def _drop_note_if_others_visible(records: Iterator[Record], user: str, notes: List[str], note: str) -> Iterator[Record]:
    for record in records:
        yield record
        if isinstance(record, JobRun) and record.user not in ("", user):
            notes.remove(note)
            break
    yield from records
