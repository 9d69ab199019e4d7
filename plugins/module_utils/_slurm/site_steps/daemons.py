"""The steps that start, stop, reload or restart daemons, and that configure slurmdbd."""

import os
from typing import Dict, Mapping, Sequence

from ..._errors import ClusterError, CommandError
from ..change.accounting_link import broken_link
from ..change.registration import await_registration
from ..change.slurmdbd import SlurmdbdOptions, converge
from ..client import SlurmClient
from ..host.log_file import log_file_of
from ..host.options import HostOptions
from ..host.rest_check import check_slurmrestd
from ..host.services import Service
from ..host.slurmd_reload import reload_slurmd
from ..operations.step import StepContext


def manage_daemons(step: StepContext, host: HostOptions, actions: Mapping[str, str]) -> Dict[str, str]:
    """Return the error of each daemon that fails. One daemon's failure does not keep another from its action.

    The action `none` only records that nothing is pending, and `confirm` follows a reconfigure.
    """
    errors = {}
    for daemon, action in actions.items():
        try:
            if not step.check_mode:
                _apply(host, daemon, action)
            if action not in ("none", "confirm"):
                step.changes.append(f"{action} {daemon}")
        except (ClusterError, OSError) as error:
            errors[daemon] = str(error)
    return errors


def check_registration(step: StepContext, host: HostOptions, nodes: Sequence[str], may_be_off: Sequence[str]) -> None:
    slurm = SlurmClient(host.runner()).using(os.path.join(host.config_dir, "slurm.conf"))
    missing, message = await_registration(slurm, nodes, host.timeout)
    if missing:
        raise CommandError(message)
    # In check mode, a slurmdbd that the real run would start is still stopped.
    problem = "" if step.check_mode else broken_link(slurm, slurm.settings(), may_be_off, host.timeout)
    if problem:
        raise CommandError(problem)


def configure_slurmdbd(step: StepContext, host: HostOptions, options: SlurmdbdOptions, is_preview: bool) -> bool:
    """Return whether slurmdbd differs from the options. A preview changes nothing and reports no change."""
    result = converge(host.runner(), options._replace(config_dir=host.config_dir), step.check_mode or is_preview)
    step.warn(*result.notes)
    if not is_preview:
        step.changes += ["write slurmdbd.conf", *result.changes] if result.diff else result.changes
        step.diffs += result.diff
    return bool(result.changes or result.diff)


def _apply(host: HostOptions, daemon: str, action: str) -> None:
    service = Service(host.runner(), daemon, log_file_of(host, daemon))
    if daemon == "slurmd" and action in ("confirm", "reload"):
        reload_slurmd(service, host, was_told=action == "confirm")
    else:
        service.apply("reload" if action == "confirm" else action)
    if daemon == "slurmrestd" and action in ("start", "restart"):
        # Mark a restart as pending, so that the next run checks again if slurmrestd does not answer now.
        service.mark_pending("restart")
        check_slurmrestd(service, host)
        service.clear_pending()
