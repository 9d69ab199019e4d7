#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: _slurm_host_info
short_description: Survey a host before the cluster is planned (internal)
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Used by the role C(hpcops.cluster.slurm). Not part of the public interface.
extends_documentation_fragment:
  - hpcops.cluster.host
  - hpcops.cluster.repository
options:
  controller: {description: Survey it as the primary controller., type: bool, default: false}
  claim: {description: The run that must first be admitted to the cluster., type: dict}
  discover: {description: Also discover its hardware., type: bool, default: false}
  sent_at: {description: The control node's time in seconds since the epoch., type: float, required: true}
  key: {description: This run's key for the checksums of secret files., type: str, required: true}
  mariadb: {description: Whether the host runs slurmdbd's database., type: bool, default: false}
  retired: {description: For the primary the names of the retired hosts' nodes., type: list, elements: str, default: []}
  package_names: {description: The site's own package name for each command., type: dict, default: {}}
"""

RETURN = r"""
survey: {description: The survey's results., returned: success, type: dict}
undiscovered: {description: Why discovery failed., returned: when discovery failed, type: str}
ansible_facts: {description: As from M(hpcops.cluster.hardware_facts)., returned: after discovery, type: dict}
"""

import platform
from typing import Dict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._discovery.machine import discover
from ..module_utils._discovery.sysfs import Sysfs
from ..module_utils._errors import ClusterError
from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.host.options import HOST_OPTION, HostOptions
from ..module_utils._slurm.host.package_manager import REPOSITORY_OPTION, Repository, WantedSoftware
from ..module_utils._slurm.host.survey import survey_files

ARGUMENT_SPEC = {
    "host": HOST_OPTION,
    "controller": {"type": "bool", "default": False},
    "claim": {"type": "dict"},
    "discover": {"type": "bool", "default": False},
    "sent_at": {"type": "float", "required": True},
    "key": {"type": "str", "required": True, "no_log": True},
    "mariadb": {"type": "bool", "default": False},
    "retired": {"type": "list", "elements": "str", "default": []},
    "package_names": {"type": "dict", "default": {}},
    "repository": REPOSITORY_OPTION,
}


def discovered(module: AnsibleModule, host: HostOptions) -> Dict[str, object]:
    """A node that is broken does not fail the run: it keeps its last known hardware."""
    try:
        record, warnings = discover(platform.node().split(".")[0], Sysfs("/"), host.runner())
    except (ClusterError, OSError) as error:
        return {"undiscovered": str(error)}
    for warning in warnings:
        module.warn(f"{record.name}: {warning}")
    return {"ansible_facts": {"node_hardware": record.as_dict()}}


def exit_unless_admitted(module: AnsibleModule, host: HostOptions) -> None:
    """The survey of the primary controller makes this check, which saves every run a task."""
    from ..module_utils._slurm.operations.admission import BusyError, Claim, check_admission

    try:
        check_admission(host.config_dir, Claim.from_dict(module.params["claim"]), host.manage_services)
    except BusyError as error:
        module.exit_json(changed=False, busy=error.as_dict())


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    options, host = module.params, HostOptions(**module.params["host"])
    with failing_cleanly(module):
        if options["claim"]:
            exit_unless_admitted(module, host)
        survey = survey_files(host, options["key"])
        if {"primary", "backup"}.intersection(host.roles):
            from ..module_utils._slurm.operations.identity import cluster_led_by

            survey = survey._replace(led_cluster=cluster_led_by(host))
        if options["controller"] or (host.is_managed and not host.has_left):
            # Imported late: modules are compiled on every run, and this code would add a third on a files-only host.
            from ..module_utils._slurm.change.survey import survey_controller, survey_software, with_jwt_keys

            repository = Repository(**options["repository"]) if options["repository"] else None
            wanted = WantedSoftware(options["mariadb"], options["package_names"], repository)
            add = survey_controller if options["controller"] else survey_software
            survey = with_jwt_keys(add(survey, host, wanted, options["sent_at"]), host, options["key"])
        if host.manage_services and (host.is_retired or options["retired"]):
            from ..module_utils._slurm.retire.survey import survey_retirement

            survey = survey_retirement(survey, host, options["retired"])
        gres_conf = survey.files.get("gres.conf")
        if "compute" in host.roles and gres_conf and (host.adopt or not gres_conf.checksum):
            from ..module_utils._slurm.host.standing import standing_objections

            survey = survey._replace(objections=standing_objections(host, only_own_node=True))
        module.exit_json(
            changed=False, survey=survey.as_dict(), **(discovered(module, host) if options["discover"] else {})
        )


if __name__ == "__main__":
    main()
