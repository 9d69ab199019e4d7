"""The cluster's lock, for a run whose one step may take hours."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._slurm.host.lock import Run
from .._this_run import claim_of_this_run

# Slower than any dump or load that was measured.
_BYTES_A_SECOND = 1 << 20


def claim_to_take(holder: Mapping[str, Any] | None, size: int) -> dict[str, object] | None:
    """None where this run has the lock already, and will release it itself."""
    other = Run(**holder) if holder else None
    claim = claim_of_this_run(other, 1)
    if other and (other.machine, other.process) == (claim.run.machine, claim.run.process):
        return None
    return claim._replace(run=claim.run._replace(lease=claim.run.lease + size // _BYTES_A_SECOND)).as_dict()
