"""Surveys a host before the cluster is planned.

Most imports are late: Python compiles the code on every run, and a node with unchanged files needs little of it.
"""

import platform
from typing import TYPE_CHECKING, Optional, Sequence

from ..._errors import ClusterError
from ..host.observed import Survey
from ..host.options import HostOptions
from ..host.survey import survey_files
from ..operations.step import StepContext

if TYPE_CHECKING:
    from ..host.package_manager import WantedSoftware


def survey_host(
    step: StepContext, host: HostOptions, key: str, sent_at: float, wanted: Optional["WantedSoftware"], discovers: bool
) -> Survey:
    """`key` protects the checksums of secret files. `wanted` is set if packages or services are managed."""
    survey = _survey_files(host, key)
    if wanted:
        from ..change.survey import survey_software, with_jwt_keys

        survey = with_jwt_keys(survey_software(survey, host, wanted, sent_at), host, key)
    slurmd = host.runner().find("slurmd")
    if slurmd and not host.is_managed:
        from ..host.node_kind import node_kind

        survey = survey._replace(node_kind=node_kind(slurmd))
    if host.manage_services and host.is_retired:
        from ..retire.remains import survey_remains

        survey = survey._replace(remains=survey_remains(host))
    return _with_hardware(step, host, survey) if discovers else survey


def survey_primary(step: StepContext, host: HostOptions, key: str, sent_at: float, retired: Sequence[str]) -> Survey:
    """`retired` has the node names of the retired hosts."""
    from ..change.survey import survey_controller, with_jwt_keys

    survey = with_jwt_keys(survey_controller(_survey_files(host, key), host, sent_at), host, key)
    if host.manage_services and retired and survey.controller:
        from ..retire.nodes import survey_nodes

        return survey._replace(controller=survey.controller._replace(retired_nodes=survey_nodes(host, retired)))
    return survey


def _survey_files(host: HostOptions, key: str) -> Survey:
    survey = survey_files(host, key)
    if {"primary", "backup"}.intersection(host.roles):
        from ..operations.identity import cluster_led_by

        survey = survey._replace(led_cluster=cluster_led_by(host))
    gres_conf = survey.files.get("gres.conf")
    if "compute" in host.roles and gres_conf and (host.adopt or not gres_conf.checksum):
        from ..host.standing import standing_objections

        survey = survey._replace(objections=standing_objections(host, only_own_node=True))
    return survey


def _with_hardware(step: StepContext, host: HostOptions, survey: Survey) -> Survey:
    """A node that is broken does not fail the run: it keeps its last known hardware."""
    from ..._discovery.machine import discover
    from ..._discovery.sysfs import Sysfs

    try:
        record, warnings = discover(platform.node().split(".")[0], Sysfs("/"), host.runner())
    except (ClusterError, OSError) as error:
        return survey._replace(undiscovered=str(error))
    step.warn(*(f"{record.name}: {warning}" for warning in warnings))
    return survey._replace(hardware=record.as_dict())
