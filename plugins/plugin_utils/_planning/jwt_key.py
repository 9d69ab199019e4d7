"""Finds the controllers and database hosts that lack the JWT key, and a host to copy the key from."""

import os
from collections.abc import Mapping, Sequence

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import JwtKey
from ...module_utils._slurm.host.managed_file import ManagedFile
from ...module_utils._slurm.host.observed import Installation
from .cluster import PlannedCluster
from .rest import has_rest


def plan_jwt_key(cluster: PlannedCluster, files: Sequence[ManagedFile], primary: Installation | None) -> JwtKey:
    """`primary` is surveyed even if --limit excludes the primary controller."""
    hosts = cluster.hosts
    if not has_rest(hosts.groups):
        return JwtKey()
    holders = {host.inventory_name: host for host in (*hosts.of("slurm_controller"), *hosts.of("slurm_database"))}
    found = {hosts.groups["slurm_controller"][0]: primary.jwt_keys} if primary else {}
    found.update({name: host.installation.jwt_keys for name, host in holders.items() if host.installation})
    wanted = {name: host.survey.options.jwt_keys for name, host in holders.items() if host.survey and name in found}
    missing = {name: [path for path in paths if path not in found[name]] for name, paths in wanted.items()}
    key = JwtKey(
        {name: paths for name, paths in missing.items() if paths}, owner=cluster.conf.settings.get("slurmuser", "root")
    )
    paths = {path for own in wanted.values() for path in own}
    for file in files:
        if os.path.join(cluster.spec.config_dir, file.name) in paths:
            # The site manages this key itself, and may replace it.
            return key._replace(file=file.name)
    checksums = {(name, path): checksum for name, own in found.items() for path, checksum in own.items()}
    _refuse_different_keys(checksums)
    unreached = [name for name, host in holders.items() if not host.survey and name not in found]
    if key.lacking and not checksums and unreached:
        raise RefusedError(
            f"Nothing was changed. No reachable host has a JWT key, but {fold(unreached)} may have one, and is "
            "unreachable or outside --limit. The run that creates the key must reach every controller and database "
            "host."
        )
    holder, path = next(iter(checksums), ("", ""))
    return key._replace(holder=holder, path=path)


def _refuse_different_keys(checksums: Mapping[tuple[str, str], str]) -> None:
    locations = {checksum: f"{path} on {name}" for (name, path), checksum in reversed(list(checksums.items()))}
    if len(locations) > 1:
        raise RefusedError(
            f"Nothing was changed. The JWT keys {' and '.join(sorted(locations.values()))} differ, so some daemons "
            "would reject valid tokens. A key is never replaced: remove the wrong key, and restart its daemon after "
            "the run."
        )
