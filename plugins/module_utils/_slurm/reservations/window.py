"""Compute a reservation's start and end from the request, the record and the reservation that Slurm has now."""

from typing import Optional, Tuple

from ..._errors import InputError
from .booking import Booking
from .record import Entry, Moment
from .request import ReservationRequest
from .times import end_of, instant, is_occurrence, length, next_window, shown

# Slurm accepts a start that is up to ten minutes in the past.
_GRACE = 300


def read_moments(request: ReservationRequest, known: Optional[Entry], now: int) -> Tuple[Moment, Moment]:
    """Resolve the start and the end. A relative time such as `now` keeps the value from its first evaluation."""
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


def with_times(booking: Booking, entry: Entry, current: Optional[Booking], is_moved: bool, now: int) -> Booking:
    """Return the booking with the times that Slurm should show. The `current` start is kept if it is still valid."""
    start, end, repeat = entry.start.instant, entry.end.instant, booking.repeat
    if repeat:
        if current and not is_moved and is_occurrence(current.start, start, repeat):
            return booking._replace(start=current.start, end=end_of(current.start, length(start, end, repeat), repeat))
        return with_valid_start(booking._replace(start=start, end=end), now)
    if current and max(start, current.start) <= now < current.end:
        return booking._replace(start=current.start, end=end)
    return booking._replace(start=max(start, now), end=end)


def with_valid_start(booking: Booking, now: int) -> Booking:
    """Return the booking with a start that Slurm accepts for a new reservation."""
    if not booking.repeat:
        return booking._replace(start=max(booking.start, now))
    start, end = next_window(booking.start, booking.end, booking.repeat, now - _GRACE)
    return booking._replace(start=start, end=end)
