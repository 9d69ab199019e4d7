"""Turns the inventory and the surveys into the plan, once for the cluster."""

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.text.converters import to_bytes
from ansible.plugins.loader import lookup_loader

from ..module_utils._slurm.host.keys import digest
from ..module_utils._slurm.host.observed import Controller
from ..modules._slurm_plan import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._planning.hosts import DISCOVER, Surveyed, read_hosts
from ..plugin_utils._planning.planner import make_plan
from ..plugin_utils._planning.spec import read_spec
from ..plugin_utils._steps.scope import find_scope


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        spec = read_spec(self.primary_variables(task_vars))
        hosts = read_hosts(task_vars["hostvars"], task_vars["groups"], DISCOVER in task_vars)
        primary = Surveyed.from_result(task_vars["__slurm_primary_survey"])
        plan = make_plan(
            spec,
            hosts,
            Controller(**task_vars["__slurm_primary_survey"]["survey"]["controller"]),
            task_vars["ansible_play_hosts_all"],
            primary.found.installation,
            digest(self._read_key(spec.key_file, task_vars)) if spec.key_file and primary.options.is_managed else None,
        )
        present = {}
        for name in task_vars["ansible_play_hosts"]:
            # The play may have a host that is in none of Slurm's groups, and only gets the files.
            known = hosts.by_name[name].survey if name in hosts.by_name else None
            present[str(name)] = known or Surveyed.from_result(task_vars["hostvars"][name]["__slurm_survey"])
        return {"changed": False, "plan": plan.as_dict(), "scope": find_scope(plan, primary, present)._asdict()}

    def _read_key(self, path: str, task_vars: Mapping[str, Any]) -> bytes:
        lookup = lookup_loader.get("ansible.builtin.unvault", loader=self._loader, templar=self._templar)
        return bytes(to_bytes(lookup.run([path], task_vars)[0], errors="surrogate_or_strict"))
