"""Records the result of the last upgrade step on the primary controller, and chooses the next step."""

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import ClusterError
from ..module_utils._slurm.host.observed import Controller
from ..module_utils._slurm.host.upgrade_progress import Progress
from ..module_utils._slurm.upgrade.task import Answer
from ..modules._upgrade_next import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._cluster_layout import ClusterLayout
from ..plugin_utils._upgrade import outcome, stages
from ..plugin_utils._upgrade.begin import begin, read_upgrade_options
from ..plugin_utils._upgrade.decide import Step, after, next_step
from ..plugin_utils._upgrade.run import Run, load_run, store_run, take_answers


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        if options["phase"] == "begin":
            store_run(self._begin(task_vars))
            return {"changed": False}
        run = load_run()
        if options["phase"] == "outcome":
            for warning in outcome.warnings(run):
                Display().warning(warning)
            return {"changed": False, "summary": outcome.summary(run), "failure": outcome.failure(run)}
        if options["taken"]:
            run = self._record_step(run, options, task_vars)
        step = next_step(run, options["phase"], task_vars["ansible_play_batch"])
        if not step:
            return {"changed": False, "step": {}}
        tasks = "backup" if step.stage == stages.BACKUP else "step"
        return {"changed": False, "tasks": tasks, "step": {**step.stage._asdict(), "hosts": step.hosts}}

    def _begin(self, task_vars: Mapping[str, Any]) -> Run:
        options = read_upgrade_options(self.primary_variables(task_vars))
        controller = Controller(**task_vars["__slurm_primary_survey"]["survey"]["controller"])
        found = self._on_primary(task_vars)["progress"]
        progress, limit = found and Progress(**found), task_vars["ansible_play_hosts_all"]
        run = begin(options, ClusterLayout(task_vars["groups"]), limit, controller, progress, self._task.check_mode)
        if not run.check_mode:
            self._on_primary(task_vars, take_lock=True)
        return run

    def _record_step(self, run: Run, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Run:
        taken = options["taken"]
        step = Step(stages.Stage(*(taken[name] for name in stages.Stage._fields)), taken["hosts"])
        answers = {step.hosts[0]: Answer(**options["answer"])} if options["answer"] else take_answers(step.hosts)
        run = after(run, step, answers)
        if not run.check_mode:
            self._on_primary(task_vars, take_lock=True, write=True, progress=run.progress and run.progress._asdict())
        store_run(run)
        return run

    def _on_primary(self, task_vars: Mapping[str, Any], **arguments: object) -> Mapping[str, Any]:
        arguments.update(
            config_dir=task_vars["__slurm_primary_survey"]["host"]["config_dir"],
            claim=task_vars["__slurm_primary_survey"]["claim"],
        )
        result = self.run_module("_upgrade_progress", arguments, task_vars)
        if result.get("failed"):
            raise ClusterError(result.get("msg", "The progress of the upgrade cannot be recorded."))
        return result
