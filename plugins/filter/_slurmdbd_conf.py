"""Computes slurmdbd.conf on the control node."""

DOCUMENTATION = r"""
name: _slurmdbd_conf
author: The hpcops.cluster maintainers
version_added: 0.1.0
short_description: Compute slurmdbd.conf (internal)
description:
  - Used by the role C(hpcops.cluster.slurmdbd). Not part of the public interface.
options:
  _input: {description: The variable C(slurmdbd_config)., type: dict, required: true}
  password: {description: The variable C(slurmdbd_password)., type: str, required: true}
  hostvars: {description: Ansible's variable of that name., type: dict, required: true}
  groups: {description: Ansible's variable of that name., type: dict, required: true}
  own: {description: The variables C(slurm_config) and C(slurm_use_defaults)., type: dict, required: true}
"""

RETURN = r"""
_value:
  description: The file's lines without the password, the password, and whether the database is on the same host.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._filters import as_filter
from ..plugin_utils._planning.slurmdbd import conf_in_cluster


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_slurmdbd_conf": as_filter(conf_in_cluster)}
