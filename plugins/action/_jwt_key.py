"""Obtains the JWT key from the source that the plan names, and passes the key to the _jwt_key module."""

import base64
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils._slurm.host.managed_file import texts_of
from ..modules._jwt_key import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._plan_files import load_plan

# The size of an HS256 hash.
_KEY_BYTES = 32


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        def run(**arguments: object) -> Any:
            return self._execute_module(
                "hpcops.cluster._jwt_key", {"step": options["step"], **arguments}, task_vars=task_vars
            )

        folder = task_vars["__slurm_plan"]["folder"]
        plan, kept = load_plan(folder), Path(folder, "jwt-key")
        wanted = plan.jwt_key
        if options["step"] == "install":
            return dict(run(paths=options["paths"], key=kept.read_text(), owner=wanted.owner, state_dir=plan.state_dir))
        if wanted.holder and not self._task.check_mode:
            result = run(paths=[wanted.path])
            if "key" not in result:
                return dict(result)
            kept.write_text(result["key"])
        else:
            supplied = texts_of(plan.files).get(wanted.file, "").encode("utf-8", "surrogateescape")
            kept.write_bytes(base64.b64encode(supplied or secrets.token_bytes(_KEY_BYTES)))
        return {"changed": False}
