"""Makes the plan from the spec and the surveyed hosts. Nothing here touches a host."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

from ...module_utils import _known_hardware
from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Accounts, LeftOut, Plan, Retiring
from ...module_utils._slurm.host.managed_file import ManagedFile, texts_of
from ...module_utils._slurm.host.observed import Controller, Installation
from ...module_utils._slurm.host.packages import JWT_PLUGIN
from ...module_utils._slurm.host.state_folder import state_dir_in
from . import preflight, retired
from .cluster import describe_cluster
from .files.registry import needed_settings, render_files
from .hardware import resolve_hardware
from .host_options import roles_of
from .hosts import GROUPS, Hosts
from .jwt_key import plan_jwt_key
from .named_files import as_named
from .packages import choose
from .spec import ClusterSpec


def make_plan(
    spec: ClusterSpec,
    hosts: Hosts,
    controller: Controller,
    limit: Collection[str],
    primary: Installation | None = None,
    key_digest: str | None = None,
) -> Plan:
    """`limit` lists the play's hosts. `primary` is the controller's software. `key_digest` is for a supplied key."""
    if refusals := list(retired.refusals(hosts, spec.allowed)):
        raise RefusedError("Nothing was changed. " + " ".join(refusals))
    hardware = resolve_hardware(hosts, _known_hardware.load(controller.known_hardware), spec.allowed)
    choice = choose(hosts, controller, None if controller.release else spec.release())
    standing = [
        controller.objections,
        *(host.survey.found.objections for host in hosts.by_name.values() if host.survey),
    ]
    needed = needed_settings(spec, hosts, choice.oldest)
    cluster = describe_cluster(spec, hosts, hardware, choice.release, list(filter(None, standing)), needed)
    files = render_files(dataclasses.replace(cluster, has_slurm_user=bool(primary or controller.release)))
    groups_of, first = _groups_with_files(files, hosts), hosts.primary
    primary_groups = [group for group in GROUPS if first in hosts.groups.get(group, ())]
    primary_roles = [*roles_of(primary_groups, is_primary=True), *groups_of.get(first, ())]
    files = as_named(files, cluster, primary_roles)

    managed = {name: host.installation for name, host in hosts.by_name.items() if host.installation}
    uid = preflight.wanted_uid(spec.uid, [primary, *managed.values()])
    digest = key_digest or (primary.key_digest if primary else None)
    problems = choice.problems + preflight.problems(managed, primary, uid, digest)
    problems += preflight.misnamed_controllers(hosts, cluster.conf)
    if problems:
        raise RefusedError("Nothing was changed. " + " ".join(problems))

    jwt_key = plan_jwt_key(cluster, files, primary)
    awaits_jwt = first in managed and JWT_PLUGIN in managed[first].missing_commands
    others = [*hosts.of("slurm_controller")[1:], *hosts.of("slurm_database")]
    return Plan(
        files=files,
        known_hardware=_known_hardware.dump(hardware.known),
        warnings=[*cluster.warnings, *choice.notes],
        release=str(choice.release or ""),
        allow=spec.allowed.entries,
        configless=spec.configless,
        accounts=Accounts(list(spec.accounting.qos_names), list(spec.accounting.user_accounts)),
        left_out=_left_out(hosts, set(limit)),
        uid=uid,
        key_file=spec.key_file,
        state_dir=state_dir_in(cluster.conf.settings),
        may_be_off=[host.address or host.name for host in others if not host.installation],
        packages=choice.packages,
        unprepared={
            name: hosts.by_name[name].name
            for name, found in managed.items()
            if not preflight.is_prepared(found, digest) or name in jwt_key.lacking
        },
        # Slurm correctly rejects a node that lost hardware, so such a node need not register.
        must_register={
            host.inventory_name: host.name
            for host in hosts.of("slurm_compute")
            if host.installation and host.name not in hardware.shrunk
        },
        groups_of=groups_of,
        own_texts=_own_texts(spec, files),
        jwt_key=jwt_key,
        retiring=Retiring(
            hosts=list(hosts.retired),
            leaving=[name for name in hosts.retired if name not in hosts.staying],
            spool_dir=cluster.conf.settings.get("slurmdspooldir", "/var/spool/slurmd"),
        ),
        awaiting_packages=["authalttypes"] if awaits_jwt else [],
        primary_roles=primary_roles,
        config_dir=spec.config_dir,
        unreached=fold(host.name for host in hosts.of("slurm_compute") if not hosts.was_reached(host)),
    )


def _groups_with_files(files: Sequence[ManagedFile], hosts: Hosts) -> dict[str, list[str]]:
    groups_of: dict[str, list[str]] = {}
    for word in sorted({role for file in files for role in file.roles if role.startswith("group:")}):
        name = word.removeprefix("group:")
        for host in hosts.groups.get(name, [name]):
            groups_of.setdefault(host, []).append(word)
    return groups_of


def _own_texts(spec: ClusterSpec, files: Sequence[ManagedFile]) -> dict[str, dict[str, str]]:
    common, own = texts_of(files), defaultdict[str, dict[str, str]](dict)
    for listed in spec.files:
        for host, text in listed.text_by_host.items():
            if text != common[listed.name]:
                own[host][listed.name] = text
    return dict(own)


def _left_out(hosts: Hosts, inside: set[str]) -> LeftOut:
    controllers = hosts.groups["slurm_controller"]
    return LeftOut(
        primary=controllers[0] not in inside,
        hosts=fold(name for name in hosts.by_name if name not in inside and name not in hosts.retired),
        nodes=fold(host.name for host in hosts.of("slurm_compute") if host.inventory_name not in inside),
        controllers=[name for name in (*controllers, *hosts.retired_controllers) if name not in inside],
    )
