"""The checks on the hosts that precede a change."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.change.results import HostResult
from ...module_utils._slurm.host.managed_file import ManagedFile
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.site_steps import hosts, logins
from .._engine.host import Host, call, remote
from .._engine.steps import reading
from .._findings import by_finding
from .logins import hosts_to_restrict
from .participants import Participants
from .preparing import unprepared_hosts
from .scope import Scope
from .survey import HostSurvey


class _Checks(NamedTuple):
    """What to check on one host."""

    files: list[ManagedFile] | None
    is_new: bool
    restricts_logins: bool


class _Findings(NamedTuple):
    result: HostResult | None
    refusals: list[str]


def check_hosts(cluster: Participants, scope: Scope, surveys: Mapping[str, HostSurvey]) -> dict[str, HostResult]:
    """Compare the hosts with the plan, and raise if any host cannot take it."""
    plan, new, slurm_conf = cluster.plan, unprepared_hosts(cluster), cluster.plan.slurm_conf

    def check(title: str, compared: Collection[str], restricted: Collection[str]) -> dict[str, _Findings]:
        calls = {}
        for name, host in cluster.hosts.items():
            if name in compared or name in restricted:
                checks = _Checks(cluster.files_of(name) if name in compared else None, name in new, name in restricted)
                calls[name] = call(_check_host, host.options, checks, slurm_conf, plan.may_be_off)
        return cluster.take_step(reading(title), calls)

    found = check("Compare the hosts with the plan", set(scope.to_check), set(hosts_to_restrict(cluster)))
    uncovered = {
        other for name, others in scope.alike.items() if not _holds_for_its_kind(found.get(name)) for other in others
    }
    found.update(check("Compare the other nodes with the plan", uncovered, ()))
    refusals = [(name, findings.refusals) for name, findings in found.items()]
    refusals += [(name, [survey.slurmdbd_refusal]) for name, survey in surveys.items() if survey.slurmdbd_refusal]
    if new:
        nodes = list(plan.unprepared.values())
        network = remote(hosts.check_network, cluster.primary.options, slurm_conf, nodes, plan.may_be_off)
        title = "Check name resolution and connections to the database and the new nodes"
        refusals.append((cluster.controllers[0], cluster.run.on_controller(reading(title), network)))
    _refuse("Nothing was changed.", refusals)
    return {name: findings.result for name, findings in found.items() if findings.result}


def check_prepared_hosts(cluster: Participants, to_check: Sequence[str]) -> dict[str, HostResult]:
    names = set(to_check).intersection(unprepared_hosts(cluster))
    calls = {
        name: remote(hosts.check_host, host.options, cluster.files_of(name), False)
        for name, host in cluster.hosts.items()
        if name in names
    }
    found = cluster.take_step(reading("Check the prepared hosts again"), calls)
    refusals = [(name, result.refusals) for name, result in found.items()]
    _refuse("The new hosts have their packages; nothing else was changed.", refusals)
    return found


def _check_host(host: Host, options: HostOptions, checks: _Checks, slurm_conf: str, may_be_off: list[str]) -> _Findings:
    refusals = host.run(hosts.check_network, options, slurm_conf, None, may_be_off) if checks.is_new else []
    result = None if checks.files is None else host.run(hosts.check_host, options, checks.files, checks.is_new)
    if checks.restricts_logins:
        refusals += host.run(logins.restriction_refusals, options)
    return _Findings(result, [*refusals, *(result.refusals if result else ())])


def _holds_for_its_kind(findings: _Findings | None) -> bool:
    return bool(findings and findings.result and findings.result.holds_for_its_kind and not findings.refusals)


def _refuse(preface: str, refusals: Sequence[tuple[str, Sequence[str]]]) -> None:
    if sentences := by_finding(refusals):
        raise RefusedError(" ".join([preface, *sentences]))
