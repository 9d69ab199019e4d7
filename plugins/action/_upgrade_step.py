"""Reads a host's variables, and runs one upgrade step on that host."""

from collections.abc import Mapping
from typing import Any

from ..module_utils._errors import ClusterError
from ..module_utils._slurm.host.options import HostOptions
from ..module_utils._slurm.upgrade.task import Answer
from ..modules._upgrade_step import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._hostvars import Variables
from ..plugin_utils._planning.host_options import read_host_options
from ..plugin_utils._upgrade.run import Run, load_run, store_answer


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        run, name = load_run(), str(task_vars["inventory_hostname"])
        try:
            answer = (
                Answer(run.unfit[name]) if name in run.unfit else self._run_on_host(run, options["action"], task_vars)
            )
        except ClusterError as error:
            answer = Answer(str(error))
        # The error may end with a daemon's output. End it with a full stop, because more sentences will follow.
        answer = answer._replace(error=answer.error and f"{answer.error.rstrip().rstrip('.')}.")
        store_answer(name, answer)
        return {
            "changed": bool(run.progress) and options["action"] != "survey",
            "failed": bool(answer.error),
            "msg": answer.error,
        }

    def _run_on_host(self, run: Run, action: str, task_vars: Mapping[str, Any]) -> Answer:
        variables, primary = Variables(self._templar, task_vars), task_vars["__slurm_primary_survey"]["host"]
        is_primary = task_vars["inventory_hostname"] == run.layout.controllers[0]
        arguments = {
            "host": read_host_options(variables, is_primary, HostOptions(**primary))._asdict(),
            "action": action,
            "options": run.options._asdict(),
            "run": task_vars["__slurm_primary_survey"]["claim"]["run"],
            "repository": variables.get("slurm_repository") or None,
            "package_names": variables.get("slurm_package_names") or {},
        }
        result = self.run_module("_upgrade_host", arguments, task_vars)
        if "answer" not in result:
            raise ClusterError(str(result.get("module_stderr") or result.get("msg"))[-2000:])
        return Answer(**result["answer"])
