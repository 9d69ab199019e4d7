"""Manages slurmrestd's user and command line. The unit's drop-in also marks the service as managed."""

import contextlib
import functools
import grp
import os
import pwd
from typing import List

from ..._runner import Runner
from ..conf.slurm_conf import SlurmConf
from ..daemons.slurmrestd import SLURMRESTD
from ..settings import Release
from .changes import HostChange
from .files import HEADER
from .installation import installed_release
from .options import HostOptions
from .services import Service
from .units import quoted_program, unit_file_changes

_DROP_IN = "/etc/systemd/system/slurmrestd.service.d/hpcops.conf"
_USER = SLURMRESTD.default_user
# The name of slurmctld's OpenAPI plugin in releases before it was called `slurmctld`.
_OLD_PLUGINS = {Release(22, 5): "v0.0.38", Release(23, 2): "v0.0.39"}


def slurmrestd_changes(runner: Runner, host: HostOptions, conf: SlurmConf) -> List[HostChange]:
    """On a host with the `rest` role, each of these changes needs a restart."""
    if "rest" not in host.roles:
        stop = HostChange("stop and disable slurmrestd", functools.partial(give_up_slurmrestd, runner))
        return [stop] if os.path.exists(_DROP_IN) else []
    changes = [] if _has_user() else [HostChange(f"create the user {_USER}", functools.partial(_create_user, runner))]
    text = _drop_in(runner.find(SLURMRESTD.name) or SLURMRESTD.name, host.rest_address, _plugins(runner, conf))
    return changes + unit_file_changes(runner, _DROP_IN, text)


def slurmrestd_refusals(runner: Runner, host: HostOptions) -> List[str]:
    if "rest" not in host.roles or host.adopt or os.path.exists(_DROP_IN):
        return []
    if not Service(runner, SLURMRESTD.name).is_active():
        return []
    return [
        f"its slurmrestd was not started by hpcops.cluster, and would restart as {_USER} on {host.rest_address} only. "
        "Check slurm_rest_address, then set slurm_adopt to true; or stop slurmrestd."
    ]


def give_up_slurmrestd(runner: Runner) -> None:
    """Remove the drop-in last, so that the next run can finish an interrupted removal."""
    if os.path.exists(_DROP_IN):
        Service(runner, SLURMRESTD.name).turn_off()
        os.unlink(_DROP_IN)
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(_DROP_IN))
        runner.run(["systemctl", "daemon-reload"])


def _plugins(runner: Runner, conf: SlurmConf) -> str:
    """An empty string loads all plugins. Without a slurmdbd, the slurmdbd plugin would crash slurmrestd."""
    if conf.settings.get("accountingstoragetype", "").endswith("slurmdbd"):
        return ""
    return _OLD_PLUGINS.get(installed_release(runner, SLURMRESTD.name) or Release(0, 0), "slurmctld")


def _drop_in(program: str, address: str, plugins: str) -> str:
    lines = [
        HEADER,
        "[Service]",
        f"User={_USER}",
        f"Group={_USER}",
        "# It passes each request's token on, and has no credentials of its own.",
        "Environment=SLURM_JWT=daemon",
        *([f"Environment=SLURMRESTD_OPENAPI_PLUGINS={plugins}"] if plugins else []),
        "# The packages' units listen on every address.",
        "UnsetEnvironment=SLURMRESTD_LISTEN",
        "ExecStart=",
        f"ExecStart={quoted_program(program)} -a rest_auth/jwt $SLURMRESTD_OPTIONS {address}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _has_user() -> bool:
    try:
        return bool(pwd.getpwnam(_USER) and grp.getgrnam(_USER))
    except KeyError:
        return False


def _create_user(runner: Runner) -> None:
    runner.run(["groupadd", "--force", "--system", _USER])
    if not _has_user():
        no_login = ["--no-create-home", "--home-dir=/nonexistent", "--shell=/usr/sbin/nologin"]
        runner.run(["useradd", "--system", f"--gid={_USER}", *no_login, _USER])
