"""Code shared by the actions of backup.yml and restore.yml."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import CommandError
from .._actions import Action
from .._hostvars import plain
from .._this_run import this_run
from .variables import read_server, variables_of


class HostAction(Action):
    def login_uid(self) -> int:
        """Ansible transfers files as the login user, even when modules run with become."""
        status, output, errors = self._connection.exec_command("id -u", sudoable=False)
        if status or not output.split()[-1:] or not output.split()[-1].isdigit():
            raise CommandError(f"`id -u` failed on the host: {errors.decode(errors='replace')[-500:]}")
        return int(output.split()[-1])

    def on_server(
        self, operation: str, options: Mapping[str, Any], task_vars: Mapping[str, Any]
    ) -> Mapping[str, object]:
        """Run the operation's module with the variables of the request's host, to which the task is delegated."""
        host = options["request"]["host"]
        server = read_server(host, variables_of(host, self._templar, task_vars), self.login_uid())
        run = this_run(operation)._asdict()
        return self.run_module(f"_{operation}_host", {**options, "server": server._asdict(), "run": run}, task_vars)


def found_by_host(result: Mapping[str, Any]) -> dict[str, Any]:
    """Map each host to its `found` value in the registered result of a loop over requests."""
    return {str(item["item"]["host"]): plain(item["found"]) for item in result.get("results", ()) if "found" in item}
