"""Surveys the hosts, and turns the inventory and the surveys into the plan."""

from collections.abc import Mapping
from typing import NamedTuple

from ansible.utils.display import Display

from ...module_utils._errors import InputError
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.starting import NodeReports
from ...module_utils._slurm.host.keys import digest
from .._cluster_layout import RETIRED, refuse_other_clusters
from .._engine.host import Host, call
from .._engine.run import Run, raise_errors
from .._engine.steps import reading
from .._hostvars import OTHERS
from .._inventory import Inventory
from .._key_file import read_key
from .._planning.hosts import GROUPS, Hosts, Surveyed, read_hosts
from .._planning.planner import make_plan
from .._planning.source_files import SourceFiles
from .._planning.spec import read_spec
from .._planning.ssh_users import read_ssh_users
from .._typos.check import WatchedHostVars, check_variables
from .hardware import read_reports, reporting_hosts
from .membership import check_membership, known_identity, node_reports, with_identity
from .scope import Scope, find_scope, with_changes_elsewhere
from .survey import HostSurvey, Primary, render, survey_for_change, survey_primary


class PlannedChange(NamedTuple):
    plan: Plan
    scope: Scope
    primary: Primary
    controllers: list[str]  # the primary first
    surveys: Mapping[str, HostSurvey]  # of the hosts that take part
    absent: list[str]  # the play's hosts that have failed or are unreachable
    retire_timeout: int
    node_reports: NodeReports = NodeReports()


def plan_change(run: Run, discovers: bool, skips_accounts: bool) -> PlannedChange:
    """With `discovers`, the survey also does the work of the role `hardware`, which saves a task on every node."""
    primary = survey_primary(run)
    hosts, sources = run.decide(lambda inventory: (inventory.batch, list(reporting_hosts(inventory).values())))
    calls = dict.fromkeys(hosts, call(_survey, primary, discovers))
    results = run.try_in_parallel(reading("Survey the hosts"), calls)
    needed = {primary.name, *(sources if discovers else ())}
    problems = {**results.errors, **results.unreachable}
    raise_errors({host: error for host, error in problems.items() if host in needed}, "Nothing was changed.")
    run.fail_hosts(results.errors)
    return run.decide(lambda inventory: _plan(inventory, primary, results.values, skips_accounts))


def _survey(host: Host, primary: Primary, discovers: bool) -> HostSurvey:
    if not discovers:
        return survey_for_change(host, primary, False)
    reports = read_reports(host)
    if {*GROUPS, RETIRED}.isdisjoint(host.inventory.task_vars["group_names"]):
        return HostSurvey(None, reports=reports)
    return survey_for_change(host, primary, True)._replace(reports=reports)


def _plan(
    inventory: Inventory, primary: Primary, surveys: Mapping[str, HostSurvey], skips_accounts: bool
) -> PlannedChange:
    variables, hostvars = inventory.variables(primary.name, role="slurm"), WatchedHostVars(inventory.hostvars)
    present = {name: found.surveyed for name, found in surveys.items() if found.surveyed}
    reports = {group: report for found in surveys.values() for group, report in found.reports.items()}
    retirement = primary.retirement
    hosts = read_hosts(hostvars, inventory.groups, present, reports, retirement.staying)
    check_variables(hostvars, inventory.task_vars, variables.get(OTHERS), None, Display().warning)
    spec = read_spec(variables, _sources(inventory, primary, surveys), skips_accounts)
    cluster_name = str(variables.get("slurm_cluster_name") or "")
    _refuse_controllers_of_other_clusters(hosts, primary.surveyed, cluster_name)
    check_membership(primary.surveyed, present, cluster_name)
    identity = known_identity(primary.surveyed, present)
    has_key = spec.key_file and primary.options.is_managed
    key_digest = digest(read_key(inventory, spec.key_file)) if has_key else None

    def plan_for(hosts: Hosts) -> Plan:
        installation = primary.surveyed.found.installation
        plan = make_plan(spec, hosts, primary.controller, inventory.limit, installation, key_digest)
        return with_identity(plan, primary, identity)

    plan = plan_for(hosts)
    retiring = plan.retiring._replace(nodes=list(retirement.retiring.values()))
    if retirement.staying != retirement.staying_for_good:
        final = read_hosts(hostvars, inventory.groups, present, reports, retirement.staying_for_good)
        retiring = retiring._replace(final_files=plan_for(final).primary_files)
    plan = plan._replace(retiring=retiring, survey_key=primary.key, ssh_users=read_ssh_users(hosts, inventory.hostvars))
    plan = with_changes_elsewhere(plan, primary.surveyed, present)
    scope = find_scope(plan, primary.surveyed, present)
    return PlannedChange(
        plan=plan,
        scope=scope,
        primary=primary,
        controllers=inventory.layout.controllers,
        surveys={name: surveys[name] for name in scope.hosts},
        absent=[name for name in inventory.limit if name not in surveys],
        retire_timeout=spec.retire_timeout,
        node_reports=node_reports(present),
    )


def _sources(inventory: Inventory, primary: Primary, surveys: Mapping[str, HostSurvey]) -> SourceFiles:
    rendered = {name: found.rendered for name, found in surveys.items()}
    if primary.templates and primary.name not in rendered:
        variables = {**inventory.task_vars, **WatchedHostVars(inventory.hostvars).untemplated(primary.name)}
        rendered[primary.name] = render(inventory, primary.name, primary.templates, variables)
    if errors := [error for found in rendered.values() for error in found.errors]:
        raise InputError(errors[0])
    # The primary controller's text comes first.
    names = sorted(rendered, key=lambda name: name != primary.name)
    return SourceFiles(inventory.loader, inventory.task_vars, {name: rendered[name].texts for name in names})


def _refuse_controllers_of_other_clusters(hosts: Hosts, primary: Surveyed, declared_name: str) -> None:
    backups = hosts.of("slurm_controller")[1:]
    names = {host.inventory_name: host.survey.found.led_cluster for host in backups if host.survey}
    refuse_other_clusters({hosts.primary: primary.found.led_cluster or declared_name, **names}, "ClusterName is")
