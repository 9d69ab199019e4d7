"""Which hosts and phases a run needs. A host that the survey found to be right is not visited again."""

from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host.managed_file import ManagedFile, checksum, files_for
from ...module_utils._slurm.host.observed import Survey
from .._planning.hosts import Surveyed


class Scope(NamedTuple):
    phases: list[str]
    hosts: list[str]  # those that take part
    to_check: list[str]  # those that must be compared with the plan before anything is written
    to_write: list[str]  # those that differ, and have nothing that could refuse the files
    pending: bool  # whether the primary has a change to make


def find_scope(plan: Plan, primary: Surveyed, hosts: Mapping[str, Surveyed]) -> Scope:
    """`hosts` are those of the play that answered."""
    has_journal = bool(primary.found.controller and primary.found.controller.has_journal)
    pending = has_journal or not all(_has_text(primary.found, file) for file in plan.primary_files)
    manage_services = primary.options.manage_services
    # The daemons of a host that shares its files must follow the change too, and adoption needs each node's gres.conf.
    all_are_concerned = pending and (manage_services or primary.options.adopt)
    to_check: list[str] = []
    to_write: list[str] = []
    for name, host in hosts.items():
        if all_are_concerned or name in plan.unprepared:
            to_check.append(name)
        elif not _is_right(host, plan):
            (to_write if _needs_only_writing(host, plan) else to_check).append(name)
    # The steps on the primary are delegated, but some host has to run them.
    first = next((name for name, host in hosts.items() if "primary" in host.options.roles), next(iter(hosts), None))
    databases = [name for name, host in hosts.items() if host.options.manages_slurmdbd]
    concerned = {first, *to_check, *to_write, *databases}
    phases = {
        "check": bool(to_check or databases),
        "review": True,
        "prepare": bool(plan.unprepared),
        "review again": bool(plan.unprepared),
        "write": True,
        "stop": manage_services and pending,
        "activate": manage_services,
        "finish": manage_services,
        "confirm": manage_services and pending,
        "undo": manage_services and pending,
    }
    needed = [phase for phase, is_needed in phases.items() if is_needed]
    return Scope(needed, [name for name in hosts if name in concerned], to_check, to_write, pending)


def _is_right(host: Surveyed, plan: Plan) -> bool:
    options, found = host
    files = files_for(plan.files, options.roles)
    # Where only its files are at stake, the primary's are a matter for the review.
    left_to_review = "primary" in options.roles and "compute" not in options.roles and not options.is_managed
    return (
        found.follows_its_files
        and all(_has_text(found, file) or (left_to_review and file.is_for(["primary"])) for file in files)
        and all(_has_mode(found, file) for file in files)
    )


def _needs_only_writing(host: Surveyed, plan: Plan) -> bool:
    """Whether the host takes every file as it is, and has nothing that could refuse one."""
    options, found = host
    if options.is_managed or options.fetches_files or "primary" in options.roles:
        return False
    if (found.has_slurmd and "compute" in options.roles) or "\nInclude " in plan.slurm_conf:
        return False
    # The survey lists only slurm_config_dir itself, and what the collection has written.
    return all(
        found.files[file.name].checksum and _has_mode(found, file) if file.name in found.files else "/" not in file.name
        for file in files_for(plan.files, options.roles)
    )


def _has_mode(found: Survey, file: ManagedFile) -> bool:
    return file.name not in found.files or file.mode in (None, found.files[file.name].mode)


def _has_text(found: Survey, file: ManagedFile) -> bool:
    return file.name in found.files and found.files[file.name].checksum == checksum(file.text)
