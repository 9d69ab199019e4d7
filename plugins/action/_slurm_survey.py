"""Reads a host's variables and surveys it, with one module."""

import time
from collections.abc import Mapping
from typing import Any

from ..module_utils._slurm.host.options import HostOptions
from ..modules._slurm_survey import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._planning.host_options import read_host_options
from ..plugin_utils._planning.hosts import DISCOVER
from ..plugin_utils._planning.slurmdbd import slurmdbd_conf


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        arguments: dict[str, object]
        if options["primary"]:
            host, arguments = read_host_options(self.primary_variables(task_vars), True, None), {"controller": True}
        elif task_vars.get("__hardware_found", {}).get("unreachable"):
            return {"skipped": True, "msg": "The role hardware did not reach it."}
        else:
            variables = Variables(self._templar, task_vars)
            is_primary = task_vars["inventory_hostname"] == task_vars["groups"]["slurm_controller"][0]
            host = read_host_options(variables, is_primary, HostOptions(**task_vars["__slurm_primary_survey"]["host"]))
            is_unknown = "__hardware_found" not in task_vars and not variables.get("slurm_hardware")
            arguments = {"discover": DISCOVER in task_vars and "compute" in host.roles and is_unknown}
            if host.is_managed:
                arguments["package_names"] = variables.get("slurm_package_names") or {}
                arguments["repository"] = variables.get("slurm_repository") or None
            if host.is_managed and "database" in host.roles:
                databases = task_vars["groups"]["slurm_database"]
                conf = slurmdbd_conf(variables.get("slurmdbd_config"), "", task_vars["hostvars"], databases)
                arguments["mariadb"] = conf["local"]
        arguments.update(host=host._asdict(), sent_at=time.time())
        result = self._execute_module("hpcops.cluster._slurm_host_info", arguments, task_vars=task_vars)
        return {**result, "host": host._asdict()}
