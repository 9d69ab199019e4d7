"""Reaches backup_dir and the servers, and transfers archive pieces between them through the control node."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec, TypeVar

from ...module_utils._errors import RefusedError
from ...module_utils._slurm.backup.pieces import PIECE_BYTES, Piece
from ...module_utils._slurm.backup.request import RestoreRequest
from ...module_utils._slurm.backup.server import BackupHost
from ...module_utils._slurm.backup.space import Need, disk_of
from ...module_utils._slurm.backup.storing import BackupDir
from ...module_utils._slurm.operations.step import StepContext
from .._engine.host import Call, Host, call, login_uid
from .._engine.run import Run
from .._engine.steps import Step
from .._inventory import private_path
from .._planning.host_options import read_paths
from .variables import Place, read_server, read_storage

T = TypeVar("T")
P = ParamSpec("P")

# This is slower than any dump, load or transfer that was measured.
_BYTES_PER_SECOND = 1 << 20


def on_server(
    function: Callable[Concatenate[StepContext, BackupHost, P], T], *args: P.args, **kwargs: P.kwargs
) -> Call[T]:
    """A call on a controller or a database host, with that host's variables."""
    return call(_on_server, function, *args, **kwargs)


def with_request(
    function: Callable[Concatenate[StepContext, BackupHost, RestoreRequest, P], T],
    request: RestoreRequest,
    *args: P.args,
    **kwargs: P.kwargs,
) -> Call[T]:
    """A call of a restore. A database host's request gets the login from that host's variables."""
    return call(_with_request, function, request, *args, **kwargs)


def in_backup_dir(
    run: Run,
    step: Step,
    place: Place,
    cluster: str,
    function: Callable[Concatenate[StepContext | None, BackupDir, P], T],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Take a step on backup_host as its login user, or else on the control node."""
    controller = run.decide(lambda inventory: read_paths(inventory.variables(run.controller)).name)
    backup_dir = BackupDir(place.folder, cluster, controller, os.geteuid())
    if place.host:
        as_login_user = dataclasses.replace(step, becomes=False)
        return run.on_host(as_login_user, place.host, call(_on_backup_host, backup_dir, function, *args, **kwargs))
    return run.on_controller(step, lambda _: function(None, backup_dir, *args, **kwargs))


def transfers(pieces: Iterable[Piece], source: Place, target: Place) -> list[tuple[str, Call[None]]]:
    """Between two hosts, the pieces pass through the control node one at a time."""
    calls = []
    for piece in pieces:
        start, end = (os.path.join(place.folder, piece.name) for place in (source, target))
        local = start if not source.host else end if not target.host else os.path.join(local_folder(), "passing")
        if source.host:
            calls.append((source.host, call(_transfer, start, local, is_fetch=True)))
        if target.host:
            calls.append((target.host, call(_transfer, end, local, is_fetch=False)))
    return calls


def local_folder() -> str:
    path = private_path("backup")
    path.mkdir(0o700, exist_ok=True)
    return str(path)


def seconds_to_process(size: int) -> int:
    """Return how long the cluster's lock must last while a host other than the primary processes `size` bytes."""
    return size // _BYTES_PER_SECOND


def need_of_passing(size: int = 0) -> Need:
    return Need("the control node", disk_of(local_folder()), PIECE_BYTES + size, "set ANSIBLE_LOCAL_TEMP")


def _on_server(
    host: Host, function: Callable[Concatenate[StepContext, BackupHost, P], T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    return host.run(function, read_server(host.variables, login_uid(host)), *args, **kwargs)


def _with_request(
    host: Host,
    function: Callable[Concatenate[StepContext, BackupHost, RestoreRequest, P], T],
    request: RestoreRequest,
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    storage = read_storage(host.variables) if "slurmdbd" in request.daemons else {}
    return _on_server(host, function, request._replace(storage=storage), *args, **kwargs)


def _on_backup_host(
    host: Host,
    backup_dir: BackupDir,
    function: Callable[Concatenate[StepContext | None, BackupDir, P], T],
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    return host.run(function, backup_dir._replace(uid=login_uid(host)), *args, **kwargs)


def _transfer(host: Host, remote: str, local: str, is_fetch: bool) -> None:
    """With become, the fetch module would put the whole file in a task's result."""
    try:
        if is_fetch:
            host.connection.fetch_file(remote, local)
        else:
            host.connection.put_file(local, remote)
    except OSError as error:
        raise RefusedError(f"{local} on the control node: {error.strerror}.") from error
