"""Turns the inventory and the surveys into the plan, once for the cluster."""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._slurm.change.plan import Plan
from ..module_utils._slurm.host.keys import digest
from ..module_utils._slurm.host.observed import Controller
from ..modules._slurm_plan import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._cluster_layout import refuse_other_clusters
from ..plugin_utils._key_file import read_key
from ..plugin_utils._plan_files import store_plan, survey_key
from ..plugin_utils._planning.hosts import DISCOVER, Hosts, Surveyed, read_hosts
from ..plugin_utils._planning.planner import make_plan
from ..plugin_utils._planning.retired import Retirement
from ..plugin_utils._planning.source_files import SourceFiles
from ..plugin_utils._planning.spec import read_spec
from ..plugin_utils._planning.ssh_users import read_ssh_users
from ..plugin_utils._steps.scope import find_scope, with_changes_elsewhere
from ..plugin_utils._typos.check import OTHERS, WatchedHostVars, check_variables


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        variables, hostvars = self.primary_variables(task_vars), WatchedHostVars(task_vars["hostvars"])
        retirement = Retirement.from_dict(task_vars["__slurm_primary_survey"]["retirement"])
        hosts = read_hosts(hostvars, task_vars["groups"], DISCOVER in task_vars, retirement.staying)
        check_variables(hostvars, task_vars, variables.get(OTHERS), None, Display().warning)
        sources = SourceFiles(self._loader, task_vars)
        if task_vars["__slurm_primary_survey"]["templates"]:
            sources.collect(dict.fromkeys([hosts.primary, *task_vars["ansible_play_hosts"]]))
        spec = read_spec(variables, sources)
        primary = Surveyed.from_result(task_vars["__slurm_primary_survey"])
        _refuse_controllers_of_other_clusters(hosts, primary, str(variables.get("slurm_cluster_name") or ""))
        has_key = spec.key_file and primary.options.is_managed
        key_digest = digest(read_key(self._loader, spec.key_file, task_vars)) if has_key else None
        controller = Controller(**task_vars["__slurm_primary_survey"]["survey"]["controller"])

        def plan_for(hosts: Hosts) -> Plan:
            limit = task_vars["ansible_play_hosts_all"]
            return make_plan(spec, hosts, controller, limit, primary.found.installation, key_digest)

        plan = plan_for(hosts)
        retiring = plan.retiring._replace(nodes=list(retirement.retiring.values()))
        if retirement.staying != retirement.staying_for_good:
            final = read_hosts(hostvars, task_vars["groups"], DISCOVER in task_vars, retirement.staying_for_good)
            retiring = retiring._replace(final_files=plan_for(final).primary_files)
        plan = plan._replace(retiring=retiring)
        present = {}
        for name in task_vars["ansible_play_hosts"]:
            # The play may have a host that is in none of Slurm's groups, and only gets the files.
            known = hosts.by_name[name].survey if name in hosts.by_name else None
            present[str(name)] = known or Surveyed.from_result(task_vars["hostvars"][name]["__slurm_survey"])
        plan = plan._replace(survey_key=survey_key(), ssh_users=read_ssh_users(hosts, task_vars["hostvars"]))
        plan = with_changes_elsewhere(plan, primary, present)
        scope = find_scope(plan, primary, present)
        return {
            "changed": False,
            "folder": store_plan(plan, {name: present[name].options.roles for name in scope.hosts}),
            "prepares_hosts": "prepare" in scope.phases,
            "drain": {"nodes": retirement.to_drain, "wait": spec.retire_timeout},
            "scope": scope._asdict(),
        }


def _refuse_controllers_of_other_clusters(hosts: Hosts, primary: Surveyed, declared_name: str) -> None:
    backups = hosts.of("slurm_controller")[1:]
    names = {host.inventory_name: host.survey.found.led_cluster for host in backups if host.survey}
    refuse_other_clusters({hosts.primary: primary.found.led_cluster or declared_name, **names}, "ClusterName is")
