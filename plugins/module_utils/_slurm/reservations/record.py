"""Which reservations are ours. Slurm shows no id or maker, and 22.05 has no comment, so a file of ours says."""

import contextlib
import fcntl
import json
import os
from typing import Dict, Iterator, List, Mapping, NamedTuple

from ..._errors import InputError
from ..._files import write_atomically
from ..host.files import make_folder, read_text
from .booking import Booking

FILE_NAME = ".hpcops-reservations.json"
FORMAT_VERSION = 1


class Moment(NamedTuple):
    written: str  # with its time zone
    instant: int  # what that meant when it was first read, which matters for `now`


class Entry(NamedTuple):
    is_listed: bool  # made from slurm_reservations, and so to go when it leaves that list
    start: Moment
    end: Moment
    made: List[Booking]  # as we left it. While it is being changed, as it was and as it is to be.


Record = Dict[str, Entry]


def read_record(folder: str) -> Record:
    path = os.path.join(folder, FILE_NAME)
    text = read_text(path)
    if text is None:
        return {}
    try:
        data = json.loads(text.encode("utf-8", "surrogateescape"))
        if data["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} was written by a later hpcops.cluster. Upgrade the collection.")
        return {
            name: Entry(
                bool(entry["is_listed"]),
                Moment(str(entry["start"]["written"]), int(entry["start"]["instant"])),
                Moment(str(entry["end"]["written"]), int(entry["end"]["instant"])),
                [Booking(**booking) for booking in entry["made"]],
            )
            for name, entry in data["reservations"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged. Restore it, or remove it: every reservation then counts as made by hand."
        ) from error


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
    text = json.dumps({"format_version": FORMAT_VERSION, "reservations": entries}, indent=1) + "\n"
    if not record:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    elif text != read_text(path):
        # PrivateData may hide reservations from users.
        write_atomically(path, text, 0o600)


@contextlib.contextmanager
def one_at_a_time(folder: str) -> Iterator[None]:
    """Tasks of many hosts may be delegated to the controller at once."""
    make_folder(folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
