"""Writes systemd units for a Slurm that is installed under a prefix, and so has no packaged units."""

import json
import os
import re
from typing import List, Optional

from ..._files import read_bytes, write_atomically
from ..._runner import Runner
from ..daemons.daemon import Daemon
from ..settings import Release
from .changes import HostChange, file_changes
from .files import HEADER, make_folder, read_text
from .folders import folder_changes
from .installation import installed_release
from .services import Service

_UNITS = "/etc/systemd/system"
# From this release, a reconfigure starts a new process. Falling back to the old one needs Type=notify.
_NOTIFIES_FROM = Release(23, 11)
_BUILT_IN_PATH = re.compile(rb"\0(?!/run/slurm/conf/)(/[^\0\n%]*)/slurm\.conf\0")
_MAX_PROGRAM_MIB = 256


def unit_changes(runner: Runner, daemon: Daemon, user: str) -> List[HostChange]:
    """A unit from a package or from the site is not changed. It gets a drop-in if it names another user."""
    path, program = _unit_path(daemon.name), runner.find(daemon.name)
    if not program or not _is_managed_unit(runner, daemon.name):
        return _user_changes(runner, daemon, user) if program and daemon.user_key == "slurmuser" else []
    notifies = daemon.notifies_systemd and (installed_release(runner, daemon.name) or _NOTIFIES_FROM) >= _NOTIFIES_FROM
    return unit_file_changes(runner, path, _unit_text(daemon, program, user, notifies))


def _user_changes(runner: Runner, daemon: Daemon, user: str) -> List[HostChange]:
    """SchedMD's units have User=slurm, and the daemon does not start if SlurmUser is another."""
    if set(Service(runner, daemon.name).property("User")) <= {"", "root", user}:
        return []
    text = f"{HEADER}\n[Service]\nUser={user}\nGroup=\n"
    return unit_file_changes(runner, f"{_UNITS}/{daemon.name}.service.d/hpcops-user.conf", text)


def configless_unit_changes() -> List[HostChange]:
    """Debian 12's unit skips slurmd where there is no slurm.conf."""
    folder = f"{_UNITS}/slurmd.service.d"
    changes = file_changes(f"{folder}/hpcops-configless.conf", f"{HEADER}\n[Unit]\nConditionPathExists=\n")
    return [*folder_changes([folder], "root"), *changes] if changes and os.path.isdir(_UNITS) else []


def _unit_text(daemon: Daemon, program: str, user: str, notifies: bool) -> str:
    after = ["network-online.target", "remote-fs.target", "nss-user-lookup.target", "munge.service", *daemon.after]
    quoted = quoted_program(program)
    lines = [
        HEADER,
        "[Unit]",
        f"Description=Slurm's {daemon.name}",
        "Wants=network-online.target",
        f"After={' '.join(after)}",
        "",
        "[Service]",
        f"Type={'notify' if notifies else 'simple'}",
        f"User={user}",
        f"EnvironmentFile=-/etc/default/{daemon.name}",
        f"ExecStart={quoted} {'--systemd' if notifies else daemon.arguments} ${daemon.name.upper()}_OPTIONS",
        "ExecReload=/bin/kill -HUP $MAINPID",
        "LimitNOFILE=131072",
        "TasksMax=infinity",
        *daemon.unit_lines,
    ]
    return "\n".join([*lines, "", "[Install]", "WantedBy=multi-user.target", ""])


def other_config_dir(runner: Runner, daemon: str, config_dir: str) -> List[str]:
    """Return a refusal if the daemon of a new managed unit would look for its files in another folder."""
    program = runner.find(daemon)
    if not program or os.path.exists(_unit_path(daemon)) or not _is_managed_unit(runner, daemon):
        return []
    built_in = _built_in_config_dir(runner, program)
    if not built_in or os.path.realpath(built_in) == os.path.realpath(config_dir):
        return []
    return [f"this Slurm was built to read its files from {built_in}, not {config_dir}. Set slurm_config_dir to that."]


def _built_in_config_dir(runner: Runner, program: str) -> Optional[str]:
    """Search the binary, because no command prints the folder while it has no slurm.conf."""
    libraries = re.findall(r"libslurm\S* => (/.*) \(", runner.attempt(["ldd", program]).stdout)
    found = _BUILT_IN_PATH.search(read_bytes(next(iter(libraries), program), _MAX_PROGRAM_MIB))
    return os.fsdecode(found.group(1)) if found else None


def _unit_path(daemon: str) -> str:
    return f"{_UNITS}/{daemon}.service"


def _is_managed_unit(runner: Runner, daemon: str) -> bool:
    if os.path.isfile(_unit_path(daemon)):
        return (read_text(_unit_path(daemon)) or "").startswith(HEADER)
    return Service(runner, daemon).property("LoadState") == ["not-found"]


def quoted_program(path: str) -> str:
    return json.dumps(path, ensure_ascii=False).replace("%", "%%")


def unit_file_changes(runner: Runner, path: str, text: str) -> List[HostChange]:
    """Return the change that writes a unit or a drop-in and reloads systemd, if the file differs."""

    def write() -> None:
        make_folder(os.path.dirname(path))
        write_atomically(path, text)
        runner.run(["systemctl", "daemon-reload"])

    return [] if read_text(path) == text else [HostChange(f"write {path}", write)]
