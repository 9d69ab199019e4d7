"""Which hosts and phases a run needs. A host that the survey found to be right is not visited again."""

from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host.managed_file import NOTHING, PARSED_FILES
from .._planning.hosts import Surveyed
from . import ssh_access
from .surveyed_files import SurveyedFiles


class Scope(NamedTuple):
    phases: list[str]
    hosts: list[str]  # those that take part
    to_check: list[str]  # those that must be compared with the plan before anything is written
    to_write: list[str]  # those that differ, and have nothing that could refuse the files
    pending: bool  # whether the primary has a change to make
    to_clear: list[str]  # those that may have files to remove, once all is done


def find_scope(plan: Plan, primary: Surveyed, present: Mapping[str, Surveyed]) -> Scope:
    """`present` has the hosts of the play that answered."""
    hosts = {name: host for name, host in present.items() if not host.options.has_left}
    retired = [name for name, host in present.items() if host.options.is_retired]
    has_journal = bool(primary.found.controller and primary.found.controller.has_journal)
    own = SurveyedFiles(plan, primary, plan.primary_files)
    pending = has_journal or bool(own.differing or own.going_with_the_change or plan.changing_elsewhere)
    manage_services, includes_others = primary.options.manage_services, "\nInclude " in plan.slurm_conf
    # The daemons of a host that shares its files must follow the change too, and adoption needs each node's gres.conf.
    all_are_concerned = pending and (manage_services or primary.options.adopt)
    to_check: list[str] = []
    to_write: list[str] = []
    to_clear: list[str] = []
    for name, host in hosts.items():
        files = SurveyedFiles(plan, host, plan.files_of(name, host.options.roles))
        if all_are_concerned or name in plan.unprepared:
            to_check.append(name)
        elif not _is_right(host, files):
            (to_write if _needs_only_writing(host, files) and not includes_others else to_check).append(name)
        if files.needs_clearing(pending and manage_services and "primary" not in host.options.roles):
            to_clear.append(name)
    # The steps on the primary are delegated, but some host has to run them.
    first = next((name for name, host in hosts.items() if "primary" in host.options.roles), next(iter(hosts), None))
    databases = [name for name, host in hosts.items() if host.options.manages_slurmdbd]
    logins = [name for name, host in hosts.items() if ssh_access.differs(plan, name, host)]
    prepares = bool(plan.unprepared or plan.ssh_users.keys() & logins)
    concerned = {first, *to_check, *to_write, *to_clear, *databases, *logins, *retired}
    phases = {
        "check": bool(to_check or databases or prepares),
        "review": True,
        "prepare": prepares,
        "review again": prepares,
        "write": True,
        "stop": manage_services and pending,
        "activate": manage_services,
        "finish": manage_services,
        "confirm": manage_services and pending,
        "undo": manage_services and pending,
        "clear": bool(to_clear or logins),
        "retire": not set(retired).isdisjoint(plan.retiring.leaving),
    }
    needed = [phase for phase, is_needed in phases.items() if is_needed]
    return Scope(needed, [name for name in present if name in concerned], to_check, to_write, pending, to_clear)


def with_changes_elsewhere(plan: Plan, primary: Surveyed, hosts: Mapping[str, Surveyed]) -> Plan:
    """A file that only other hosts' daemons read needs the journal, the confirmation and the way back too."""
    if plan.left_out.primary or not primary.options.manage_services:
        return plan
    changing: set[str] = set()
    own = {file.name for file in plan.primary_files}
    for name, host in hosts.items():
        if not host.options.has_left and (host.found.recorded or len(own) < len(plan.files)):
            files = SurveyedFiles(plan, host, plan.files_of(name, host.options.roles))
            is_in_use = "slurm.conf" in host.found.files and "primary" not in host.options.roles
            changes = [*files.differing, *files.going_with_the_change] if is_in_use else []
            changing.update(
                file.name
                for file in changes
                if file.on_change != NOTHING and (file.name not in own or file.name in plan.own_texts.get(name, ()))
            )
    return plan._replace(changing_elsewhere=sorted(changing))


def _is_right(host: Surveyed, files: SurveyedFiles) -> bool:
    options, found = host
    # Where only its files are at stake, the primary's are a matter for the review.
    left_to_review = "primary" in options.roles and "compute" not in options.roles and not options.is_managed
    return (
        found.follows_its_files
        and all(left_to_review and file.name in PARSED_FILES for file in files.differing)
        and files.have_their_traits
        and not any(file.name in found.files for file in files.dropped)
    )


def _needs_only_writing(host: Surveyed, files: SurveyedFiles) -> bool:
    """Whether the host takes every file as it is, and has nothing that could refuse one."""
    options, found = host
    if options.is_managed or options.fetches_files or "primary" in options.roles or not found.follows_its_files:
        return False
    if (found.has_slurmd and "compute" in options.roles) or files.dropped:
        return False
    return files.are_all_known and all(file.name in PARSED_FILES for file in files.differing)
