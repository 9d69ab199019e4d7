"""Reads the variables that control how one host is managed."""

from collections.abc import Mapping, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._errors import InputError
from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.host.package_manager import Repository, WantedSoftware
from .._cluster_layout import RETIRED
from .rest import controllers_key, database_key_path, read_address
from .values import flag, whole_number

_SOFTWARE_SPEC = {
    "slurm_repository": {
        "type": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "baseurl": {"type": "str", "default": ""},
            "gpgkey": {"type": "str", "default": ""},
            "gpgcheck": {"type": "bool", "default": True},
            "suite": {"type": "str", "default": ""},
            "components": {"type": "list", "elements": "str", "default": []},
        },
    },
    "slurm_package_names": {"type": "dict", "default": {}},
}


def roles_of(groups: Sequence[str], is_primary: bool) -> list[str]:
    """Return the roles of a host that is in these inventory groups."""
    return [
        role
        for role, group in ROLE_GROUPS.items()
        if group in groups and role != ("backup" if is_primary else "primary")
    ]


def read_paths(variables: Mapping[str, object]) -> HostOptions:
    """The options that say where the host has Slurm's files and commands."""
    timeout = whole_number(variables, "slurm_timeout", " of seconds")
    if timeout == 0:
        raise InputError("slurm_timeout is 0. Give a number of seconds, 1 or more.")
    return HostOptions(
        name=str(variables.get("slurm_node_name") or variables["inventory_hostname_short"]),
        roles=[],
        config_dir=str(variables.get("slurm_config_dir") or "/etc/slurm"),
        bin_dir=str(variables.get("slurm_bin_dir") or "") or None,
        timeout=timeout or 120,
    )


def read_software(variables: Mapping[str, object]) -> WantedSoftware:
    given = {name: variables[name] for name in _SOFTWARE_SPEC if variables.get(name)}
    checked = ArgumentSpecValidator(_SOFTWARE_SPEC).validate(given)
    if checked.error_messages:
        raise InputError(f"slurm_repository or slurm_package_names is wrong: {checked.error_messages[0]}")
    repository, names = (checked.validated_parameters[name] for name in _SOFTWARE_SPEC)
    return WantedSoftware(False, names, Repository(**repository) if repository else None)


def read_host_options(
    variables: Mapping[str, object],
    is_primary: bool,
    primary: HostOptions | None,
    has_rest: bool = False,
    has_jobs: bool = False,
) -> HostOptions:
    """`primary` supplies the cluster-wide options. Without `primary`, `has_rest` decides whether JWT is needed.

    `has_jobs` keeps the compute role of a retired host.
    """
    groups = names if isinstance(names := variables["group_names"], list) else []
    retired_roles = ["compute"] if has_jobs else []
    roles = retired_roles if RETIRED in groups else roles_of(groups, is_primary)
    jwt_key = next(iter(primary.jwt_keys), "") if primary else controllers_key(variables) if has_rest else ""
    return read_paths(variables)._replace(
        roles=roles,
        configless=primary.configless if primary else flag(variables, "slurm_configless", False),
        adopt=flag(variables, "slurm_adopt", False) or bool(primary and primary.adopt),
        manage_packages=flag(variables, "slurm_manage_packages", True),
        manage_services=flag(variables, "slurm_manage_services", True),
        rest_address=read_address(variables.get("slurm_rest_address")) if "rest" in roles else "",
        jwt_keys=_jwt_keys(variables, roles, jwt_key) if jwt_key else [],
        is_retired=RETIRED in groups,
    )


def _jwt_keys(variables: Mapping[str, object], roles: Sequence[str], controller_path: str) -> list[str]:
    paths = [controller_path] if "primary" in roles or "backup" in roles else []
    if "database" in roles:
        paths.append(database_key_path(variables.get("slurmdbd_config"), controller_path))
    return list(dict.fromkeys(paths))
