"""Changes sshd's PAM stack, and verifies with a new connection that Ansible can still log in."""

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
        def run_step(**more: object) -> Any:
            given = {key: value for key, value in options.items() if value is not None}
            return self._execute_module("hpcops.cluster._slurm_ssh", {**given, **more}, task_vars=task_vars)

        def try_undo() -> bool:
            """Undo over the open connection. If it is lost, the host reverts the stack itself after slurm_timeout."""
            with contextlib.suppress(AnsibleConnectionFailure):
                return not run_step(step="undo").get("failed")
            return False

        result = dict(run_step())
        if "begun" not in result:
            return result
        try:
            with self._new_connection():
                kept = run_step(step="keep", begun=result["begun"])
        except AnsibleConnectionFailure as error:
            kept = {"failed": True, "msg": f"With the new PAM stack, Ansible cannot log in: {error}"}
        if not kept.get("failed"):
            return result
        is_restored = wait_until(try_undo, options["host"]["timeout"] + _SPARE_SECONDS, longest_pause=10)
        outcome = "The previous one is back." if is_restored else "THE HOST DOES NOT ANSWER. Root can still log in."
        raise RefusedError(f"{options['host']['name']}: {kept['msg'].strip().rstrip('.')}. {outcome} See sshd's log.")

    @contextlib.contextmanager
    def _new_connection(self) -> Iterator[None]:
        """The open connection is already authenticated, so it proves nothing. It stays open for the rollback."""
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
