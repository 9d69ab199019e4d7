"""The device files of a node's accelerators, which Cray's inventories count but do not name."""

from .._hardware import Gres


def numbered_devices(name: str, prefix: str, count: int, first: int = 0) -> Gres:
    return Gres(name, count, file=f"{prefix}{first}" if count == 1 else f"{prefix}[{first}-{first + count - 1}]")
