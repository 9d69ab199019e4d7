"""Reads a host's variables and surveys it, with one module."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils._slurm.host.options import HostOptions
from ..modules._slurm_survey import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._plan_files import survey_key
from ..plugin_utils._planning.host_options import read_host_options
from ..plugin_utils._planning.hosts import DISCOVER
from ..plugin_utils._planning.listed_files import Template, read_templates
from ..plugin_utils._planning.rest import has_rest
from ..plugin_utils._planning.slurmdbd import slurmdbd_conf
from ..plugin_utils._planning.source_files import SourceFiles
from ..plugin_utils._slips.check import WatchedHostVars


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        if options["primary"]:
            return self._survey_primary(task_vars)
        if task_vars.get("__hardware_found", {}).get("unreachable"):
            return {"skipped": True, "msg": "The role hardware did not reach it."}
        variables, primary = Variables(self._templar, task_vars), task_vars["__slurm_primary_survey"]
        is_primary = task_vars["inventory_hostname"] == task_vars["groups"]["slurm_controller"][0]
        host = read_host_options(variables, is_primary, HostOptions(**primary["host"]))
        self._render(task_vars["inventory_hostname"], [Template(**item) for item in primary["templates"]], task_vars)
        has_hardware = "__hardware_found" in task_vars or variables.get("slurm_hardware")
        discover = DISCOVER in task_vars and "compute" in host.roles and not has_hardware
        if host.is_managed:
            return self._survey(
                host,
                task_vars,
                discover=discover,
                mariadb=host.manages_slurmdbd and _has_local_database(variables, task_vars),
                package_names=variables.get("slurm_package_names") or {},
                repository=variables.get("slurm_repository") or None,
            )
        if is_primary and not discover and host._asdict() == primary["host"]:
            # The task before has found all that there is.
            return {"changed": False, "host": host._asdict(), "survey": primary["survey"]}
        return self._survey(host, task_vars, discover=discover)

    def _survey_primary(self, task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        variables, name = self.primary_variables(task_vars), task_vars["groups"]["slurm_controller"][0]
        host = read_host_options(variables, is_primary=True, primary=None, has_rest=has_rest(task_vars["groups"]))
        templates = read_templates(variables)
        if templates and name not in task_vars["ansible_play_hosts"]:
            self._render(name, templates, {**task_vars, **WatchedHostVars(task_vars["hostvars"]).untemplated(name)})
        return {**self._survey(host, task_vars, controller=True), "templates": [item._asdict() for item in templates]}

    def _render(self, host: str, templates: Sequence[Template], variables: Mapping[str, Any]) -> None:
        """Here, since only a host's own task has all its variables."""
        if templates:
            names = {"all", host, *variables["group_names"]}
            own = [item for item in templates if not item.hosts or names.intersection(item.hosts)]
            SourceFiles(self._loader, variables).render(self._templar, host, own, variables)

    def _survey(self, host: HostOptions, task_vars: Mapping[str, Any], **arguments: object) -> Mapping[str, object]:
        arguments.update(host=host._asdict(), sent_at=time.time(), key=survey_key())
        result = self._execute_module("hpcops.cluster._slurm_host_info", arguments, task_vars=task_vars)
        return {**result, "host": host._asdict()}


def _has_local_database(variables: Variables, task_vars: Mapping[str, Any]) -> bool:
    databases = task_vars["groups"]["slurm_database"]
    return slurmdbd_conf(variables.get("slurmdbd_config"), "", task_vars["hostvars"], databases)["local"]
