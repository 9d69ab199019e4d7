"""Changes sshd's PAM stack, and proves with a new connection that Ansible still gets in."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._errors import RefusedError
from ..module_utils._waiting import wait_until
from ..modules._slurm_ssh import ARGUMENT_SPEC
from ..plugin_utils._actions import Action

_SPARE_SECONDS = 30


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        def take(**more: object) -> Any:
            given = {key: value for key, value in options.items() if value is not None}
            return self._execute_module("hpcops.cluster._slurm_ssh", {**given, **more}, task_vars=task_vars)

        def has_undone() -> bool:
            """Through the connection that is open. If there is none, the host undoes it after slurm_timeout."""
            with contextlib.suppress(AnsibleConnectionFailure):
                return not take(step="undo").get("failed")
            return False

        result = dict(take())
        if "begun" not in result:
            return result
        try:
            with self._connecting_anew():
                kept = take(step="keep", begun=result["begun"])
        except AnsibleConnectionFailure as error:
            kept = {"failed": True, "msg": f"With the new PAM stack, Ansible cannot log in: {error}"}
        if not kept.get("failed"):
            return result
        is_back = wait_until(has_undone, options["host"]["timeout"] + _SPARE_SECONDS, longest_pause=10)
        outcome = "The previous one is back." if is_back else "THE HOST DOES NOT ANSWER. Root can still log in."
        raise RefusedError(f"{options['host']['name']}: {kept['msg'].strip().rstrip('.')}. {outcome} See sshd's log.")

    @contextlib.contextmanager
    def _connecting_anew(self) -> Iterator[None]:
        """The open connection has passed PAM long ago. It stays open, as the way back."""
        if self._connection.transport != "ssh":
            self._connection.reset()
            yield
            return
        usual = self._connection.get_option("ssh_extra_args") or ""
        self._connection.set_option("ssh_extra_args", f"{usual} -S none")
        try:
            yield
        finally:
            self._connection.set_option("ssh_extra_args", usual)
