"""Transfers one file over the connection. With become, the fetch module would put the file in a task's result."""

import os
from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import RefusedError
from ..modules._backup_copy import ARGUMENT_SPEC
from ..plugin_utils._actions import Action


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        local, remote = options["local"], options["remote"]
        try:
            if options["direction"] == "fetch":
                self._connection.fetch_file(remote, local)
            else:
                self._connection.put_file(local, remote)
            return {"changed": False, "size": os.path.getsize(local)}
        except OSError as error:
            raise RefusedError(f"{local} on the control node: {error.strerror}.") from error
