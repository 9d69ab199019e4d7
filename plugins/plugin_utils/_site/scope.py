"""Which hosts and steps a run needs. A host that the survey found up to date is not contacted again."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.conf.gres_conf import GresConf, read_gres_conf
from ...module_utils._slurm.host.managed_file import NOTHING, PARSED_FILES, texts_of
from .._planning.hosts import Surveyed
from . import logins
from .surveyed_files import SurveyedFiles


class Scope(NamedTuple):
    hosts: list[str]  # the hosts that take part in the run
    to_check: list[str]  # hosts that must be compared with the plan before anything is written
    to_write: list[str]  # hosts whose files differ and can be written without a check
    pending: bool  # whether the primary has a change to make
    to_clear: list[str]  # hosts that may have files to remove at the end
    prepares: bool  # whether some host needs packages, keys or a trial of its PAM stack first
    alike: dict[str, list[str]]  # for a node of `to_check`, the nodes of `to_write` for which its check may stand
    clears: bool  # whether some host has files to remove or a PAM stack to change at the end


def find_scope(plan: Plan, primary: Surveyed, present: Mapping[str, Surveyed]) -> Scope:
    """`present` holds the reachable hosts of the play."""
    hosts = {name: host for name, host in present.items() if not host.options.has_left}
    retired = [name for name, host in present.items() if host.options.is_retired]
    has_journal = bool(primary.found.controller and primary.found.controller.has_journal)
    own = SurveyedFiles(plan, primary, plan.primary_files)
    pending = has_journal or bool(own.differing or own.removed_during_change or plan.changing_elsewhere)
    manage_services, includes_others = primary.options.manage_services, "\nInclude " in plan.slurm_conf
    # Hosts with shared files must also reload their daemons, and adoption needs each node's gres.conf.
    affects_all_hosts = pending and (manage_services or primary.options.adopt)
    to_check: list[str] = []
    to_write: list[str] = []
    to_clear: list[str] = []
    kinds: dict[object, list[str]] = {}
    gres_conf = texts_of(plan.files).get("gres.conf", "")
    for name, host in hosts.items():
        files = SurveyedFiles(plan, host, plan.files_of(name, host.options.roles))
        if affects_all_hosts or name in plan.unprepared:
            to_check.append(name)
        elif _is_up_to_date(host, files):
            pass
        elif includes_others or not _has_only_parsed_files_to_write(host, files):
            to_check.append(name)
        elif host.found.has_slurmd and "compute" in host.options.roles:
            kinds.setdefault(_kind(host, files, gres_conf) or name, []).append(name)
        else:
            to_write.append(name)
        if files.needs_clearing(pending and manage_services and "primary" not in host.options.roles):
            to_clear.append(name)
    to_check += [names[0] for names in kinds.values()]
    to_write += [name for names in kinds.values() for name in names[1:]]
    servers = [name for name, host in hosts.items() if "primary" in host.options.roles or host.options.manages_slurmdbd]
    stacks = [name for name, host in hosts.items() if logins.differs(plan, name, host)]
    concerned = {*servers, *to_check, *to_write, *to_clear, *stacks, *retired}
    return Scope(
        hosts=[name for name in present if name in concerned],
        to_check=to_check,
        to_write=to_write,
        pending=pending,
        to_clear=to_clear,
        prepares=bool(plan.unprepared or plan.ssh_users.keys() & stacks),
        alike={names[0]: names[1:] for names in kinds.values() if names[1:]},
        clears=bool(to_clear or stacks),
    )


def with_changes_elsewhere(plan: Plan, primary: Surveyed, hosts: Mapping[str, Surveyed]) -> Plan:
    """A change to a file that only other hosts read also needs the journal, the confirmation and the rollback."""
    if plan.left_out.primary or not primary.options.manage_services:
        return plan
    changing: set[str] = set()
    own = {file.name for file in plan.primary_files}
    for name, host in hosts.items():
        if not host.options.has_left and (host.found.recorded or len(own) < len(plan.files)):
            files = SurveyedFiles(plan, host, plan.files_of(name, host.options.roles))
            is_in_use = "slurm.conf" in host.found.files and "primary" not in host.options.roles
            changes = [*files.differing, *files.removed_during_change] if is_in_use else []
            changing.update(
                file.name
                for file in changes
                if file.on_change != NOTHING and (file.name not in own or file.name in plan.own_texts.get(name, ()))
            )
    return plan._replace(changing_elsewhere=sorted(changing))


def _is_up_to_date(host: Surveyed, files: SurveyedFiles) -> bool:
    options, found = host
    # If only files are managed on the primary controller, the review step compares its files.
    left_to_review = "primary" in options.roles and "compute" not in options.roles and not options.is_managed
    return (
        found.follows_its_files
        and all(left_to_review and file.name in PARSED_FILES for file in files.differing)
        and files.have_planned_metadata
        and not any(file.name in found.files for file in files.dropped)
    )


def _kind(host: Surveyed, files: SurveyedFiles, gres_conf: str) -> object:
    """Nodes of one kind have the same software and the same old and new files. None if the node is like no other."""
    options, found = host
    old = tuple(found.files.get(name) for name in PARSED_FILES)
    if not found.node_kind or "\nInclude " in gres_conf or any(state and not state.checksum for state in old):
        return None
    lines = _parsed_gres(gres_conf).for_node(options.name)
    if any(key in line for line in lines for key in ("file", "multiplefiles")):
        return None
    return found.node_kind, tuple(options.roles), old, repr(lines), tuple(texts_of(files.planned).items())


@functools.lru_cache(maxsize=1)
def _parsed_gres(text: str) -> GresConf:
    return read_gres_conf("gres.conf", text)


def _has_only_parsed_files_to_write(host: Surveyed, files: SurveyedFiles) -> bool:
    """Whether only the checks of slurmd could reject the files."""
    options, found = host
    if options.is_managed or options.fetches_files or "primary" in options.roles or not found.follows_its_files:
        return False
    return not files.dropped and files.are_all_known and all(file.name in PARSED_FILES for file in files.differing)
