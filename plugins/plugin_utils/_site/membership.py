"""Compares the inventory with what the hosts know of their cluster. The cluster outranks the inventory."""

import re
from collections.abc import Iterable, Mapping

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.change.starting import NodeReports
from ...module_utils._slurm.conf.slurm_conf import read_slurm_conf
from ...module_utils._slurm.host.cluster_identity import IDENTITY_FILE, ClusterIdentity
from ...module_utils._slurm.host.observed import Membership
from ...module_utils._slurm.operations.identity import values_in
from .._planning.hosts import Surveyed
from .survey import Primary

# Parsing the lines of thousands of nodes again would be slow.
_IDENTITY_LINE = re.compile(r"(?im)^(?:ClusterName|AccountingStorage(?:Type|Host|BackupHost))=.*$")


def check_membership(primary: Surveyed, hosts: Mapping[str, Surveyed], declared_name: str) -> None:
    """Compare the files of the hosts that run a daemon. This also covers a cluster that has no identity yet."""
    own, members = primary.found.membership, _members(hosts)
    if not own or not primary.options.manage_services:
        return
    names = {declared_name.lower(), own.cluster.lower() if own.is_controller else "", ""}
    if foreign := {name: found for name, found in members.items() if found.cluster.lower() not in names}:
        first = next(iter(foreign.values()))
        raise RefusedError(
            f"Nothing was changed. {fold(name for name in foreign if foreign[name].cluster == first.cluster)} runs a "
            f"daemon of the cluster {first.cluster}, and this inventory is for {declared_name}. Correct the inventory. "
            "To move a host between clusters, retire it from the first one."
        )
    installation = primary.found.installation
    aliases = {primary.options.name, installation.hostname.partition(".")[0] if installation else ""}
    others = {
        name: found for name, found in members.items() if found.controllers and aliases.isdisjoint(found.controllers)
    }
    if others and not own.is_controller:
        raise _other_controller(next(iter(others.values())).controllers[0], others, primary)


def known_identity(primary: Surveyed, hosts: Mapping[str, Surveyed]) -> ClusterIdentity | None:
    """Return the identity that the hosts hold, if any. Raise if it contradicts the inventory."""
    own, held = primary.found.membership, _identities(hosts)
    if not own or not primary.options.manage_services:
        return None
    naming = (identity for identity in held.values() if primary.options.name in identity.controllers)
    known = own.identity or next(naming, None)
    if not own.is_controller and (held or known) and not (known and primary.options.name in known.controllers):
        first = known or next(iter(held.values()))
        holders = [name for name, identity in held.items() if identity.id == first.id] or [primary.options.name]
        raise _other_controller(first.controllers[0], holders, primary)
    if foreign := {name: identity for name, identity in held.items() if not known or identity.id != known.id}:
        first = next(iter(foreign.values()))
        raise RefusedError(
            f"Nothing was changed. {fold(name for name in foreign if foreign[name].id == first.id)} belongs to another "
            f"cluster: {first.name}, whose controller is {first.controllers[0]}. Correct the inventory. To move a host "
            f"between clusters, retire it from the first one. If that cluster no longer exists, remove {IDENTITY_FILE} "
            "from slurm_config_dir on the host."
        )
    return known


def with_identity(plan: Plan, primary: Primary, known: ClusterIdentity | None) -> Plan:
    """A cluster gets its identity in the first run that manages the services of its primary controller."""
    if not primary.options.manage_services or (plan.left_out.primary and not known):
        return plan
    conf = read_slurm_conf("The new slurm.conf", "\n".join(_IDENTITY_LINE.findall(plan.slurm_conf)))
    controllers = values_in(plan.slurm_conf, "SlurmctldHost|ControlMachine|BackupController")
    cluster_id = known.id if known else primary.controller.id_for_a_new_cluster
    names = [name for listed in controllers for name in listed.split(",")]
    identity = ClusterIdentity(cluster_id, conf.settings["clustername"], names, conf.slurmdbd_hosts)
    return plan._replace(files=[*plan.files, identity.as_file()], slurmdbd_hosts=known.slurmdbd_hosts if known else ())


def node_reports(hosts: Mapping[str, Surveyed]) -> NodeReports:
    own = [host for host in hosts.values() if not host.options.has_left]
    jobs = {str(job): host.options.name for host in own for job in host.found.running_jobs}
    return NodeReports(jobs, bool(_members(hosts) or _identities(hosts)))


def _members(hosts: Mapping[str, Surveyed]) -> dict[str, Membership]:
    """A retired host may already belong to another cluster."""
    found = {name: host.found.membership for name, host in hosts.items() if not host.options.has_left}
    return {name: membership for name, membership in found.items() if membership and membership.runs_a_daemon}


def _identities(hosts: Mapping[str, Surveyed]) -> dict[str, ClusterIdentity]:
    found = {name: host.found.membership for name, host in hosts.items() if not host.options.has_left}
    return {name: membership.identity for name, membership in found.items() if membership and membership.identity}


def _other_controller(known: str, hosts: Iterable[str], primary: Surveyed) -> RefusedError:
    new = primary.options.name
    return RefusedError(
        f"Nothing was changed. The cluster's controller is {known}, according to {fold(hosts)}, and the inventory "
        f"names {new}. {new} would start without the cluster's jobs, drains and reservations. Put {known} first in "
        f'slurm_controller. To move the controller, follow "Moving the controller" in docs/installing.md.'
    )
