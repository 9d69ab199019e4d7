#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_backup_info
short_description: Read the record of the last backup, and compare the usage counters with the database (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
options:
  config_dir: {description: The folder of slurm.conf., type: path, required: true}
  counters: {description: Whether to ask for the counters and the sums., type: bool, required: true}
extends_documentation_fragment:
  - hpcops.cluster.commands
"""

RETURN = r"""
last: {description: The last backup if there is one., returned: success, type: dict}
counters: {description: The comparison if there is one., returned: success, type: dict}
unread: {description: Why V(last) or V(counters) could not be read., returned: success, type: dict}
"""

import time
from typing import Any, Callable, Dict, NamedTuple, Optional

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import ClusterError
from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.backup.counters import read_counters
from ..module_utils._slurm.backup.last import read_last
from ..module_utils._slurm.client import SlurmClient

ARGUMENT_SPEC = {
    "config_dir": {"type": "path", "required": True},
    "counters": {"type": "bool", "required": True},
    **command_options(),
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, unread = module.params, {}

    def read(name: str, reader: Callable[[], Optional[NamedTuple]]) -> Optional[Dict[str, Any]]:
        try:
            found = reader()
        except ClusterError as error:
            unread[name] = str(error)
            return None
        return found._asdict() if found else None

    with failing_cleanly(module):
        slurm = SlurmClient(runner_for(module))
        last = read("last", lambda: read_last(options["config_dir"]))
        age = last and max(0, int(time.time()) - last["time"])
        counters = read("counters", lambda: read_counters(slurm, int(time.time()))) if options["counters"] else None
        module.exit_json(changed=False, last=last and {**last, "age_seconds": age}, counters=counters, unread=unread)


if __name__ == "__main__":
    main()
