"""What packages bring and a Slurm under a prefix lacks: systemd units, and its commands on users' PATH."""

import functools
import json
import os
import re
import shlex
from typing import List, Optional

from ..._files import read_bytes, write_atomically
from ..._runner import Runner
from ..settings import Release
from .files import HEADER, read_text
from .installation import installed_release
from .services import Service
from .surroundings import UNITS, Chore

_PROFILE = "/etc/profile.d/hpcops-slurm.sh"
_ON_EVERY_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# From here a reconfigure starts a new process, and falls back on the old one only if systemd is told which is which.
_NOTIFIES_FROM = Release(23, 11)
_BUILT_IN_PATH = re.compile(rb"\0(?!/run/slurm/conf/)(/[^\0\n%]*)/slurm\.conf\0")
_MAX_PROGRAM_MIB = 256


def unit_chores(runner: Runner, daemon: str, user: str) -> List[Chore]:
    """A unit of a package, or of the site, is left as it is."""
    path, program = _unit_path(daemon), runner.find(daemon)
    if not program or not _is_ours_to_write(runner, daemon):
        return []
    notifies = daemon != "slurmdbd" and (installed_release(runner, daemon) or _NOTIFIES_FROM) >= _NOTIFIES_FROM
    text = _unit_text(daemon, program, user, notifies)
    if read_text(path) == text:
        return []
    return [Chore(f"write {path}", functools.partial(_write_unit, runner, path, text))]


def _unit_text(daemon: str, program: str, user: str, notifies: bool) -> str:
    database = " mariadb.service mysql.service" if daemon == "slurmdbd" else ""
    quoted = json.dumps(program, ensure_ascii=False).replace("%", "%%")
    lines = [
        HEADER,
        "[Unit]",
        f"Description=Slurm's {daemon}",
        "Wants=network-online.target",
        f"After=network-online.target remote-fs.target nss-user-lookup.target munge.service{database}",
        "",
        "[Service]",
        f"Type={'notify' if notifies else 'simple'}",
        f"User={user}",
        f"EnvironmentFile=-/etc/default/{daemon}",
        f"ExecStart={quoted} {'--systemd' if notifies else '-D -s'} ${daemon.upper()}_OPTIONS",
        "ExecReload=/bin/kill -HUP $MAINPID",
        "LimitNOFILE=131072",
        "TasksMax=infinity",
    ]
    if daemon == "slurmd":
        lines += ["# Jobs outlive slurmd, inherit its limits, and get cgroups of its making."]
        lines += ["KillMode=process", "LimitMEMLOCK=infinity", "LimitSTACK=infinity", "Delegate=yes"]
    return "\n".join([*lines, "", "[Install]", "WantedBy=multi-user.target", ""])


def path_chores(runner: Runner) -> List[Chore]:
    """The folder goes last on PATH, so that it hides nothing that users had."""
    folder = os.path.dirname(runner.find("scontrol") or "")
    current = read_text(_PROFILE)
    if not folder or not os.path.isdir(os.path.dirname(_PROFILE)):
        return []
    if folder in _ON_EVERY_PATH:
        return [] if current is None else [Chore(f"remove {_PROFILE}", lambda: os.unlink(_PROFILE))]
    word = shlex.quote(f":{folder}")
    text = f'{HEADER}\ncase ":$PATH:" in *{word}:*) ;; *) export PATH="$PATH"{word} ;; esac\n'
    return [] if current == text else [Chore(f"write {_PROFILE}", lambda: write_atomically(_PROFILE, text))]


def other_config_dir(runner: Runner, daemon: str, config_dir: str) -> List[str]:
    """A refusal, if the daemon that our unit is to start would look for its files elsewhere."""
    program = runner.find(daemon)
    if not program or os.path.exists(_unit_path(daemon)) or not _is_ours_to_write(runner, daemon):
        return []
    built_in = _built_in_config_dir(runner, program)
    if not built_in or os.path.realpath(built_in) == os.path.realpath(config_dir):
        return []
    return [f"this Slurm was built to read its files from {built_in}, not {config_dir}. Set slurm_config_dir to that."]


def _built_in_config_dir(runner: Runner, program: str) -> Optional[str]:
    """No command prints it while the folder has no slurm.conf."""
    libraries = re.findall(r"libslurm\S* => (/.*) \(", runner.attempt(["ldd", program]).stdout)
    found = _BUILT_IN_PATH.search(read_bytes(next(iter(libraries), program), _MAX_PROGRAM_MIB))
    return os.fsdecode(found.group(1)) if found else None


def _unit_path(daemon: str) -> str:
    return f"{UNITS}/{daemon}.service"


def _is_ours_to_write(runner: Runner, daemon: str) -> bool:
    if os.path.isfile(_unit_path(daemon)):
        return (read_text(_unit_path(daemon)) or "").startswith(HEADER)
    return Service(runner, daemon).property("LoadState") == ["not-found"]


def _write_unit(runner: Runner, path: str, text: str) -> None:
    write_atomically(path, text)
    runner.run(["systemctl", "daemon-reload"])
