"""A step of an operation, and the files that carry the step to other hosts' tasks and the outcomes back."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from .._inventory import private_folder
from .host import Call, Host, Outcome

T = TypeVar("T")
IN_PARALLEL, IN_TURN = "in_parallel", "in_turn"


@dataclass(frozen=True)
class Step:
    title: str
    writes: bool = True  # such a step holds the cluster's lock
    supports_check_mode: bool = False  # without it, check mode only lists a step that writes
    seconds: int = 0  # how long the step may take beyond the lock's usual lease
    is_secret: bool = False  # with -vvv, Ansible would print what the step returns
    becomes: bool = True  # False runs the step as the login user
    has_own_task: bool = False  # whether the step is a task even if it runs only on the controller


def reading(title: str) -> Step:
    return Step(title, writes=False)


def writing(title: str) -> Step:
    """A step that writes, and whose calls themselves change nothing in check mode."""
    return Step(title, supports_check_mode=True)


@dataclass
class Results(Generic[T]):
    """The outcome of a step on several hosts. Each host is in exactly one of the first three fields."""

    values: dict[str, T] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    unreachable: dict[str, str] = field(default_factory=dict)
    details: dict[str, Mapping[str, object]] = field(default_factory=dict)  # of each error


@dataclass(frozen=True)
class Pending:
    """A step that waits for its task. `calls` has each call's host by the call's position."""

    kind: str
    step: Step
    calls: Mapping[int, str]
    file: str

    @classmethod
    def store(
        cls, kind: str, step: Step, calls: Mapping[int, tuple[str, Call[object]]], locks: Mapping[str, Sequence[object]]
    ) -> "Pending":
        path = Path(private_folder(), "step")
        path.write_bytes(pickle.dumps((kind, step.title, calls, locks)))
        return cls(kind, step, {position: host for position, (host, _) in calls.items()}, str(path))

    def outcome(self, position: int) -> Outcome | None:
        """None if the call was never made."""
        path = Path(f"{self.file}-{position}")
        return pickle.loads(path.read_bytes()) if path.exists() else None


def make_call(file: str, position: int, host: Host) -> Outcome | None:
    """Make one call of a stored step. Of the calls that run in turn, none is made after one has failed."""
    kind, title, calls, locks = pickle.loads(Path(file).read_bytes())
    failed = Path(f"{file}-failed")
    if kind == IN_TURN and failed.exists():
        return None
    host.name, own_call = calls[position]
    host.lock = locks.get(host.name, ())
    outcome = host.attempt(title, own_call)
    Path(f"{file}-{position}").write_bytes(pickle.dumps(outcome))
    if outcome.error:
        failed.touch()
    return outcome
