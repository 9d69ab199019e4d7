"""Runs the _munge_key module with the key from key_file on the control node."""

import base64
from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import ClusterError
from ..plugin_utils._key_file import read_key


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> Mapping[str, object]:
        super().run(tmp, task_vars)
        arguments = dict(self._task.args)
        if path := arguments.pop("key_file", None):
            try:
                arguments["key"] = base64.b64encode(read_key(self._loader, path, task_vars)).decode()
            except ClusterError as error:
                return {"failed": True, "msg": str(error)}
        result: Mapping[str, object] = self._execute_module(module_args=arguments, task_vars=task_vars)
        return result
