"""What a host's daemons need around slurm.conf: folders, log rotation and slurmd's options."""

import fnmatch
import functools
import glob
import os
import platform
import pwd
import re
import stat
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._errors import InputError
from ..._files import write_atomically
from ..._runner import Runner
from ..conf.slurm_conf import SlurmConf
from .files import HEADER, make_folder, read_text
from .services import Service

_LOGROTATE = "/etc/logrotate.d"
UNITS = "/etc/systemd/system"
_OPTIONS = re.compile(r"""^[ \t]*SLURMD_OPTIONS[ \t]*=[ \t]*(["']?)(.*?)\1[ \t\r]*$\n?""", re.MULTILINE)


class Chore(NamedTuple):
    what: str
    do: Callable[[], None]


def folder_chores(paths: Sequence[str], owner: str) -> List[Chore]:
    """A folder that is in use is left as it is. SchedMD's packages bring empty ones that only root can write."""
    chores = []
    for path in filter(None, dict.fromkeys(paths)):
        if not os.path.isdir(path):
            chores.append(Chore(f"create {path}", functools.partial(_create, path, owner)))
        elif owner != "root" and _is_roots_and_empty(path):
            chores.append(Chore(f"give {path} to {owner}", functools.partial(_create, path, owner)))
    return chores


def options_path(environment_files: Sequence[str]) -> str:
    """Of the files that slurmd's unit reads, in its order, the one whose SLURMD_OPTIONS would hold."""
    paths = [path for path in environment_files if os.path.isdir(os.path.dirname(path))] or ["/etc/default/slurmd"]
    setting = [path for path in paths if _OPTIONS.search(read_text(path) or "")]
    return setting[-1] if setting else next(filter(os.path.exists, paths), paths[0])


def with_options(text: str, options: Mapping[str, str]) -> str:
    """The text of an option file with these options set, or taken away where empty. The site's own stay."""
    quote, before = (_OPTIONS.findall(text) or [("", "")])[-1]
    after = before
    for option, value in options.items():
        wanted = f"{option} {value}" if value else ""
        if not wanted or f" {wanted} " not in f" {after} ".replace("=", " "):
            after = f"{re.sub(rf'(^| ){option}[ =]*[^ ]+', '', after)} {wanted}".strip()
    if after == before:
        return text
    quote = quote or '"'
    return "".join(
        f"{line}\n" for line in [*_OPTIONS.sub("", text).splitlines(), f"SLURMD_OPTIONS={quote}{after}{quote}"]
    )


def rotation_chores(daemon: str, log_file: Optional[str]) -> List[Chore]:
    """logrotate refuses a log that is named twice, and Debian's packages name the usual ones."""
    path = f"{_LOGROTATE}/hpcops-{daemon}"
    others = [other for other in glob.glob(f"{_LOGROTATE}/*") if other != path and os.path.isfile(other)]
    headings = re.sub(r"(?s)#[^\n]*|\{.*?\}", " ", "\n".join(read_text(other) or "" for other in others))
    patterns = re.findall(r'/[^\s"]+', headings)
    if not log_file or not os.path.isdir(_LOGROTATE) or any(fnmatch.fnmatch(log_file, word) for word in patterns):
        return []
    # SIGUSR2 only reopens the log. SIGHUP would also load whatever is in slurm.conf at the time.
    text = (
        f'{HEADER}\n"{log_file}" {{\n  weekly\n  rotate 12\n  compress\n  delaycompress\n  missingok\n  notifempty\n'
        f"  nocreate\n  postrotate\n    systemctl kill --kill-who=main -s USR2 {daemon} || true\n  endscript\n}}\n"
    )
    return [] if read_text(path) == text else [Chore(f"write {path}", lambda: write_atomically(path, text))]


def _configless_unit_chores() -> List[Chore]:
    """Debian 12's unit skips slurmd where there is no slurm.conf."""
    folder = f"{UNITS}/slurmd.service.d"
    path, text = f"{folder}/hpcops-configless.conf", f"{HEADER}\n[Unit]\nConditionPathExists=\n"
    if not os.path.isdir(UNITS) or read_text(path) == text:
        return []
    return [*folder_chores([folder], "root"), Chore(f"write {path}", lambda: write_atomically(path, text))]


class Surroundings:
    def __init__(self, runner: Runner, name: str, roles: Sequence[str], conf: SlurmConf, configless: bool) -> None:
        self._name, self._roles, self._conf, self._configless = name, roles, conf, configless
        has_unit = "compute" in roles and runner.find("systemctl")
        shown = Service(runner, "slurmd").property("EnvironmentFiles") if has_unit else []
        self._options_path = options_path([value.rpartition(" (ignore_errors=")[0] for value in shown])

    def chores(self) -> List[Chore]:
        chores = []
        user = self._conf.settings.get("slurmuser", "root")
        if {"primary", "backup"} & set(self._roles):
            log = self._path("slurmctldlogfile")
            chores += folder_chores([self._path("statesavelocation"), os.path.dirname(log)], user)
            chores += rotation_chores("slurmctld", log)
        if "compute" in self._roles:
            log = self._path("slurmdlogfile")
            chores += folder_chores([os.path.dirname(log)], user)
            chores += folder_chores([self._path("slurmdspooldir")], self._conf.settings.get("slurmduser", "root"))
            chores += rotation_chores("slurmd", log)
            chores += _configless_unit_chores() if self._configless else []
        if self.changes_slurmd_options():
            text = self._options_file()
            chores.append(Chore(f"write {self._options_path}", lambda: write_atomically(self._options_path, text)))
        return chores

    def changes_slurmd_options(self) -> bool:
        return "compute" in self._roles and self._options_file() != (read_text(self._options_path) or "")

    def _options_file(self) -> str:
        return with_options(read_text(self._options_path) or "", self._options())

    def _options(self) -> Dict[str, str]:
        """An empty value takes the option away."""
        options = {}
        hostname = self._conf.nodes.get(self._name, {}).get("nodehostname", self._name)
        if hostname not in (platform.node(), platform.node().partition(".")[0]):
            options["-N"] = self._name
        if self._configless:
            port = self._conf.settings.get("slurmctldport", "6817").partition("-")[0]
            options["--conf-server"] = ",".join(f"{address}:{port}" for address in controller_addresses(self._conf))
        elif "enable_configless" not in self._conf.settings.get("slurmctldparameters", ""):
            options["--conf-server"] = ""
        return options

    def _path(self, key: str) -> str:
        return (
            self._conf.settings.get(key, "").replace("%n", self._name).replace("%h", platform.node().partition(".")[0])
        )


def controller_addresses(conf: SlurmConf) -> List[str]:
    """`name(address)` gives the address, and a bare name itself."""
    hosts = conf.values("slurmctldhost") or conf.values("controladdr") or conf.values("controlmachine")
    return [host.rstrip(")").rpartition("(")[2] for host in hosts]


def _is_roots_and_empty(path: str) -> bool:
    status = os.stat(path)
    only_roots = status.st_uid == 0 and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return only_roots and os.access(path, os.R_OK) and set(os.listdir(path)) <= {"lost+found"}


def _create(path: str, owner: str) -> None:
    try:
        user = pwd.getpwnam(owner)
    except KeyError as error:
        raise InputError(f"The user {owner}, who must own {path}, does not exist here. Create it.") from error
    make_folder(path)
    os.chown(path, user.pw_uid, user.pw_gid)
