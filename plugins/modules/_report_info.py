#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _report_info
short_description: Read a cluster's facts, usage, budgets and last backup (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
  - Ansible packs and starts one module instead of four, and slurmctld and slurmdbd are queried at the same time.
options:
  facts: {description: The options of slurm_facts. If unset the facts are not read., type: dict}
  usage: {description: The options of slurm_usage_info. If unset usage and budgets are not read., type: dict}
  config_dir: {description: The folder of slurm.conf., type: path, required: true}
extends_documentation_fragment:
  - hpcops.cluster.commands
"""

RETURN = r"""
parts: {description: The data or the error C(msg) of each part besides the facts., returned: success, type: dict}
"""

import gc
import json
import multiprocessing
import signal
import sys
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._errors import ClusterError, InputError
from ..module_utils._module import command_options, failure_message, runner_for
from ..module_utils._slurm.backup.last import read_last
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.facts.query import FACTS_SPEC, facts_result
from ..module_utils._slurm.facts.size import pack

ARGUMENT_SPEC = {
    "facts": {"type": "dict"},
    "usage": {"type": "dict"},
    "config_dir": {"type": "path", "required": True},
    **command_options(),
}

Part = Dict[str, Any]


def attempt(read: Callable[[], Part]) -> Part:
    """Return the error as `msg`, so that one failing part does not keep the others out of the report."""
    try:
        return read()
    except (ClusterError, OSError) as error:
        return {"msg": failure_message(error)}
    except Exception:
        return {"msg": traceback.format_exc()}


def options_for(module: AnsibleModule, spec: Dict[str, Any], given: Dict[str, Any]) -> Any:
    shared = {name: module.params[name] for name in ("bin_dir", "option_names")}
    checked = ArgumentSpecValidator(spec).validate({**shared, **given})
    if checked.error_messages:
        raise InputError(" ".join(checked.error_messages))
    return checked.validated_parameters


def send_accounting(module: AnsibleModule, connection: Connection) -> None:
    """Run in a child process, because reading usage changes the process's time zone."""
    # Python compiles these files on every run. Importing them here lets the parent read the facts meanwhile.
    from ..module_utils._slurm.backup.counters import read_counters
    from ..module_utils._slurm.usage.budgets import BUDGETS_SPEC, budgets_result
    from ..module_utils._slurm.usage.query import USAGE_SPEC, usage_result

    def counters() -> Part:
        found = read_counters(SlurmClient(runner_for(module)), int(time.time()))
        return dict(found._asdict()) if found else {}

    # Unlike the default action, an exit also ends the Slurm command that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    usage = attempt(lambda: usage_result(options_for(module, USAGE_SPEC, module.params["usage"]), module.check_mode))
    parts = {"usage": usage}
    if usage.get("available"):
        if "jobs" in usage.get("statements", ()):
            # Ansible's time grows with the number of values in a result.
            usage["statements"]["jobs"] = pack(json.dumps(usage["statements"]["jobs"]))
        given = {"timeout": module.params["timeout"], "rates": module.params["usage"].get("rates")}
        parts["budgets"] = attempt(lambda: budgets_result(options_for(module, BUDGETS_SPEC, given)))
        parts["counters"] = attempt(counters)
    connection.send(parts)


def last_backup(module: AnsibleModule) -> Part:
    last = read_last(module.params["config_dir"])
    return {**last._asdict(), "age_seconds": max(0, int(time.time()) - last.time)} if last else {}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    # The records have no reference cycles, so garbage collection would only take time.
    gc.disable()
    options, facts = module.params, {}
    parts = {"last": attempt(lambda: last_backup(module))}
    receiver, sender = multiprocessing.Pipe(duplex=False)
    # A daemon process is ended when the module exits without waiting for it.
    child = multiprocessing.get_context("fork").Process(target=send_accounting, args=(module, sender), daemon=True)
    if options["usage"]:
        child.start()
    sender.close()
    if options["facts"]:
        facts = attempt(lambda: facts_result(options_for(module, FACTS_SPEC, options["facts"]), module.check_mode))
    if options["usage"] and "msg" not in facts:
        try:
            parts.update(receiver.recv())
        except EOFError:
            parts["usage"] = {"msg": "The process that read usage ended early. Check whether it ran out of memory."}
    notes = facts.get("ansible_facts", {}).get("slurm", {}).get("notes", []) + parts.get("usage", {}).get("notes", [])
    for note in notes + [note["text"] for note in parts.get("budgets", {}).get("notes", [])]:
        module.warn(note)
    module.exit_json(changed=False, parts=parts, **facts)


if __name__ == "__main__":
    main()
