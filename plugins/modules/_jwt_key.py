#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _jwt_key
short_description: Install the JWT key on the controllers and database hosts that lack it (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
  - The action plugin stores the key with the plan on the control node, so that no task result contains the key.
options:
  step: {description: The step to run., type: str, required: true, choices: [obtain, install]}
  paths: {description: The paths to read or write the key., type: list, elements: str, default: []}
  key: {description: For V(install) the key in base64., type: str}
  owner: {description: The user who reads the key., type: str, default: root}
  state_dir: {description: StateSaveLocation., type: str, default: ""}
"""

RETURN = r"""
paths: {description: The paths where the key was installed., returned: after V(install), type: list}
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._errors import RefusedError
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.jwt_key import install_key, read_key

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["obtain", "install"]},
    "paths": {"type": "list", "elements": "str", "default": []},
    "key": {"type": "str", "no_log": True},
    "owner": {"type": "str", "default": "root"},
    "state_dir": {"type": "str", "default": ""},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, paths = module.params, module.params["paths"]
    with failing_cleanly(module):
        if options["step"] == "obtain":
            key = read_key(paths[0])
            if key is None:
                raise RefusedError(f"The JWT key {paths[0]} disappeared during this run. Run the playbook again.")
            module.exit_json(changed=False, key=base64.b64encode(key.encode("utf-8", "surrogateescape")).decode())
        if not module.check_mode:
            key = base64.b64decode(options["key"]).decode("utf-8", "surrogateescape")
            paths = install_key(paths, key, options["owner"], options["state_dir"])
        diff_text = "".join(f"write the JWT key to {path}\n" for path in paths)
        module.exit_json(changed=bool(paths), diff={"prepared": diff_text}, paths=paths)


if __name__ == "__main__":
    main()
