"""The role report's one step on the control node. It is documented in plugins/modules/_report_files.py."""

import gc
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._errors import InputError
from ..module_utils._report_folder import deliver
from ..module_utils._slurm.usage.zone import time_zone
from ..modules._report_files import ARGUMENT_SPEC
from ..plugin_utils._actions import Action
from ..plugin_utils._inventory import private_folder
from ..plugin_utils._report import document, files, text
from ..plugin_utils._report.section import TextForm
from ..plugin_utils._report.summary import outcome, summary


class ActionModule(Action):
    argument_spec = ARGUMENT_SPEC

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> Mapping[str, object]:
        # This worker process ends with the task, and garbage collection would slow it down.
        gc.disable()
        with time_zone(options["timezone"]):
            return self._report(files.Options(**options), task_vars["ansible_play_hosts_all"], task_vars["hostvars"])

    def _report(
        self, options: files.Options, hosts: Sequence[str], hostvars: Mapping[str, Mapping[str, object]]
    ) -> dict[str, object]:
        for name, value in (("refresh_seconds", options.refresh_seconds), ("snapshot_days", options.snapshot_days)):
            if value < 0:
                raise InputError(f"report_{name} is {value}. Give a number, or 0 for never.")
        now = int(time.time())
        report = document.build(hosts, hostvars, now, options.accounts)
        # A task's result would show the lines quoted and escaped.
        Display().display("\n" + text.render(report, options.title, TextForm(brief=True)))
        folder = Path(options.dir).absolute()
        delivery, rendered, archive = files.delivery(report, options), {}, None
        if not self._task.check_mode:
            rendered = files.render(report, options)
            deliver(str(folder), rendered, delivery)
            if options.publish:
                archive = Path(private_folder(), "report.json.gz")
                files.write_archive(archive, rendered, delivery)
        return {
            "changed": False,
            "archive": archive and str(archive),
            "dir": str(folder),
            "files": list(dict.fromkeys(name.partition("/")[0] for name in rendered)),
            "summary": summary(report),
            "outcome": outcome(report, folder, list(rendered)),
        }
