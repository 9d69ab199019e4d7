"""Works out which reservations block an account from which nodes."""

import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set

from .._errors import InputError
from .._hostlist import natural_key
from .replies import MoabNode, Reservation

_SECONDS_IN = (1, 60, 3600, 86400)


class PlannedJob(NamedTuple):
    account: Optional[str]
    now: float
    walltime: Optional[int]  # seconds


class Availability(NamedTuple):
    name: str
    state: str
    features: List[str]
    blocked_by: List[str]

    @property
    def idle(self) -> bool:
        return self.state == "Idle"


def parse_walltime(text: Optional[str]) -> Optional[int]:
    if text is None or not text.strip():
        return None
    if not re.fullmatch(r"[0-9]{1,10}(?::[0-9]{1,10}){0,3}", text.strip()):
        raise InputError(f'walltime is {text!r}. Give seconds, or Moab\'s [[[DD:]HH:]MM:]SS in quotes: "4:00:00".')
    return sum(int(part) * _SECONDS_IN[place] for place, part in enumerate(reversed(text.split(":"))))


def availability(
    nodes: Iterable[MoabNode], reservations: Sequence[Reservation], request: PlannedJob
) -> List[Availability]:
    """Return each node's state for this request, in natural order."""
    listed = {reservation.name for reservation in reservations}
    active = [reservation for reservation in reservations if _is_active(reservation, request)]
    in_force = {reservation.name for reservation in active}
    blocking = [reservation for reservation in active if _blocks_account(reservation, request.account)]
    harmless = listed.difference(reservation.name for reservation in blocking)
    # Either reply may be the newer one, so a reservation covers a node if either of the two names the other.
    claims: Dict[str, Set[str]] = {}
    for reservation in blocking:
        for name in reservation.nodes:
            claims.setdefault(name, set()).add(reservation.name)

    result = []
    for node in sorted(nodes, key=lambda node: natural_key(node.name)):
        named = {name for name in node.reservations if name not in harmless or (name in in_force and name in node.jobs)}
        blocked_by = sorted(named.union(claims.get(node.name, ())), key=natural_key)
        state = f"Reserved-{node.state}" if blocked_by else node.state
        result.append(Availability(node.name, state, list(node.features), blocked_by))
    return result


def _is_active(reservation: Reservation, request: PlannedJob) -> bool:
    if "ISACTIVE" in (reservation.flags or ()):
        return True
    if reservation.end and reservation.end <= request.now:
        return False
    if request.walltime is not None:
        # An unknown start time may be within the walltime.
        return reservation.start is None or reservation.start <= request.now + request.walltime
    return reservation.flags is None and reservation.start is not None and reservation.start <= request.now


def _blocks_account(reservation: Reservation, account: Optional[str]) -> bool:
    if reservation.belongs_to_job:
        return True
    if reservation.accounts is not None:
        return account not in reservation.accounts
    return "STANDINGRSV" not in (reservation.flags or ())
