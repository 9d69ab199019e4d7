"""Which controllers and databases lack the JWT key, and where they get it from."""

import os
from collections.abc import Mapping, Sequence

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import JwtKey
from ...module_utils._slurm.host.managed_file import ManagedFile
from ...module_utils._slurm.host.observed import Installation
from .cluster import Cluster
from .rest import has_rest


def plan_jwt_key(cluster: Cluster, files: Sequence[ManagedFile], primary: Installation | None) -> JwtKey:
    """`primary` is surveyed also where --limit leaves it out."""
    hosts = cluster.hosts
    if not has_rest(hosts.groups):
        return JwtKey()
    holders = {host.inventory_name: host for host in (*hosts.of("slurm_controller"), *hosts.of("slurm_database"))}
    found = {hosts.groups["slurm_controller"][0]: primary.jwt_keys} if primary else {}
    found.update({name: host.installation.jwt_keys for name, host in holders.items() if host.installation})
    wanted = {name: host.survey.options.jwt_keys for name, host in holders.items() if host.survey and name in found}
    lacking = {name: [path for path in paths if path not in found[name]] for name, paths in wanted.items()}
    key = JwtKey(
        {name: paths for name, paths in lacking.items() if paths}, owner=cluster.conf.settings.get("slurmuser", "root")
    )
    paths = {path for own in wanted.values() for path in own}
    for file in files:
        if os.path.join(cluster.spec.config_dir, file.name) in paths:
            # The site manages this key itself, and may replace it.
            return key._replace(file=file.name)
    places = {(name, path): checksum for name, own in found.items() for path, checksum in own.items()}
    _refuse_two_keys(places)
    unreached = [name for name, host in holders.items() if not host.survey and name not in found]
    if key.lacking and not places and unreached:
        raise RefusedError(
            f"Nothing was changed. No host has a JWT key yet, unless {fold(unreached)} does, which is off or left "
            "out. Reach every controller and database in the run that makes the key."
        )
    holder, path = next(iter(places), ("", ""))
    return key._replace(holder=holder, path=path)


def _refuse_two_keys(places: Mapping[tuple[str, str], str]) -> None:
    kinds = {checksum: f"{path} on {name}" for (name, path), checksum in reversed(list(places.items()))}
    if len(kinds) > 1:
        raise RefusedError(
            f"Nothing was changed. The JWT keys {' and '.join(sorted(kinds.values()))} differ, so a token would not "
            "pass everywhere. A key is never replaced: remove the wrong one, and restart its daemon after the run."
        )
