"""Compares the inventory with what the hosts know of their cluster. The cluster outranks the inventory."""

from collections.abc import Mapping

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.starting import NodeReports
from ...module_utils._slurm.host.observed import Membership
from .._planning.hosts import Surveyed


def check_membership(primary: Surveyed, hosts: Mapping[str, Surveyed], declared_name: str) -> None:
    """Only a host with a running daemon counts, so stopping its daemons releases a host from its cluster."""
    own, members = primary.found.membership, _members(hosts)
    if not own or not primary.options.manage_services:
        return
    names = {declared_name.lower(), own.cluster.lower() if own.is_controller else "", ""}
    if foreign := {name: found for name, found in members.items() if found.cluster.lower() not in names}:
        first = next(iter(foreign.values()))
        raise RefusedError(
            f"Nothing was changed. {fold(name for name in foreign if foreign[name].cluster == first.cluster)} runs a "
            f"daemon of the cluster {first.cluster}, and this inventory is for {declared_name}. Correct the inventory. "
            "To move a host between clusters, retire it from the first one, or stop its Slurm daemons."
        )
    installation = primary.found.installation
    aliases = {primary.options.name, installation.hostname.partition(".")[0] if installation else ""}
    others = {
        name: found for name, found in members.items() if found.controllers and aliases.isdisjoint(found.controllers)
    }
    if others and not own.is_controller:
        known, new = next(iter(others.values())).controllers[0], primary.options.name
        raise RefusedError(
            f"Nothing was changed. The cluster's controller is {known}, according to {fold(others)}, and the inventory "
            f"names {new}. {new} would start without the cluster's jobs, drains and reservations. Put {known} first in "
            f'slurm_controller. To move the controller, follow "Moving the controller" in docs/installing.md.'
        )


def node_reports(hosts: Mapping[str, Surveyed]) -> NodeReports:
    own = [host for host in hosts.values() if not host.options.has_left]
    jobs = {str(job): host.options.name for host in own for job in host.found.running_jobs}
    return NodeReports(jobs, bool(_members(hosts)))


def _members(hosts: Mapping[str, Surveyed]) -> dict[str, Membership]:
    """A retired host may already belong to another cluster."""
    found = {name: host.found.membership for name, host in hosts.items() if not host.options.has_left}
    return {name: membership for name, membership in found.items() if membership and membership.runs_a_daemon}
