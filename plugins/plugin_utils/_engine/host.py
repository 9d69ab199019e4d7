"""A host as one task sees it, and the calls that a step makes on a host."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils import _records
from ...module_utils._errors import ClusterError, CommandError
from ...module_utils._slurm.operations.step import Request, StepContext
from .._actions import Action
from .._hostvars import Variables
from .._inventory import Inventory
from .this_run import exit_if_killed

T = TypeVar("T")
P = ParamSpec("P")

# The module that carries the steps of each package. Ansible needs about a second to pack each module that a run uses.
_MODULES = {
    "file_steps": "_file_step",
    "site_steps": "_site_step",
    "_accounting": "_accounts_step",
    "operations": "_lock_step",
    "backup": "_backup_step",
    "upgrade": "_upgrade_step",
}
_ANSIBLES_KEYS = ("failed", "msg", "invocation", "exception", "warnings", "deprecations", "diff", "module_stdout")


class StepError(ClusterError):
    """A step has failed. `details` has the other keys of the module's result, for the user's `rescue` section."""

    def __init__(self, message: str, details: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.details = dict(details or {})


@dataclass
class Outcome:
    """What one call has returned or raised, and what it has changed."""

    value: Any = None
    error: str = ""
    details: Mapping[str, object] = field(default_factory=dict)
    is_unreachable: bool = False
    changes: Sequence[str] = ()


class Host:
    """The host that the task connects to. It collects the changes, diffs and warnings for the task's result."""

    def __init__(self, name: str, action: Action, task_vars: Mapping[str, Any]) -> None:
        self.name, self._action, self._task_vars = name, action, task_vars
        self.check_mode: bool = action._task.check_mode
        self.connection = action._connection
        self.lock: Sequence[object] = ()  # on the controller, the lock that is renewed during a long step
        self.changes: list[str] = []
        self._reported: dict[str, list[Any]] = {"diff": [], "warnings": [], "deprecations": []}
        self._facts: dict[str, object] = {}
        self._title = ""

    @functools.cached_property
    def inventory(self) -> Inventory:
        return self._action.inventory(self._task_vars)

    @functools.cached_property
    def variables(self) -> Variables:
        return self.inventory.variables(self.name)

    def attempt(self, title: str, call: "Call[object]") -> Outcome:
        self._title, earlier = title, len(self.changes)
        try:
            outcome = Outcome(call(self))
        except AnsibleConnectionFailure as error:
            outcome = Outcome(error=str(error).strip() or "The connection failed.", is_unreachable=True)
        except (ClusterError, AnsibleError, OSError) as error:
            # An outcome without the text of an error counts as a success.
            message = str(error) or f'The step "{title}" failed without a message. Run again with -vvv.'
            outcome = Outcome(error=message, details=error.details if isinstance(error, StepError) else {})
        outcome.changes = self.changes[earlier:]
        return outcome

    def run(self, function: Callable[Concatenate[StepContext, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a function of module_utils on the host. Its arguments and its value are records or JSON values."""
        return self.run_in(_MODULES[function.__module__.split(".")[-2]], function, *args, **kwargs)

    def run_in(
        self, module: str, function: Callable[Concatenate[StepContext, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        request = Request(_records.name_of(function), args, kwargs, self.lock)
        result = self._execute(module, {"request": _records.dumps(request)})
        self.changes += result["changes"]
        value: T = _records.loads(result["value"])
        return value

    def module(self, name: str, change: str | None = None, /, **options: object) -> dict[str, Any]:
        """Run any module. An option that is None is left out. The summary calls a change `change`, or by the title."""
        given = {key: value for key, value in options.items() if value is not None}
        result = self._execute(name, json.loads(_records.dumps(given)))
        if result.get("changed"):
            self.changes.append(as_change(self._title) if change is None else change)
        return result

    @contextlib.contextmanager
    def environment(self, variables: Mapping[str, str]) -> Iterator[None]:
        usual = self._action._task.environment
        self._action._task.environment = [*(usual if isinstance(usual, list) else [usual or {}]), variables]
        try:
            yield
        finally:
            self._action._task.environment = usual

    def end_session(self) -> None:
        """Remove Ansible's temporary folder on the host, which might not survive a long wait."""
        self._action.cleanup(force=True)

    def task_result(self) -> dict[str, object]:
        # The facts have the Python interpreter that Ansible has found, which saves later tasks the search.
        reported = {**self._reported, "ansible_facts": self._facts}
        return {"changed": bool(self.changes), **{key: value for key, value in reported.items() if value}}

    def _execute(self, name: str, options: Mapping[str, object]) -> dict[str, Any]:
        exit_if_killed()
        result = self._action.run_module(name, options, self._task_vars)
        for key, collected in self._reported.items():
            value = result.get(key) or []
            collected += [value] if isinstance(value, Mapping) else value
        self._facts.update(result.get("ansible_facts") or {})
        data: dict[str, Any] = json.loads(
            _records.dumps({key: value for key, value in result.items() if key not in _ANSIBLES_KEYS and key[0] != "_"})
        )
        if result.get("failed"):
            raise StepError(f"{result.get('msg', '')} {data.pop('module_stderr', '')[-2000:]}".strip(), data)
        return data


# A call is stored in a file until its host's task runs. It is a function of a module, or a `partial` of one.
Call = Callable[[Host], T]


def call(function: Callable[Concatenate[Host, P], T], *args: P.args, **kwargs: P.kwargs) -> Call[T]:
    """A call of a function on the control node, which may read the host's variables and run modules on the host."""
    return functools.partial(_call, function, args, kwargs)


def remote(function: Callable[Concatenate[StepContext, P], T], *args: P.args, **kwargs: P.kwargs) -> Call[T]:
    """A call of a function of module_utils on the host."""
    return functools.partial(_call, Host.run, (function, *args), kwargs)


def module(name: str, /, **options: object) -> Call[dict[str, Any]]:
    return functools.partial(_call, Host.module, (name,), options)


def _call(function: Callable[..., T], args: Sequence[object], kwargs: Mapping[str, object], host: Host) -> T:
    return function(host, *args, **kwargs)


def as_change(title: str) -> str:
    return title[:1].lower() + title[1:]


def command_options(
    variables: Mapping[str, object], prefix: str = "slurm", timeout: str = "", **others: str
) -> dict[str, object]:
    """The options of a module that runs commands. `others` gives the variable behind each further option."""
    names = {"bin_dir": f"{prefix}_bin_dir", "timeout": timeout or f"{prefix}_timeout"}
    values = {option: variables.get(variable) or None for option, variable in names.items()}
    return {**values, "option_names": {**names, **others}}


def login_uid(host: Host) -> int:
    """Ansible transfers files as the login user, even when modules run with become."""
    status, output, errors = host.connection.exec_command("id -u", sudoable=False)
    if status or not output.split()[-1:] or not output.split()[-1].isdigit():
        raise CommandError(f"`id -u` failed on the host: {errors.decode(errors='replace')[-500:]}")
    return int(output.split()[-1])
