"""Runs one step on the task's host: an operation's pending step, or a step that a role names."""

from collections.abc import Callable, Mapping
from typing import Any

from ..modules._step import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._engine.host import Host, Outcome, call
from ..plugin_utils._engine.steps import make_call
from ..plugin_utils._operations import maintain

# Ansible loads an action once, and then forks for each host. Importing site.yml's steps here saves each fork the work.
from ..plugin_utils._site import accounts, change, hardware, slurmdbd  # noqa: F401

_NAMED_STEPS: Mapping[str, Callable[..., Mapping[str, object] | None]] = {
    "early_accounts": accounts.create_early_alone,
    "hardware": hardware.read_hardware,
    "maintenance": maintain.take_step,
    "slurmdbd": slurmdbd.configure_alone,
}


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        host = Host(str(task_vars["inventory_hostname"]), self, task_vars)
        outcome: Outcome | None
        if options["name"]:
            outcome = host.attempt(options["name"], call(_NAMED_STEPS[options["name"]], **options["options"]))
        elif not (outcome := make_call(options["file"], options["call"], host)):
            return {"skipped": True, "msg": "An earlier call of this step has failed."}
        if outcome.error:
            return {
                **host.task_result(),
                "unreachable" if outcome.is_unreachable else "failed": True,
                "msg": outcome.error,
            }
        # The value of an operation's step may be secret, and goes back to the operation through a file.
        return {**host.task_result(), **(outcome.value or {} if options["name"] else {})}
