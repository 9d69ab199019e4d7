"""When a requested reservation is, given what its words meant before and what Slurm has now."""

from typing import Optional, Tuple

from ..._errors import InputError
from .booking import Booking
from .record import Entry, Moment
from .request import Request
from .times import end_of, instant, is_occurrence, length, next_window, shown

# Slurm takes a start that is up to ten minutes past.
_GRACE = 300


def read_moments(request: Request, known: Optional[Entry], now: int) -> Tuple[Moment, Moment]:
    """Words such as `now` keep the meaning that they had when they were first read."""
    zone = request.timezone
    start = Moment(f"{request.start} {zone}".strip(), instant(request.start, "start", now, zone))
    start = known.start if known and known.start.written == start.written else start
    if request.duration:
        end = Moment(f"+{request.duration}", end_of(start.instant, request.duration, request.booking.repeat))
    else:
        end = Moment(f"{request.end} {zone}".strip(), instant(request.end, "end", now, zone, start.instant))
        end = known.end if known and (known.start, known.end.written) == (start, end.written) else end
    if end.instant <= start.instant:
        raise InputError(f"it ends at {shown(end.instant)}, which is not after its start, {shown(start.instant)}.")
    return start, end


def timed(booking: Booking, entry: Entry, current: Optional[Booking], is_moved: bool, now: int) -> Booking:
    """With the times that Slurm is to show. The `current` start stays wherever it serves."""
    start, end, repeat = entry.start.instant, entry.end.instant, booking.repeat
    if repeat:
        if current and not is_moved and is_occurrence(current.start, start, repeat):
            return booking._replace(start=current.start, end=end_of(current.start, length(start, end, repeat), repeat))
        return startable(booking._replace(start=start, end=end), now)
    if current and max(start, current.start) <= now < current.end:
        return booking._replace(start=current.start, end=end)
    return booking._replace(start=max(start, now), end=end)


def startable(booking: Booking, now: int) -> Booking:
    """With a start that Slurm takes for a new reservation."""
    if not booking.repeat:
        return booking._replace(start=max(booking.start, now))
    start, end = next_window(booking.start, booking.end, booking.repeat, now - _GRACE)
    return booking._replace(start=start, end=end)
