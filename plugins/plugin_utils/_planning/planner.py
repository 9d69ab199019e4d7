"""Everything that the role slurm decides on the control node, once for the cluster."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils import _known_hardware
from ...module_utils._errors import InputError, RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.accounts.declared import Declared
from ...module_utils._slurm.change.allow import parse_allow
from ...module_utils._slurm.conf.slurm_conf import SlurmConf
from ...module_utils._slurm.settings import parse_release
from .._budgets import entries
from . import preflight
from .build import build
from .hardware import resolve_hardware
from .hosts import Host, Hosts, read_hosts
from .packages import choose
from .values import flag

_INVENTORY_GROUPS = ("cray_admin", "moab_server")


def plan(
    variables: Mapping[str, Any],
    hostvars: Mapping[str, Mapping[str, Any]],
    groups: Mapping[str, Sequence[str]],
    limit: Sequence[str],
    controller: Mapping[str, Any],
    munge_key: str = "",
) -> dict[str, Any]:
    """`limit` has the play's hosts, `controller` is the primary's survey, and `munge_key` a supplied key in base64."""
    hosts = read_hosts(hostvars, groups)
    allowed = parse_allow(variables.get("slurm_allow"))
    last = _known_hardware.load(controller["known_hardware"])
    hardware = resolve_hardware(hosts, _reported(hostvars, groups), last, allowed)
    version = None if controller["release"] else variables.get("slurm_version")
    choice = choose(hosts, controller, parse_release(_version_text(version)) if version else None)
    configuration = build(variables, hosts, hardware, choice.release)

    surveyed = [host for host in hosts.by_name.values() if "uid" in host.survey]
    uid = preflight.wanted_uid(variables.get("slurm_uid"), controller, surveyed)
    digest = hashlib.sha256(base64.b64decode(munge_key)).hexdigest() if munge_key else controller.get("munge_digest")
    if surveyed:
        problems = choice.problems + preflight.problems(surveyed, controller, uid, digest)
        problems += _misnamed(hosts, configuration.conf)
        if problems:
            raise RefusedError("Nothing was changed. " + " ".join(problems))

    inside = set(limit)
    return {
        "files": configuration.files,
        "known_hardware": _known_hardware.dump(hardware.known),
        "warnings": [*configuration.warnings, *choice.notes],
        "release": str(choice.release or ""),
        "packages": choice.packages,
        "allow": allowed.entries,
        "configless": flag(variables, "slurm_configless", False),
        "uid": uid,
        "state_dir": configuration.conf.settings.get("statesavelocation", "/var/spool"),
        "unprepared": {
            host.inventory_name: host.name for host in surveyed if not preflight.is_prepared(host.survey, digest)
        },
        # The nodes that must register by the end. Slurm rejects one that shrank, as it should.
        "expected": {
            host.inventory_name: host.name
            for host in hosts.of("slurm_compute")
            if "uid" in host.survey and host.name not in hardware.shrunk
        },
        "may_be_off": [
            host.address or host.name
            for host in [*hosts.of("slurm_controller")[1:], *hosts.of("slurm_database")]
            if "uid" not in host.survey
        ],
        "left_out": {
            "primary": groups["slurm_controller"][0] not in inside,
            "hosts": fold(name for name in hosts.by_name if name not in inside),
            "nodes": fold(host.name for host in hosts.of("slurm_compute") if host.inventory_name not in inside),
            "controllers": [name for name in groups["slurm_controller"] if name not in inside],
        },
        "declared": _declared(variables),
    }


def _reported(
    hostvars: Mapping[str, Mapping[str, Any]], groups: Mapping[str, Sequence[str]]
) -> dict[str, Mapping[str, Any] | None]:
    reported = {}
    for group in _INVENTORY_GROUPS:
        if groups.get(group):
            variables = hostvars[groups[group][0]]
            # The role hardware registers __hardware_found on every host that it runs on.
            reported[group] = variables.get("__hardware_inventory", {} if "__hardware_found" in variables else None)
    return reported


def _version_text(version: Any) -> str:
    try:
        return f"{version:.2f}" if isinstance(version, float) else str(parse_release(str(version)))
    except InputError as error:
        raise InputError(f"slurm_version: {error}") from error


def _misnamed(hosts: Hosts, conf: SlurmConf) -> list[str]:
    """slurmctld runs only on a machine whose host name SlurmctldHost has."""
    names = {value.partition("(")[0] for value in conf.values("slurmctldhost")}

    def fits(host: Host) -> bool:
        own = host.survey.get("hostname")
        return not own or not names or bool(names & {own, own.partition(".")[0], "localhost"})

    return [
        f"{host.inventory_name}: its host name is {host.survey['hostname']}, and slurmctld would not start as "
        f"{host.name}. Change the host name, or set slurm_node_name to it."
        for host in hosts.of("slurm_controller")
        if not fits(host)
    ]


def _declared(variables: Mapping[str, Any]) -> dict[str, list[str]]:
    """The QOS, and each `user:account`, that exist by the time the files go live. The guards rely on them."""
    declared = Declared(entries(variables, "slurm_accounts"), entries(variables, "slurm_qos"))
    users = {f"{key.user}:{key.account}" for key in declared.associations if key.user}
    return {"qos": list(declared.qos), "users": sorted(users)}
