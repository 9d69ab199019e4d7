"""Names a run that makes no plan. It is documented in the module of this name."""

from collections.abc import Mapping
from typing import Any

from ..module_utils._slurm.host.lock import Run
from ..modules._slurm_claim import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._this_run import claim_of_this_run


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        holder = task_vars["__slurm_primary_survey"]["survey"]["controller"]["lock_holder"]
        return {"changed": False, "claim": claim_of_this_run(Run(**holder) if holder else None, 1).as_dict()}
