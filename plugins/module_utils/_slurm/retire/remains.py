"""Finds and removes what a retired host still has of the cluster: daemons, keys and secret files."""

import functools
import glob
import os
from typing import Iterable, List, NamedTuple, Sequence

from ..._errors import CommandError
from ..._runner import Runner
from ..daemons.registry import DAEMONS
from ..host import jwt_key, keys
from ..host.changes import HostChange
from ..host.cluster_identity import IDENTITY_FILE
from ..host.config_folder import FETCHED_FILES, ConfigFolder
from ..host.dropped_files import dropped_files, remove_dropped
from ..host.files import COPY_SUFFIX, lacks_header, read_text
from ..host.log_file import path_on
from ..host.mounts import Mounts
from ..host.observed import Remains
from ..host.options import HostOptions
from ..host.previous_files import previous_name
from ..host.services import Service
from ..host.slurmrestd import give_up_slurmrestd
from ..operations.identity import values_in

# munge is stopped last, because the other daemons need it to sign their last messages.
_SERVICES = (*DAEMONS, "sackd", keys.SERVICE)
_UNITS = "/etc/systemd/system"


class Clearing(NamedTuple):
    changes: List[HostChange]
    kept: List[str]  # a sentence for each thing that stays


def survey_remains(host: HostOptions) -> Remains:
    runner = host.runner()
    running = [name for name in _SERVICES if runner.find("systemctl") and Service(runner, name).is_active()]
    controllers = _values(host, "slurm.conf", "SlurmctldHost|ControlMachine")
    storage = _values(host, "slurmdbd.conf", "StorageHost") or ["localhost"]
    return Remains(
        running,
        is_primary="slurmctld" in running and controllers[:1] == [host.name],
        has_database="slurmdbd" in running and storage[-1] in ("localhost", "127.0.0.1", host.name),
    )


def service_clearing(runner: Runner, mounts: Mounts) -> Clearing:
    services = [Service(runner, name) for name in _SERVICES] if runner.find("systemctl") else []
    on, shared = [service for service in services if service.is_on()], mounts.how_shared(_UNITS)
    if not shared:
        changes = [HostChange(f"stop and disable {one.name}", functools.partial(_turn_off, runner, one)) for one in on]
        return Clearing(changes, [])
    stops = [
        HostChange(f"stop {service.name}", functools.partial(service.apply, "stop"))
        for service in on
        if not service.has_stopped()
    ]
    return Clearing(stops, [f"No service is disabled, since {_UNITS} {shared}."] if on else [])


def file_clearing(host: HostOptions, mounts: Mounts, key_paths: Sequence[str], spool_dir: str) -> Clearing:
    """`key_paths` are the cluster's usual key paths. Keys that this host's files name are removed too."""
    folder = ConfigFolder(host.config_dir, host.name)
    secret = [item for item in dropped_files(folder, []) if item.file.secret]
    # Other programs may need a file outside Slurm's folder, so it is handled like any dropped file.
    outside = [item for item in secret if os.path.isabs(item.file.name) and item.current is not None]
    inside = [folder.path_of(item.file.name) for item in secret if not os.path.isabs(item.file.name)]
    paths = _with_copies([*key_paths, *_named_secrets(host, folder), *inside], f"{COPY_SUFFIX}*", ".edited-*")
    paths += [copy for item in outside for copy in _with_copies([item.file.name], ".edited-*")[1:]]
    # Without this record, the host may join another cluster.
    paths.append(folder.path_of(IDENTITY_FILE))
    # A configless slurmd has been sent secret files too.
    for cache in (FETCHED_FILES, os.path.join(path_on(host, spool_dir), "conf-cache")):
        paths += sorted(glob.glob(f"{glob.escape(cache)}/*"))

    clearing, to_remove = Clearing([], []), list(dict.fromkeys(map(os.path.realpath, filter(os.path.isfile, paths))))
    for path in to_remove:
        if mounts.how_shared(path):
            clearing.kept.append(f"{path} {mounts.how_shared(path)}, so other hosts may need it.")
        else:
            clearing.changes.append(HostChange(f"remove {path}", functools.partial(os.unlink, path)))
    for item in (item for item in outside if os.path.realpath(item.file.name) not in to_remove):
        path, shared = item.file.name, mounts.how_shared(item.file.name)
        if shared or item.why_kept:
            why = f"{shared}, so other hosts may need it" if shared else f"stays, since {item.why_kept}"
            clearing.kept.append(f"{path} {why}.")
        else:
            verb = "remove" if item.wanted is None else "put back"
            clearing.changes.append(HostChange(f"{verb} {path}", functools.partial(remove_dropped, folder, [item])))
    return clearing


def usual_keys(state_dir: str) -> List[str]:
    return [keys.KEY_PATH, jwt_key.DEFAULT_PATH, os.path.join(state_dir, jwt_key.SLURMS_NAME)]


def _turn_off(runner: Runner, service: Service) -> None:
    if service.name == "slurmrestd":
        give_up_slurmrestd(runner)
    service.turn_off()
    if service.is_on():
        raise CommandError(f"{service.name} was stopped and disabled, but is on again. Turn off whatever starts it.")


def _named_secrets(host: HostOptions, folder: ConfigFolder) -> List[str]:
    parameters = [
        value for name in ("slurm.conf", "slurmdbd.conf") for value in _values(host, name, "AuthAltParameters")
    ]
    names = ["slurm.key", previous_name(host.name)]
    if _values(host, "slurmdbd.conf", "StoragePass") and not lacks_header(read_text(folder.path_of("slurmdbd.conf"))):
        names.append("slurmdbd.conf")
    return [*filter(os.path.isabs, map(jwt_key.named_key, parameters)), *map(folder.path_of, names)]


def _with_copies(paths: Iterable[str], *suffixes: str) -> List[str]:
    return [
        found
        for path in paths
        for found in (path, *sorted(copy for end in suffixes for copy in glob.glob(glob.escape(path) + end)))
    ]


def _values(host: HostOptions, name: str, key: str) -> List[str]:
    return values_in(read_text(os.path.join(host.config_dir, name)), key)
