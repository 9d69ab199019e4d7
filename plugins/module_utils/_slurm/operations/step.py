"""Runs one step of an operation on a target. A step is a function whose first parameter is a `StepContext`."""

import contextlib
import os
from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Sequence

from ansible.module_utils.basic import AnsibleModule

from ... import _records
from ..._module import failing_cleanly
from ..host.options import HostOptions

# The request may hold secrets. It is one string, because Ansible would hide every short word of a no_log mapping.
ARGUMENT_SPEC = {"request": {"type": "str", "required": True, "no_log": True}}
# A change that marks the task as changed, and that the summary leaves out.
UNLISTED = ""


class Request(NamedTuple):
    function: str
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]
    lock: Sequence[Any] = ()  # on the primary controller: the lock's folder, and the run that may hold the lock


class StepContext:
    """What a step needs from Ansible, and what the step reports besides its return value."""

    def __init__(self, module: AnsibleModule) -> None:
        self.check_mode: bool = module.check_mode
        self._module = module
        self.changes: List[str] = []  # for the summary, such as "restart slurmd"
        self.diffs: List[Dict[str, str]] = []

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            self._module.warn(warning)

    def report(self, changes: Iterable[str]) -> None:
        """Report changes that have no diff of their own."""
        listed = list(changes)
        self.changes += listed
        if listed:
            self.diffs.append({"prepared": "".join(f"{change}\n" for change in listed)})


def expanded(path: str) -> str:
    """Expand the path as Ansible expands an option of the type `path`."""
    return os.path.expanduser(os.path.expandvars(path))


def run_step() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module), contextlib.ExitStack() as stack:
        request, step = _records.loads(module.params["request"]), StepContext(module)
        if request.lock:
            # Imported late: Python compiles the code on every run, and only the primary controller needs it.
            from .lock import keeping_lock

            stack.enter_context(keeping_lock(expanded(request.lock[0]), request.lock[1]))
        arguments = [_with_expanded_paths(argument) for argument in request.arguments]
        value = _records.find(request.function)(step, *arguments, **request.keywords)
        # Ansible handles one string much faster than many values.
        module.exit_json(changed=bool(step.changes), changes=step.changes, diff=step.diffs, value=_records.dumps(value))


def _with_expanded_paths(argument: Any) -> Any:
    if not isinstance(argument, HostOptions):
        return argument
    bin_dir = argument.bin_dir and expanded(argument.bin_dir)
    return argument._replace(config_dir=expanded(argument.config_dir), bin_dir=bin_dir)
