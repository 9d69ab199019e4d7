"""The role accounting's step on the control node. It is documented in plugins/modules/_accounting_plan.py."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import ClusterError
from ..modules._accounting_plan import ARGUMENT_SPEC
from ..plugin_utils._accounting.spec import read_accounting
from ..plugin_utils._accounting.tasks import plan_tasks
from ..plugin_utils._hostvars import Variables


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, object]:
        super().run(tmp, task_vars)
        only = self.validate_argument_spec(ARGUMENT_SPEC)[1]["only"]
        variables = Variables(self._templar, task_vars)
        previews_site = bool(variables.get("ansible_check_mode") and variables.get("slurm_cluster_name"))
        try:
            return {"changed": False, **plan_tasks(read_accounting(variables), previews_site, only)}
        except ClusterError as error:
            return {"failed": True, "msg": str(error)}
