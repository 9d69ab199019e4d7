"""Records which reservations the collection manages. Slurm shows no ID or creator, and 22.05 has no comment field."""

import os
from typing import ContextManager, Dict, List, Mapping, NamedTuple

from ..._files import remove_file, write_atomically
from ..._mutex import mutex
from ..._stored_format import Document, StoredFormat
from ..host.files import make_folder, read_text
from .booking import Booking

FILE_NAME = ".hpcops-reservations.json"


class Moment(NamedTuple):
    written: str  # with its time zone
    instant: int  # the timestamp when `written` was first read, which matters for `now`


class Entry(NamedTuple):
    is_listed: bool  # created from slurm_reservations, and deleted when it leaves that list
    start: Moment
    end: Moment
    made: List[Booking]  # the last state that was written; during a change, both the old and the new state


Record = Dict[str, Entry]


def _parse(data: Document) -> Record:
    return {
        name: Entry(
            bool(entry["is_listed"]),
            Moment(str(entry["start"]["written"]), int(entry["start"]["instant"])),
            Moment(str(entry["end"]["written"]), int(entry["end"]["instant"])),
            [Booking(**booking) for booking in entry["made"]],
        )
        for name, entry in data["reservations"].items()
    }


_FORMAT = StoredFormat(1, _parse, "Restore it, or remove it: every reservation then counts as made by hand.")


def read_record(folder: str) -> Record:
    return _FORMAT.read(os.path.join(folder, FILE_NAME)) or {}


def write_record(folder: str, record: Mapping[str, Entry]) -> None:
    path = os.path.join(folder, FILE_NAME)
    entries = {
        name: {
            "is_listed": entry.is_listed,
            "start": entry.start._asdict(),
            "end": entry.end._asdict(),
            "made": [booking._asdict() for booking in entry.made],
        }
        for name, entry in sorted(record.items())
    }
    text = _FORMAT.dumps({"reservations": entries})
    if not record:
        remove_file(path)
    elif text != read_text(path):
        # PrivateData may hide reservations from users.
        write_atomically(path, text, 0o600)


def one_at_a_time(folder: str) -> ContextManager[None]:
    """Tasks of many hosts may be delegated to the controller at once."""
    make_folder(folder)
    return mutex(os.path.join(folder, ".hpcops-lock-reservations.mutex"))
