"""slurmdbd.conf's settings. The password travels apart from them, so that it can be kept out of every log."""

from collections.abc import Sequence
from typing import TypedDict

from ...module_utils._errors import InputError
from .hosts import HostVars, read_hosts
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


def slurmdbd_conf(config: object, password: object, hostvars: HostVars, databases: Sequence[str]) -> SlurmdbdConf:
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
    for key in checked:
        refuse_odd_value(key, value_of(checked, key), "slurmdbd_config")
    lines = [f"{key}={value}" if key.lower() != "include" else f"Include {value}" for key, value in lines_of(checked)]
    return {"lines": lines, "password": str(password or ""), "local": local}
