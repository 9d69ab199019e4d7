"""Surveys a host's files and hardware."""

import platform

from ..._discovery.machine import discover
from ..._discovery.sysfs import Sysfs
from ..._errors import ClusterError
from ..host.node_kind import node_kind
from ..host.observed import Survey
from ..host.options import HostOptions
from ..host.survey import survey_files
from ..operations.step import StepContext


def survey_files_and_hardware(step: StepContext, host: HostOptions, key: str, discovers: bool) -> Survey:
    """`key` protects the checksums of secret files. If discovery fails, the node keeps its last known hardware."""
    survey, slurmd = survey_files(host, key), host.runner().find("slurmd")
    if slurmd and not host.is_managed:
        survey = survey._replace(node_kind=node_kind(slurmd))
    if not discovers:
        return survey
    try:
        record, warnings = discover(platform.node().split(".")[0], Sysfs("/"), host.runner())
    except (ClusterError, OSError) as error:
        return survey._replace(undiscovered=str(error))
    step.warn(*(f"{record.name}: {warning}" for warning in warnings))
    return survey._replace(hardware=record.as_dict())


def has_own_gres_conf(host: HostOptions, survey: Survey) -> bool:
    """Whether the node has a gres.conf that is not yet ours, whose faults the plan must know."""
    found = survey.files.get("gres.conf")
    return bool("compute" in host.roles and found and (host.adopt or not found.checksum))
