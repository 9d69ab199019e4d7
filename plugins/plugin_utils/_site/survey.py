"""The first steps of a change: survey the primary controller, and then every host."""

import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from ...module_utils._errors import ClusterError
from ...module_utils._slurm.file_steps.survey import has_own_gres_conf, survey_files_and_hardware
from ...module_utils._slurm.host.observed import Controller
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.host.package_manager import WantedSoftware
from ...module_utils._slurm.site_steps import survey
from .._engine.host import Host, call
from .._engine.run import Run
from .._engine.steps import Results, reading
from .._inventory import Inventory
from .._planning.host_options import read_host_options, read_software
from .._planning.hosts import FOUND_HARDWARE, Hosts, Surveyed, read_hosts
from .._planning.listed_files import Template, read_templates
from .._planning.rest import has_rest
from .._planning.retired import Retirement, sort_out
from .._planning.slurmdbd import slurmdbd_conf
from .._planning.source_files import Rendered, SourceFiles
from . import slurmdbd


class Primary(NamedTuple):
    """The primary controller, which is surveyed even if --limit leaves it out."""

    name: str
    surveyed: Surveyed
    key: str  # protects the checksums of secret files
    retirement: Retirement
    templates: Sequence[Template]

    @property
    def options(self) -> HostOptions:
        return self.surveyed.options

    @property
    def controller(self) -> Controller:
        return cast(Controller, self.surveyed.found.controller)


class HostSurvey(NamedTuple):
    surveyed: Surveyed | None  # None for a host that is only asked for a Cray's or Moab's nodes
    rendered: Rendered = Rendered({}, [])
    reports: Mapping[str, Mapping[str, Any]] = {}
    slurmdbd_differs: bool = False
    slurmdbd_refusal: str = ""


def survey_primary(run: Run) -> Primary:
    return run.on_controller(reading("Survey the primary controller"), _survey_primary)


def survey_hosts(run: Run, primary: Primary, hosts: Collection[str]) -> Results[Surveyed]:
    """Survey only the hosts' files and software."""
    return run.try_in_parallel(reading("Survey the hosts"), dict.fromkeys(hosts, call(_survey_only, primary)))


def survey_for_change(host: Host, primary: Primary, discovers: bool) -> HostSurvey:
    """Also render the host's templates, since only its own task has all its variables, and check its slurmdbd."""
    earlier = host.inventory.task_vars.get(FOUND_HARDWARE)
    options = _options_of(host, primary)
    has_hardware = earlier or host.variables.get("slurm_hardware") or options.is_retired
    surveyed = _survey(host, primary, options, discovers and "compute" in options.roles and not has_hardware)
    if options.has_left:
        return HostSurvey(surveyed)
    found = HostSurvey(surveyed, render(host.inventory, host.name, primary.templates, host.inventory.task_vars))
    try:
        return found._replace(slurmdbd_differs=options.manages_slurmdbd and slurmdbd.configure(host, is_preview=True))
    except ClusterError as error:
        return found._replace(slurmdbd_refusal=str(error))


def render(inventory: Inventory, host: str, templates: Sequence[Template], variables: Mapping[str, Any]) -> Rendered:
    names = {"all", host, *variables["group_names"]}
    own = [item for item in templates if not item.hosts or names.intersection(item.hosts)]
    if not own:
        return Rendered({}, [])
    return SourceFiles(inventory.loader, variables).render(inventory.templar, host, own, variables)


def _survey_primary(host: Host) -> Primary:
    inventory, key = host.inventory, secrets.token_hex()
    inventory.layout.check_cluster_names(inventory.hostvars)
    variables = inventory.variables(host.name, role="slurm")
    hosts = read_hosts(inventory.hostvars, inventory.groups) if inventory.layout.retired else Hosts({}, {}, {})
    options = read_host_options(variables, is_primary=True, primary=None, has_rest=has_rest(inventory.groups))
    templates = read_templates(variables)
    found = host.run(survey.survey_primary, options, key, time.time(), sorted(hosts.gone_nodes))
    retired_nodes = cast(Controller, found.controller).retired_nodes
    retirement = sort_out(hosts, retired_nodes, inventory.limit, host.check_mode)
    return Primary(host.name, Surveyed(options, found), key, retirement, templates)


def _survey_only(host: Host, primary: Primary) -> Surveyed:
    return _survey(host, primary, _options_of(host, primary), discovers=False)


def _options_of(host: Host, primary: Primary) -> HostOptions:
    staying = primary.retirement.staying.get(host.name)
    return read_host_options(
        host.variables, host.name == primary.name, primary.options, has_jobs=bool(staying and staying.is_busy)
    )


def _survey(host: Host, primary: Primary, options: HostOptions, discovers: bool) -> Surveyed:
    if host.name == primary.name and options == primary.options and not (options.is_managed or discovers):
        return primary.surveyed
    if not (options.is_managed or primary.options.manage_services) and {"primary", "backup"}.isdisjoint(options.roles):
        found = host.run(survey_files_and_hardware, options, primary.key, discovers)
        if not has_own_gres_conf(options, found):
            return Surveyed(options, found)
    wanted = _wanted_software(host, options) if options.is_managed and not options.has_left else None
    return Surveyed(options, host.run(survey.survey_host, options, primary.key, time.time(), wanted, discovers))


def _wanted_software(host: Host, options: HostOptions) -> WantedSoftware:
    inventory, config = host.inventory, host.variables.get("slurmdbd_config")
    has_local_database = (
        options.manages_slurmdbd and slurmdbd_conf(config, "", inventory.hostvars, inventory.layout.databases)["local"]
    )
    return read_software(host.variables)._replace(mariadb=has_local_database)
