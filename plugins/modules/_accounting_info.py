#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE); SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _accounting_info
author: The hpcops.cluster maintainers
version_added: 0.2.0
short_description: Validate accounts, QOS and budgets against the database and a planned slurm.conf (internal)
description:
  - Run by M(hpcops.cluster._accounting_check) on the primary controller. Not part of the public interface.
  - Fails if applying the accounts, QOS or budgets would fail, or if the new slurm.conf would break a budget.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
options:
  config_dir: {description: The folder of the current slurm.conf., type: path, required: true}
  slurm_conf: {description: The planned slurm.conf's lines on accounting; by default the current file., type: str}
  release: {description: The controller's release; empty where none is known., type: str, required: true}
  pending: {description: Whether the run changes the controller's files., type: bool, required: true}
  reservations: {description: The entries of slurm_reservations; null to leave them out., type: list, elements: dict}
  tasks: {description: The result of M(hpcops.cluster._accounting_plan)., type: dict, required: true}
"""

RETURN = r"""
released: {description: The reservations that are to be changed or deleted., returned: success, type: list}
cluster: {description: The cluster's name., returned: success, type: str}
awaits_database: {description: Whether slurmdbd is to be used and did not answer., returned: success, type: bool}
differs: {description: Whether the database would change., returned: success, type: bool}
diffs: {description: What would change., returned: success, type: list}
notes: {description: The warnings that applying the changes would give., returned: success, type: list}
drift: {description: As M(hpcops.cluster.slurm_accounts) returns it., returned: success, type: list}
undeclared_budgets: {description: The accounts whose budget is only in the database., returned: success, type: list}
"""

import os
import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accounting.judge import judge
from ..module_utils._accounting.observe import Planned, observe, text_in_place
from ..module_utils._accounting.reservations import judge_reservations
from ..module_utils._accounting.wanted import read_wanted
from ..module_utils._errors import ClusterError, RefusedError
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.accounts.drift import find_drift
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.settings import parse_release

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "slurm_conf": {"type": "str", "no_log": True},
    "release": {"type": "str", "required": True},
    "pending": {"type": "bool", "required": True},
    "reservations": {"type": "list", "elements": "dict"},
    "tasks": {"type": "dict", "required": True},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options = module.params
    with failing_cleanly(module):
        wanted = read_wanted(options["tasks"], options["timeout"])
        release = parse_release(options["release"]) if options["release"] else None
        path = os.path.join(options["config_dir"], "slurm.conf")
        planned = Planned(path, options["slurm_conf"] or text_in_place(path), release, options["pending"])
        slurm, now = SlurmClient(runner_for(module)), int(time.time())
        seen = observe(slurm, planned, list(wanted.requests), wanted.declared.removes)
        try:
            verdict = judge(seen, wanted, now)
            accounts = verdict.accounts.after if verdict.accounts else None
            booked = judge_reservations(slurm, seen, options["reservations"], accounts, now)
        except ClusterError as error:
            raise RefusedError(f"Nothing was changed. {error}") from error
        diffs = verdict.diffs() + booked.diffs()
        module.exit_json(
            changed=False,
            cluster=seen.cluster,
            awaits_database=seen.after.has_slurmdbd and not seen.database,
            differs=bool(diffs),
            diffs=diffs,
            notes=verdict.notes + booked.warnings,
            released=[name for name, change in booked.changes.items() if change.before],
            drift=find_drift(verdict.accounts.after, wanted.declared) if verdict.accounts else [],
            undeclared_budgets=verdict.undeclared,
        )


if __name__ == "__main__":
    main()
