"""The variables that say how one host is managed."""

from collections.abc import Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._slurm.daemons.daemon import ROLE_GROUPS
from ...module_utils._slurm.host.options import HostOptions
from .values import flag, whole_number


def roles_of(groups: Sequence[str], is_primary: bool) -> list[str]:
    """From the inventory groups that a host is in."""
    return [
        role
        for role, group in ROLE_GROUPS.items()
        if group in groups and role != ("backup" if is_primary else "primary")
    ]


def read_host_options(variables: Mapping[str, object], is_primary: bool, primary: HostOptions | None) -> HostOptions:
    """`primary` has what is read for the whole cluster, and is None while that is being read."""
    timeout = whole_number(variables, "slurm_timeout", " of seconds")
    if not timeout:
        raise InputError(f"slurm_timeout is {timeout}. Give a number of seconds, 1 or more.")
    groups = variables["group_names"]
    return HostOptions(
        name=str(variables.get("slurm_node_name") or variables["inventory_hostname_short"]),
        roles=roles_of(groups if isinstance(groups, list) else [], is_primary),
        config_dir=str(variables["slurm_config_dir"]),
        bin_dir=str(variables.get("slurm_bin_dir") or "") or None,
        timeout=timeout,
        configless=primary.configless if primary else flag(variables, "slurm_configless", False),
        adopt=flag(variables, "slurm_adopt", False) or bool(primary and primary.adopt),
        manage_packages=flag(variables, "slurm_manage_packages", True),
        manage_services=flag(variables, "slurm_manage_services", True),
    )
