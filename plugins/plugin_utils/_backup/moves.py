"""Plans the transfer of each piece. Between two hosts, the pieces pass through the control node one at a time."""

import os
from collections.abc import Iterable
from typing import TypedDict

from ansible import constants

from ...module_utils._slurm.backup.pieces import PIECE_BYTES, Piece
from ...module_utils._slurm.backup.space import Need, disk_of
from .variables import Place

# This is slower than any dump, load or transfer that was measured.
_BYTES_PER_SECOND = 1 << 20


class Move(TypedDict):
    direction: str  # fetch or put
    host: str
    remote: str
    local: str


def local_folder() -> str:
    """Only this user can read the folder, and Ansible removes it when the run ends."""
    folder = os.path.join(constants.DEFAULT_LOCAL_TMP, "hpcops-backup")
    os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def seconds_to_process(size: int) -> int:
    """Return how long the cluster's lock must last while a host other than the primary processes `size` bytes."""
    return size // _BYTES_PER_SECOND


def need_of_passing(size: int = 0) -> Need:
    return Need("the control node", disk_of(local_folder()), PIECE_BYTES + size, "set ANSIBLE_LOCAL_TEMP")


def moves(pieces: Iterable[Piece], source: Place, target: Place) -> list[Move]:
    found = []
    for piece in pieces:
        start, end = (os.path.join(place.folder, piece.name) for place in (source, target))
        local = start if not source.host else end if not target.host else os.path.join(local_folder(), "passing")
        legs = (("fetch", source.host, start), ("put", target.host, end))
        found += [Move(direction=verb, host=host, remote=path, local=local) for verb, host, path in legs if host]
    return found
