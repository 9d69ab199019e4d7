"""Checks, before a node is drained, whether its later removal would be refused."""

from typing import Mapping, Sequence

from ..._errors import RefusedError
from ..._hostlist import fold
from ..change.allow import parse_allow
from ..change.difference import read_change
from ..change.losses import at_risk, concerning, in_words
from ..change.plan import Plan
from ..change.primary import Primary
from ..change.review import guard, try_files
from ..conf.slurm_conf import Keys


def review_removal(primary: Primary, plan: Plan, own_gres: Mapping[str, Sequence[Keys]], is_preview: bool) -> None:
    nodes, allowed = plan.retiring.nodes, parse_allow(plan.allow)
    final = plan._replace(
        files=list(plan.retiring.final_files or plan.files), allow=[*plan.allow, f"remove_node:{fold(nodes)}"]
    )
    change = read_change(primary, final, own_gres)
    included = [name for name in nodes if name in change.new.conf.nodes]
    if included:
        raise RefusedError(
            f"Nothing was changed. {fold(included)} is retired, but a file that slurm.conf includes defines it. "
            "Drain the node, wait until it has no jobs, and remove it from that file."
        )
    if plan.left_out.primary:
        raise RefusedError(
            f"Nothing was changed. Retiring {fold(nodes)} changes the controller's files, but --limit excludes "
            "the controller. Add slurm_controller to the limit."
        )
    if not plan.retiring.final_files:
        # The current change removes the nodes, and that change has its own review.
        return
    try_files(primary, change, is_preview, lambda _: None)
    prediction = guard(primary, change, {}).prediction
    if not prediction.before or allowed.covers("change", change.id):
        return
    losses = at_risk(prediction.before) if prediction.losses is None else prediction.losses
    losses = concerning(losses, set(allowed.refused("remove_node", nodes)), set())
    waiting = {number: job for number, job in losses.jobs.items() if not job.is_running}
    losses = losses._replace(jobs=waiting, drains={})
    if losses:
        raise RefusedError(
            f"Nothing was changed. Retiring {fold(nodes)} would lose {in_words(losses)}. Assign other nodes, or "
            f'add "remove_node:{fold(nodes)}" to slurm_allow. Running jobs are waited for either way.'
        )
