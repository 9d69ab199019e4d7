"""The settings of slurmdbd.conf. The password is passed separately, so that it stays out of every log."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._errors import InputError
from .._cluster_layout import ClusterLayout
from .hosts import HostVars, read_hosts
from .needed import with_needed
from .rest import controllers_key, has_rest, jwt_settings
from .values import by_key, lines_of, refuse_odd_value, settings_of, value_of

DEFAULTS = {
    "authtype": "auth/munge",
    "slurmuser": "slurm",
    "logfile": "/var/log/slurm/slurmdbd.log",
    "storagetype": "accounting_storage/mysql",
    "storagehost": "localhost",
    "storageloc": "slurm_acct_db",
    "storageuser": "slurm",
}


class SlurmdbdConf(TypedDict):
    lines: list[str]
    password: str
    local: bool  # whether the database is on slurmdbd's own host


def conf_in_cluster(
    config: object, password: object, hostvars: HostVars, groups: Mapping[str, Sequence[str]], own: Mapping[str, object]
) -> SlurmdbdConf:
    """`own` holds the play's slurm_config and slurm_use_defaults. The primary controller's values override them."""
    jwt_key = ""
    if has_rest(groups) and groups.get("slurm_controller"):
        primary = hostvars[ClusterLayout(groups).primary]
        jwt_key = controllers_key({**own, **{name: primary[name] for name in own if name in primary}})
    return slurmdbd_conf(config, password, hostvars, ClusterLayout(groups).databases, jwt_key)


def slurmdbd_conf(
    config: object, password: object, hostvars: HostVars, databases: Sequence[str], jwt_key: str = ""
) -> SlurmdbdConf:
    """`jwt_key` is the path of the controllers' JWT key, if slurmdbd must accept tokens."""
    site = by_key(config, "slurmdbd_config")
    password = site.pop("storagepass", None) or password
    hosts = read_hosts(hostvars, {"slurm_database": databases}).of("slurm_database")
    names = dict(zip(("dbdhost", "dbdbackuphost"), (host.name for host in hosts), strict=False))
    settings = {key: value for key, value in {**names, **DEFAULTS, **site}.items() if value is not None}
    local = settings.get("storagehost", "localhost") == "localhost"
    if len(hosts) > (1 if local else 2):
        raise InputError(
            "slurm_database takes one host, or a primary and a backup that share a database. "
            "Name that database's server as StorageHost in slurmdbd_config."
        )
    checked = settings_of(settings, "slurmdbd_config")
    if jwt_key:
        checked = with_needed(checked, checked, jwt_settings(checked, jwt_key))
    for key in checked:
        refuse_odd_value(key, value_of(checked, key), "slurmdbd_config")
    lines = [f"{key}={value}" if key.lower() != "include" else f"Include {value}" for key, value in lines_of(checked)]
    return {"lines": lines, "password": str(password or ""), "local": local}
