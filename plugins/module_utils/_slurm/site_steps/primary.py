"""The steps of a change on the primary controller."""

from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._hostlist import fold
from ..change import confirmation, controller
from ..change.difference import Change, read_change
from ..change.plan import AccountChanges, Plan
from ..change.primary import Primary, this_primary
from ..change.results import Outcome, Problem, RejectedNode, Review
from ..conf.slurm_conf import Keys
from ..host.managed_file import NOTHING
from ..host.options import HostOptions
from ..operations.step import UNLISTED, StepContext


class Planned(NamedTuple):
    plan: Plan  # without the files of the other hosts
    own_gres: Mapping[str, Sequence[Keys]]  # the lines that nodes have in a gres.conf of their own
    released: Sequence[str]  # the reservations that the run changes later
    accounts: AccountChanges = AccountChanges()


def review(step: StepContext, host: HostOptions, planned: Planned, staging: controller.Staging) -> Review:
    primary, change = _read(host, planned)
    if (staging.is_preview or step.check_mode) and host.manage_packages and not host.runner().find("scontrol"):
        # The daemon cannot be queried without Slurm's commands, which are not installed yet.
        primary = primary._replace(release=None)
    result, is_change = controller.stage(primary, change, staging, step.check_mode, step.warn)
    if is_change and not staging.is_preview:
        step.diffs += primary.folder.diff(change.wanted, change.current, change.files)
        # If services are managed, the files are written when they are activated.
        is_written = step.check_mode or not host.manage_services
        step.changes += _writes(result.replaced) if is_written and result.replaced else [UNLISTED]
    return result


def stop(step: StepContext, host: HostOptions, planned: Planned) -> Outcome:
    step.changes.append("stop slurmctld")
    return controller.stop(*_read(host, planned), step.warn)


def activate(step: StepContext, host: HostOptions, planned: Planned, action: str) -> Outcome:
    outcome = Outcome()
    if not step.check_mode:
        primary, change = _read(host, planned)
        outcome = controller.activate(primary, change, action, step.warn)
        step.changes += _writes(primary.folder.replaced(change.wanted, change.current, change.files))
    step.changes.append(UNLISTED if action == NOTHING else action)
    if outcome.goes_back:
        step.changes.append("load the previous configuration")
    return outcome


def confirm(
    step: StepContext, host: HostOptions, planned: Planned, nodes: Sequence[str], problems: Sequence[Problem]
) -> Outcome:
    return controller.confirm(*_read(host, planned), nodes, problems, step.warn)


def abandon(step: StepContext, host: HostOptions, planned: Planned, problems: Sequence[Problem]) -> Outcome:
    return controller.abandon(*_read(host, planned), problems, step.warn)


def read_previous(step: StepContext, host: HostOptions, planned: Planned) -> Dict[str, Optional[str]]:
    return dict(_read(host, planned)[1].previous_for_all())


def undo(step: StepContext, host: HostOptions, planned: Planned, error: str) -> Outcome:
    step.changes.append("load the previous configuration")
    return controller.undo(*_read(host, planned), error, step.warn)


def lift_drains(step: StepContext, host: HostOptions, rejected: Mapping[str, RejectedNode]) -> List[str]:
    """Return the nodes that are still drained."""
    restored = confirmation.lift_drains(this_primary(host).live_slurm(), rejected, host.timeout)
    resumed = [name for name in restored if not rejected[name].earlier_reason]
    step.report([f"resume {fold(resumed)}"] if resumed else [])
    return [name for name, node in rejected.items() if not node.earlier_reason and name not in restored]


def _writes(names: Iterable[str]) -> List[str]:
    return [f"write {name}" for name in names]


def _read(host: HostOptions, planned: Planned) -> Tuple[Primary, Change]:
    primary = this_primary(host)
    change = read_change(primary, planned.plan, planned.own_gres)
    return primary, change._replace(released=planned.released, accounts=planned.accounts)
