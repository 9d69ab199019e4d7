"""One run's side of the cluster's lock. Every method is given the controller, which keeps the lock."""

import time
from dataclasses import dataclass, field

from ...module_utils._slurm.operations import steps
from ...module_utils._slurm.operations.admission import Claim
from ...module_utils._slurm.operations.lock import PlaybookRun
from ...module_utils._slurm.operations.progress import Completed
from ...module_utils._slurm.operations.table import NO_LOCK, rules_of
from .._planning.values import flag
from .host import Host
from .this_run import LEASE_SECONDS, claim_of, this_run, when_admitted

_SECONDS_BETWEEN_RENEWALS = 60


@dataclass
class ClusterLock:
    module: str  # the module that carries the lock's steps
    folder: str
    manages_services: bool
    operation: str
    expires_at: float = 0  # 0 while this run does not hold the lock
    holders: set[PlaybookRun] = field(default_factory=set)  # the other runs that have held the lock
    completed: Completed = field(default_factory=dict)

    @classmethod
    def of(cls, controller: Host, operation: str, module: str = "") -> "ClusterLock":
        folder = str(controller.variables.get("slurm_config_dir") or "/etc/slurm")
        manages_services = flag(controller.variables, "slurm_manage_services", True)
        return cls(module or "_lock_step", folder, manages_services, operation)

    @property
    def records_steps(self) -> bool:
        return rules_of(self.operation).records_steps

    def claim(self) -> Claim:
        return claim_of(this_run(self.operation), self.holders)

    def for_renewal(self) -> tuple[str, PlaybookRun]:
        return self.folder, this_run(self.operation)

    def check(self, controller: Host) -> None:
        """Raise or wait unless the table of operations lets this one begin."""
        self.completed = when_admitted(
            this_run(self.operation),
            lambda claim: controller.run_in(self.module, steps.check, self.folder, self.manages_services, claim),
            self.holders,
        )

    def hold(self, controller: Host, seconds: int) -> None:
        """Take or renew the lock, so that it outlasts a step of this length."""
        now, is_new = time.time(), not self.expires_at
        lasts = self.expires_at > now + seconds + LEASE_SECONDS - _SECONDS_BETWEEN_RENEWALS
        if lasts or rules_of(self.operation).lock == NO_LOCK:
            return
        step = steps.take_lock if is_new else steps.renew_lock
        when_admitted(
            this_run(self.operation, seconds),
            lambda claim: controller.run_in(self.module, step, self.folder, self.manages_services, claim),
            self.holders,
        )
        self.expires_at = now + seconds + LEASE_SECONDS
        if is_new and self.records_steps:
            self.record(controller, self.completed)

    def note_taken(self) -> None:
        """A step has taken the lock by itself, with `claim`."""
        self.expires_at = self.expires_at or time.time() + LEASE_SECONDS

    def record(self, controller: Host, completed: Completed) -> None:
        controller.run_in(self.module, steps.record, self.folder, this_run(self.operation), completed)
        self.completed = completed

    def release(self, controller: Host) -> None:
        if self.expires_at:
            self.expires_at = 0
            controller.run_in(self.module, steps.release, self.folder, this_run(self.operation))
