"""Reads a host's variables and surveys it, with one module."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils._slurm.host.observed import RetiredNode
from ..module_utils._slurm.host.options import HostOptions
from ..modules._slurm_survey import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._cluster_layout import ClusterLayout
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._plan_files import survey_key
from ..plugin_utils._planning.host_options import read_host_options
from ..plugin_utils._planning.hosts import DISCOVER, Hosts, read_hosts
from ..plugin_utils._planning.listed_files import Template, read_templates
from ..plugin_utils._planning.rest import has_rest
from ..plugin_utils._planning.retired import sort_out
from ..plugin_utils._planning.slurmdbd import slurmdbd_conf
from ..plugin_utils._planning.source_files import SourceFiles
from ..plugin_utils._this_run import this_run, when_admitted
from ..plugin_utils._typos.check import WatchedHostVars

# A step that runs on all hosts does not renew the lock, and takes longer on a larger cluster.
_LEASE_SECONDS_PER_HOST = 2


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        if options["operation"]:
            return self._survey_primary(options["operation"], task_vars)
        if task_vars.get("__hardware_found", {}).get("unreachable"):
            return {"skipped": True, "msg": "The hardware role could not reach this host."}
        variables, primary = Variables(self._templar, task_vars), task_vars["__slurm_primary_survey"]
        is_primary = task_vars["inventory_hostname"] == ClusterLayout(task_vars["groups"]).primary
        has_jobs = primary["retirement"]["staying"].get(task_vars["inventory_hostname"], {}).get("is_busy", False)
        host = read_host_options(variables, is_primary, HostOptions(**primary["host"]), has_jobs=has_jobs)
        if host.has_left:
            return self._survey(host, task_vars)
        self._render(task_vars["inventory_hostname"], [Template(**item) for item in primary["templates"]], task_vars)
        has_hardware = "__hardware_found" in task_vars or variables.get("slurm_hardware") or host.is_retired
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
            # The previous task has already surveyed this host completely.
            return {"changed": False, "host": host._asdict(), "survey": primary["survey"]}
        return self._survey(host, task_vars, discover=discover)

    def _survey_primary(self, operation: str, task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        groups = task_vars["groups"]
        layout = ClusterLayout(groups)
        layout.check_cluster_names(task_vars["hostvars"])
        variables, name = self.primary_variables(task_vars), layout.primary
        hosts = read_hosts(task_vars["hostvars"], groups) if layout.retired else Hosts({}, {}, {})
        host = read_host_options(variables, is_primary=True, primary=None, has_rest=has_rest(groups))
        templates = read_templates(variables)
        if templates and name not in task_vars["ansible_play_hosts"]:
            self._render(name, templates, {**task_vars, **WatchedHostVars(task_vars["hostvars"]).untemplated(name)})

        def survey(claim: Mapping[str, object]) -> Mapping[str, Any]:
            found = self._survey(host, task_vars, controller=True, retired=sorted(hosts.gone_nodes), claim=claim)
            return {**found, "claim": claim}

        result = when_admitted(
            this_run(operation, _LEASE_SECONDS_PER_HOST * len(task_vars["ansible_play_hosts"])), survey
        )
        if "survey" not in result:
            return result
        nodes = {node: RetiredNode(**found) for node, found in result["survey"]["controller"]["retired_nodes"].items()}
        retirement = sort_out(hosts, nodes, task_vars["ansible_play_hosts_all"], self._task.check_mode)
        return {**result, "templates": [item._asdict() for item in templates], "retirement": retirement.as_dict()}

    def _render(self, host: str, templates: Sequence[Template], variables: Mapping[str, Any]) -> None:
        """Render during the survey, because only a host's own task has all of that host's variables."""
        if templates:
            names = {"all", host, *variables["group_names"]}
            own = [item for item in templates if not item.hosts or names.intersection(item.hosts)]
            SourceFiles(self._loader, variables).render(self._templar, host, own, variables)

    def _survey(self, host: HostOptions, task_vars: Mapping[str, Any], **arguments: object) -> Mapping[str, object]:
        arguments.update(host=host._asdict(), sent_at=time.time(), key=survey_key())
        return {**self.run_module("_slurm_host_info", arguments, task_vars), "host": host._asdict()}


def _has_local_database(variables: Variables, task_vars: Mapping[str, Any]) -> bool:
    databases = ClusterLayout(task_vars["groups"]).databases
    return slurmdbd_conf(variables.get("slurmdbd_config"), "", task_vars["hostvars"], databases)["local"]
