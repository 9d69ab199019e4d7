"""Confirms that slurmctld and sacct reach slurmdbd. Without that link, jobs run and are never recorded."""

from typing import Collection

from ..._errors import CommandError
from ..._waiting import wait_until
from ..client import SlurmClient
from ..settings import Settings


def broken_link(slurm: SlurmClient, settings: Settings, may_be_off: Collection[str], seconds: float) -> str:
    """Return what is wrong after waiting for `seconds`, or an empty text. `may_be_off` has the unreached hosts."""
    if not settings.has_slurmdbd or settings.get("AccountingStorageHost") in may_be_off:
        return ""
    problems = [""]

    def is_linked() -> bool:
        problems[0] = _problem(slurm, settings.get("ClusterName") or "")
        return not problems[0]

    wait_until(is_linked, seconds)
    return problems[0]


def _problem(slurm: SlurmClient, cluster: str) -> str:
    try:
        # No job has this id.
        slurm.runner.run(["sacct", "--noheader", "--jobs=67108863", "--format=JobID"])
        # slurmdbd lists a controller's port only while that controller is connected.
        ports = slurm.show(["cluster", cluster], ["ControlPort"])
    except CommandError as error:
        return f"sacct does not reach slurmdbd. Check AccountingStorageHost and AccountingStoragePort. {error}"
    if any(port.strip("0") for (port,) in ports):
        return ""
    return "slurmctld has not connected to slurmdbd, so jobs are not recorded. See the logs of both daemons."
