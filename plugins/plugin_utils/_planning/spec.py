"""Reads the cluster-wide variables. No other code reads them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._errors import InputError
from ...module_utils._slurm.change.allow import Allowed, parse_allow
from ...module_utils._slurm.settings import Release, parse_release
from .._accounting.entries import named_entries
from .._accounting.spec import AccountingSpec, read_accounting
from .gres import read_gres_line
from .health_check import HealthCheck, read_health_check
from .listed_files import ListedFile, Sources, read_files
from .listed_nodes import ListedNode, read_nodes
from .partitions import ListedPartition, read_partitions
from .scripts import Script, read_script, read_scripts
from .values import Keys, Settings, flag, name_of, settings_of, slurm_name, value_of, whole_number

_RETIRE_SECONDS = 600


@dataclass(frozen=True)
class ClusterSpec:
    name: str
    version: str  # not parsed yet, because it matters only where Slurm is not installed
    config: Settings
    cgroup_config: Settings
    gres_config: tuple[Keys, ...]
    nodes: Mapping[str, ListedNode]
    partitions: tuple[ListedPartition, ...] | None  # None where the inventory lists none
    use_defaults: bool
    enforce_limits: bool | None  # None where the inventory does not say
    configless: bool
    memory_reserve_mb: int | None
    gpu_type_names: Mapping[str, str]
    uid: int | None
    key_file: str
    allowed: Allowed
    accounting: AccountingSpec
    config_dir: str
    files: tuple[ListedFile, ...]
    prolog: tuple[Script, ...]
    epilog: tuple[Script, ...]
    job_submit_lua: str | None  # the script's text
    block_sizes: tuple[int, ...]
    private_tmp: str
    health_check: HealthCheck | None
    retire_timeout: int

    def release(self) -> Release | None:
        try:
            return parse_release(self.version) if self.version else None
        except InputError as error:
            raise InputError(f"slurm_version: {error}") from error


def read_spec(variables: Mapping[str, object], sources: Sources, skips_accounts: bool = False) -> ClusterSpec:
    def entries(name: str) -> tuple[Mapping[str, object], ...]:
        return named_entries(variables.get(name), name)

    config = settings_of(variables.get("slurm_config"), "slurm_config")
    for key, variable in (("nodename", "slurm_nodes"), ("partitionname", "slurm_partitions")):
        if key in config:
            raise InputError(f"slurm_config has a {key}. Put it in {variable}.")
    version = variables.get("slurm_version") or ""
    retire_timeout = whole_number(variables, "slurm_retire_timeout", " of seconds")
    lua, enforces = variables.get("slurm_job_submit_lua"), variables.get("slurm_enforce_limits")
    return ClusterSpec(
        name=_cluster_name(variables.get("slurm_cluster_name"), value_of(config, "clustername")),
        # YAML reads 25.10 as a number.
        version=f"{version:.2f}" if isinstance(version, float) else str(version),
        config={key: values for key, values in config.items() if key != "clustername"},
        cgroup_config=settings_of(variables.get("slurm_cgroup_config"), "slurm_cgroup_config"),
        gres_config=tuple(map(read_gres_line, entries("slurm_gres_config"))),
        nodes=read_nodes(entries("slurm_nodes")),
        partitions=read_partitions(entries("slurm_partitions")) if entries("slurm_partitions") else None,
        use_defaults=flag(variables, "slurm_use_defaults", True),
        enforce_limits=None if enforces in (None, "") else flag(variables, "slurm_enforce_limits", False),
        configless=flag(variables, "slurm_configless", False),
        memory_reserve_mb=whole_number(variables, "slurm_memory_reserve_mb", " of MiB"),
        gpu_type_names=_gpu_type_names(variables.get("slurm_gpu_type_names") or {}),
        uid=whole_number(variables, "slurm_uid", ""),
        key_file=str(variables.get("slurm_munge_key") or ""),
        allowed=parse_allow(variables.get("slurm_allow")),
        accounting=read_accounting(variables, skips_accounts),
        config_dir=os.path.normpath(str(variables.get("slurm_config_dir") or "/etc/slurm")),
        files=read_files(variables, sources),
        prolog=read_scripts(variables, "slurm_prolog", sources),
        epilog=read_scripts(variables, "slurm_epilog", sources),
        job_submit_lua=read_script(lua, "slurm_job_submit_lua", sources) if lua else None,
        block_sizes=_block_sizes(variables.get("slurm_block_sizes") or []),
        private_tmp=_private_tmp(variables.get("slurm_private_tmp") or ""),
        health_check=read_health_check(variables),
        retire_timeout=_RETIRE_SECONDS if retire_timeout is None else retire_timeout,
    )


def _cluster_name(variable: object, setting: str) -> str:
    names = {str(name) for name in (variable, setting) if name}
    if not names:
        raise InputError("The cluster has no name. Set slurm_cluster_name, for example in group_vars/all.")
    if len(names) > 1:
        raise InputError(f"slurm_cluster_name and ClusterName in slurm_config differ: {sorted(names)}. Keep one.")
    return slurm_name(names.pop(), "slurm_cluster_name")


def _block_sizes(value: object) -> tuple[int, ...]:
    sizes = value if isinstance(value, list | tuple) else str(value).replace(",", " ").split()
    if not all(str(size).isdecimal() and int(size) for size in sizes):
        raise InputError(f"slurm_block_sizes is {value!r}. Give numbers of nodes, such as [18, 36].")
    return tuple(int(size) for size in sizes)


def _private_tmp(value: object) -> str:
    path = os.path.normpath(str(value))
    if value and not re.fullmatch(r"(/[\w.+%-]+)+", path):
        raise InputError(f"slurm_private_tmp is {value!r}. Give an absolute path, such as /local/slurm.")
    if f"{path}/".startswith(("/tmp/", "/dev/shm/")):
        raise InputError(
            f"slurm_private_tmp is {value}, which a job's own /tmp or /dev/shm would hide. Use another path."
        )
    return path if value else ""


def _gpu_type_names(names: object) -> dict[str, str]:
    if not isinstance(names, Mapping):
        raise InputError(f"slurm_gpu_type_names is {names!r}. Give a mapping from a discovered type to your name.")
    return {str(old): name_of(name, f"slurm_gpu_type_names.{old}") for old, name in names.items()}
