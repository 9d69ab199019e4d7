#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _report_publish
author: The hpcops.cluster maintainers
version_added: 0.3.0
short_description: Write a report's files on the host that it is published to (internal)
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
  - All files arrive in one archive, because a task for each of thousands of statements would take an hour.
attributes:
  check_mode:
    description: The report has no files in check mode, so the role does not run this module.
    support: none
options:
  archive: {description: The archive from M(hpcops.cluster._report_files). It is removed., type: path, required: true}
  dir: {description: The folder for the files., type: path, required: true}
"""

import gzip
import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import remove_file
from ..module_utils._module import failing_cleanly
from ..module_utils._report_folder import Delivery, deliver

ARGUMENT_SPEC = {"archive": {"type": "path", "required": True}, "dir": {"type": "path", "required": True}}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC)
    with failing_cleanly(module):
        try:
            with gzip.open(module.params["archive"], "rt", encoding="utf-8") as file:
                content = json.load(file)
        finally:
            remove_file(module.params["archive"])
        folder = os.path.abspath(module.params["dir"])
        deliver(folder, content["files"], Delivery(**content["delivery"]), content["most"])
        module.exit_json(changed=True)


if __name__ == "__main__":
    main()
