#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: _report_files
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Print the report and write its files on the control node (internal)
description:
  - Used by the role C(hpcops.cluster.report). Not part of the public interface.
  - It is an action plugin, so that the report is made once and never passes through a task's arguments or result.
attributes:
  check_mode:
    description: Prints the report and writes nothing.
    support: full
options:
  dir: {description: The folder for the files., type: path, required: true}
  formats:
    description: The kinds of file.
    type: list
    elements: str
    choices: [html, txt, json, csv, prom]
    required: true
  title: {description: The report's heading., type: str, required: true}
  timezone: {description: The zone that times are shown in., type: str}
  usage: {description: Whether usage was asked for., type: bool, required: true}
  refresh_seconds: {description: How often the page reloads itself., type: int, required: true}
  snapshots: {description: Whether to keep a dated copy of the JSON., type: bool, required: true}
  snapshot_days: {description: The age at which those copies are removed., type: int, required: true}
  max_jobs: {description: The most jobs in each table of the text., type: int, default: 500}
  accounts: {description: The accounts that the report is limited to., type: list, elements: str, default: []}
  mode: {description: The files' mode. The default follows the umask., type: raw}
  statements: {description: Whether statements were asked for., type: bool, default: false}
  publish: {description: Whether to make RV(archive)., type: bool, default: false}
"""

RETURN = r"""
archive:
  description: A temporary file on the control node, for M(hpcops.cluster._report_publish).
  returned: success
  type: str
dir:
  description: The folder's full path.
  returned: success
  type: str
files:
  description: The files and subfolders that were written.
  returned: success
  type: list
  elements: str
summary:
  description: Each cluster's main counts.
  returned: success
  type: dict
outcome:
  description: The lines that end the run. They say what was written, what could not be read, and what to do next.
  returned: success
  type: list
  elements: str
"""

from typing import Dict

# plugins/action/_report_files.py does the work.
ARGUMENT_SPEC: Dict[str, Dict[str, object]] = {
    "dir": {"type": "path", "required": True},
    "formats": {"type": "list", "elements": "str", "choices": ["html", "txt", "json", "csv", "prom"], "required": True},
    "title": {"type": "str", "required": True},
    "timezone": {"type": "str"},
    "usage": {"type": "bool", "required": True},
    "refresh_seconds": {"type": "int", "required": True},
    "snapshots": {"type": "bool", "required": True},
    "snapshot_days": {"type": "int", "required": True},
    "max_jobs": {"type": "int", "default": 500},
    "accounts": {"type": "list", "elements": "str", "default": []},
    "mode": {"type": "raw"},
    "statements": {"type": "bool", "default": False},
    "publish": {"type": "bool", "default": False},
}
