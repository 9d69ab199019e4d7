"""slurmdbd.conf's settings. The password travels apart from them, so that it can be kept out of every log."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import InputError
from .hosts import read_hosts
from .values import by_key, setting_lines

DEFAULTS = {
    "authtype": "auth/munge",
    "slurmuser": "slurm",
    "logfile": "/var/log/slurm/slurmdbd.log",
    "storagetype": "accounting_storage/mysql",
    "storagehost": "localhost",
    "storageloc": "slurm_acct_db",
    "storageuser": "slurm",
}


def slurmdbd_conf(
    config: Any, password: Any, hostvars: Mapping[str, Mapping[str, Any]], databases: Sequence[str]
) -> dict[str, Any]:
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
    return {"lines": setting_lines(settings, "slurmdbd_config"), "password": str(password or ""), "local": local}
