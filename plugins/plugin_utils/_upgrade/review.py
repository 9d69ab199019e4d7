"""Turns the hosts' surveys into refusals or a pending upgrade."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._hostlist import fold
from ...module_utils._slurm.host.upgrade_progress import Progress
from ...module_utils._slurm.settings import parse_release
from ...module_utils._slurm.upgrade.host_upgrade import Answer
from .._cluster_layout import other_cluster_refusals
from .._findings import by_finding
from .._planning.releases import oldest_peer
from .state import UpgradeState
from .window import release_of_protocol


def review(state: UpgradeState, answers: Mapping[str, Answer]) -> UpgradeState:
    """A resumed run surveys only nodes and clients. Their errors are reported when their batch is upgraded."""
    layout, others = state.layout, [*state.layout.nodes, *state.layout.clients]
    to_do = {host for host, answer in answers.items() if answer.needs_upgrade or answer.error}
    state = replace(
        state,
        layout=layout._replace(
            nodes=[host for host in layout.nodes if host in to_do],
            clients=[host for host in layout.clients if host in to_do],
        ),
        left_behind=[*state.left_behind, *(host for host in others if host not in answers)],
    )
    if state.progress:
        return replace(state, unfit={host: answer.error for host, answer in answers.items() if answer.error})
    if refusals := list(_refusals(state, answers)):
        return replace(state, error=" ".join(refusals))
    includes_controllers = not to_do.isdisjoint(layout.core)
    has_old_packages = all(answers[host].has_old_packages for host in layout.core)
    pending = Progress(state.options.version, state.old_release, includes_controllers, has_old_packages)
    return replace(state, pending=pending if to_do else None)


def _refusals(state: UpgradeState, answers: Mapping[str, Answer]) -> Iterator[str]:
    release = state.options.release
    if unreachable := [host for host in state.layout.core if host not in answers]:
        yield f"{fold(unreachable)} did not answer, and every controller and database host must be upgraded together."
    yield from by_finding((host, [answer.error]) for host, answer in answers.items() if answer.error)
    names = {host: answers[host].led_cluster for host in state.layout.controllers if host in answers}
    yield from other_cluster_refusals(names, "ClusterName is")
    primary = answers.get(state.layout.controllers[0], Answer())
    too_old = {
        *((hosts, own) for own, hosts in primary.node_releases.items()),
        *((host, answers[host].release) for host in (*state.layout.core, *state.layout.clients) if host in answers),
    }
    for hosts, own in sorted(too_old):
        if own and parse_release(own) < oldest_peer(release):
            yield (
                f"{hosts}: Slurm {own} does not work with a controller of {release}. "
                f"Run with upgrade_version={state.old_release} first."
            )
    for name, version in primary.other_clusters.items() if state.layout.databases else ():
        if release_of_protocol(version) < oldest_peer(release):
            yield (
                f"The cluster {name} shares this slurmdbd, and its Slurm {release_of_protocol(version)} does not work "
                f"with {release}. Upgrade that cluster to {oldest_peer(release)} or later first, or, if it no longer "
                "exists, remove it with `sacctmgr delete cluster`."
            )
    if not state.layout.databases and primary.slurmdbd_release and parse_release(primary.slurmdbd_release) < release:
        yield (
            f"The cluster's slurmdbd has Slurm {primary.slurmdbd_release}, and must be upgraded first. "
            "Put its host in slurm_database, or have it upgraded."
        )
