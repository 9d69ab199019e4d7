#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_claim
short_description: Name this run for the cluster's lock (internal)
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Used by a run of C(site.yml) that makes no plan, and no part of the public interface.
  - It is an action plugin, which reads the survey of the primary controller.
options: {}
"""

EXAMPLES = r"""
- name: The playbook calls it
  ansible.builtin.import_playbook: hpcops.cluster.site
"""

RETURN = r"""
claim: {description: The option of M(hpcops.cluster._slurm_lock)., returned: success, type: dict}
"""

from typing import Dict

ARGUMENT_SPEC: Dict[str, object] = {}
