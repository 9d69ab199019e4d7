"""The parts of the survey that inspect software and services, and not only files."""

import os

from ..._errors import ClusterError
from ..._known_hardware import FILE_NAME, MAX_MIB, load
from ..host import jwt_key
from ..host.applied_inventory import read_applied
from ..host.apt import Apt
from ..host.cluster_identity import id_for_a_new_cluster
from ..host.config_folder import ConfigFolder
from ..host.files import read_text
from ..host.installation_survey import slurmctld_release, survey_installation
from ..host.managed_file import ManagedFile
from ..host.observed import Controller, Survey
from ..host.options import HostOptions
from ..host.package_manager import WantedSoftware
from ..host.standing import standing_objections
from ..host.survey import files_in_use
from ..host.upgrade_progress import read_progress
from ..operations.unfinished import CHANGE_JOURNAL
from .host import HostUpdate
from .host_files import HostFiles


def survey_software(survey: Survey, host: HostOptions, wanted: WantedSoftware, sent_at: float) -> Survey:
    """Survey a host whose packages or services are managed."""
    installation = survey_installation(host.runner(), host, wanted, sent_at)
    return survey._replace(
        installation=installation, follows_its_files=survey.follows_its_files and _follows_its_files(host)
    )


def survey_controller(survey: Survey, host: HostOptions, sent_at: float) -> Survey:
    """Survey the primary, even if --limit excludes it. Only its Slurm user, clock and munge key are compared."""
    bare = host._replace(roles=[], manage_packages=False, manage_services=True)
    wanted = WantedSoftware(False, {}, None)
    installation = survey_installation(host.runner(), bare, wanted, sent_at) if host.is_managed else None
    return survey._replace(installation=installation, controller=_controller(host))


def with_jwt_keys(survey: Survey, host: HostOptions, survey_key: str) -> Survey:
    found = survey.installation
    return survey._replace(installation=found and found._replace(jwt_keys=jwt_key.checksums(host.jwt_keys, survey_key)))


def _controller(host: HostOptions) -> Controller:
    runner, path = host.runner(), os.path.join(host.config_dir, FILE_NAME)
    known = read_text(path, MAX_MIB) or ""
    load(known, path)
    upgrade = read_progress(host.config_dir)
    release = slurmctld_release(runner, upgrade is not None)
    vendor = Apt(runner, None).vendor_of("slurmctld") if release and runner.find("dpkg-query") else ""
    has_journal = os.path.exists(os.path.join(host.config_dir, CHANGE_JOURNAL))
    objections = standing_objections(host, only_own_node=False)
    found = Controller(known, str(release or ""), vendor, has_journal, objections, upgrade=upgrade)
    return found._replace(id_for_a_new_cluster=id_for_a_new_cluster(), applied_inventory=read_applied(host.config_dir))


def _follows_its_files(host: HostOptions) -> bool:
    """Return whether the host would need no change if its current files were the planned files."""
    folder = ConfigFolder(host.config_dir, host.name)
    texts, records = files_in_use(host, folder), folder.records.by_name
    if not texts["slurm.conf"]:
        return False
    files = [
        records[name].file._replace(text=text) if name in records else ManagedFile(name, text, is_sent=True)
        for name, text in texts.items()
        if text is not None
    ]
    try:
        result, _ = HostUpdate(host, HostFiles(host, files)).check()
    except ClusterError:
        # The later comparison with the plan reports the error if it matters.
        return False
    return not (result.differs or result.refusals or result.daemons)
