"""The hosts that take part in a change, and what becomes of a host on which a step fails."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host.managed_file import ManagedFile
from .._engine.host import Call
from .._engine.run import Run, raise_errors
from .._engine.steps import Results, Step
from .._planning.hosts import Surveyed

T = TypeVar("T")


@dataclass
class Participants:
    run: Run
    plan: Plan
    primary: Surveyed
    controllers: list[str]  # inventory names, the primary first
    surveyed: dict[str, Surveyed]  # the hosts that have not failed or become unreachable
    absent: list[str] = field(default_factory=list)
    needs_all: bool = False  # whether the run ends if any host fails or is unreachable

    @property
    def hosts(self) -> dict[str, Surveyed]:
        return {name: host for name, host in self.surveyed.items() if not host.options.has_left}

    @property
    def retired(self) -> dict[str, Surveyed]:
        """A retired host that still has jobs is also in `hosts`."""
        return {name: host for name, host in self.surveyed.items() if host.options.is_retired}

    def files_of(self, name: str) -> list[ManagedFile]:
        return self.plan.files_of(name, self.surveyed[name].options.roles)

    def try_step(self, step: Step, calls: Mapping[str, Call[T]]) -> Results[T]:
        """The run continues without the hosts that are unreachable. The caller decides what an error means."""
        results = self.run.try_in_parallel(step, calls)
        self._drop(results.unreachable)
        return results

    def take_step(self, step: Step, calls: Mapping[str, Call[T]], is_vital: bool = False) -> dict[str, T]:
        """The run also continues without a host that fails, unless the step is vital."""
        results = self.try_step(step, calls)
        raise_errors(results.errors if is_vital else {})
        self.fail(results.errors)
        return results.values

    def fail(self, errors: Mapping[str, str]) -> None:
        self._drop(errors)
        self.run.fail_hosts(errors)

    def _drop(self, errors: Mapping[str, str]) -> None:
        raise_errors({name: error for name, error in errors.items() if self.needs_all or name == self.controllers[0]})
        self.absent += errors
        for name in errors:
            del self.surveyed[name]
