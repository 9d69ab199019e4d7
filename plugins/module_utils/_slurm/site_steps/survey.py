"""Surveys a host before the cluster is planned: its files and hardware, and also its software and services."""

from typing import Optional, Sequence

from ..change.survey import survey_controller, survey_software, with_jwt_keys
from ..file_steps.survey import has_own_gres_conf, survey_files_and_hardware
from ..host import pam_stack
from ..host.files import read_text
from ..host.observed import FileState, Survey
from ..host.options import HostOptions
from ..host.package_manager import WantedSoftware
from ..host.running_jobs import jobs_here
from ..host.ssh_login import policy_in_force
from ..host.standing import standing_objections
from ..operations.identity import cluster_led_by, membership_of
from ..operations.step import StepContext


def survey_host(
    step: StepContext, host: HostOptions, key: str, sent_at: float, wanted: Optional[WantedSoftware], discovers: bool
) -> Survey:
    """`wanted` is set if packages or services are managed."""
    survey = survey_files_and_hardware(step, host, key, discovers)
    survey = survey._replace(membership=membership_of(host), running_jobs=jobs_here()[0] if survey.has_slurmd else ())
    if {"primary", "backup"}.intersection(host.roles):
        survey = survey._replace(led_cluster=cluster_led_by(host))
    if has_own_gres_conf(host, survey):
        survey = survey._replace(objections=standing_objections(host, only_own_node=True))
    if host.manage_services and "pam_slurm_adopt" in (read_text(pam_stack.PATH) or ""):
        policy = policy_in_force(host.runner())
        survey.files.update({} if policy is None else {pam_stack.PATH: FileState(policy, None)})
    if wanted:
        survey = with_jwt_keys(survey_software(survey, host, wanted, sent_at), host, key)
    if host.manage_services and host.is_retired:
        # Imported late: Python compiles the code on every run, and few runs need it.
        from ..retire.remains import survey_remains

        survey = survey._replace(remains=survey_remains(host))
    return survey


def survey_primary(step: StepContext, host: HostOptions, key: str, sent_at: float, retired: Sequence[str]) -> Survey:
    """`retired` has the node names of the retired hosts."""
    survey = survey_host(step, host, key, sent_at, None, discovers=False)
    survey = with_jwt_keys(survey_controller(survey, host, sent_at), host, key)
    if host.manage_services and retired and survey.controller:
        from ..retire.nodes import survey_nodes

        return survey._replace(controller=survey.controller._replace(retired_nodes=survey_nodes(host, retired)))
    return survey
