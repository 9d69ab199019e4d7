"""Types for the results of import.yml's modules, and for the variables that import.yml writes."""

from typing import TypedDict

Line = dict[str, str]


class _OptionalVariables(TypedDict, total=False):
    slurm_cgroup_config: dict[str, str]
    slurm_config_dir: str
    slurm_configless: bool
    slurmdbd_config: dict[str, str | None]


class SlurmVariables(_OptionalVariables):
    slurm_cluster_name: str
    slurm_use_defaults: bool
    slurm_config: dict[str, str | list[str]]
    slurm_nodes: list[Line]
    slurm_partitions: list[Line]
    slurm_gres_config: list[Line]


class ConfigInfo(TypedDict):
    """The result of slurm_config_info."""

    files: list[str]
    release: str | None
    withheld: list[str]
    variables: SlurmVariables


class OwnFiles(TypedDict, total=False):
    """The result of _slurm_own_files_info. A missing file is None. An unreachable host has no keys."""

    configured: bool  # whether the host has a slurm.conf
    gres: list[Line] | None
    cgroup: dict[str, str] | None
    slurmdbd: dict[str, str] | None
    folder: str
    others: str  # a JSON object with a SiteFile for each file name
