"""The variables that say how one host is managed."""

from collections.abc import Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ...module_utils._slurm.host.options import HostOptions
from .._cluster_layout import RETIRED
from .rest import controllers_key, databases_key, read_address
from .values import flag, whole_number


def roles_of(groups: Sequence[str], is_primary: bool) -> list[str]:
    """From the inventory groups that a host is in."""
    return [
        role
        for role, group in ROLE_GROUPS.items()
        if group in groups and role != ("backup" if is_primary else "primary")
    ]


def read_host_options(
    variables: Mapping[str, object],
    is_primary: bool,
    primary: HostOptions | None,
    has_rest: bool = False,
    has_jobs: bool = False,
) -> HostOptions:
    """`primary` has what is read for the whole cluster. While that is being read, `has_rest` counts in its place.

    `has_jobs` keeps a retired host a node.
    """
    timeout = whole_number(variables, "slurm_timeout", " of seconds")
    if not timeout:
        raise InputError(f"slurm_timeout is {timeout}. Give a number of seconds, 1 or more.")
    groups = names if isinstance(names := variables["group_names"], list) else []
    roles = ["compute"] * has_jobs if RETIRED in groups else roles_of(groups, is_primary)
    jwt_key = next(iter(primary.jwt_keys), "") if primary else controllers_key(variables) if has_rest else ""
    return HostOptions(
        name=str(variables.get("slurm_node_name") or variables["inventory_hostname_short"]),
        roles=roles,
        config_dir=str(variables["slurm_config_dir"]),
        bin_dir=str(variables.get("slurm_bin_dir") or "") or None,
        timeout=timeout,
        configless=primary.configless if primary else flag(variables, "slurm_configless", False),
        adopt=flag(variables, "slurm_adopt", False) or bool(primary and primary.adopt),
        manage_packages=flag(variables, "slurm_manage_packages", True),
        manage_services=flag(variables, "slurm_manage_services", True),
        rest_address=read_address(variables.get("slurm_rest_address")) if "rest" in roles else "",
        jwt_keys=_jwt_keys(variables, roles, jwt_key) if jwt_key else [],
        is_retired=RETIRED in groups,
    )


def _jwt_keys(variables: Mapping[str, object], roles: Sequence[str], controllers: str) -> list[str]:
    paths = [controllers] * ("primary" in roles or "backup" in roles)
    if "database" in roles:
        paths.append(databases_key(variables.get("slurmdbd_config"), controllers))
    return list(dict.fromkeys(paths))
