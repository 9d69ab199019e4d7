"""The variables of backup.yml and restore.yml."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ansible.template import Templar

from ...module_utils._errors import InputError
from ...module_utils._slurm.backup.server import Server
from .._hostvars import Variables
from .._planning.values import flag, whole_number

DEFAULT_DIR = "~/hpcops-backups"


class Place(NamedTuple):
    host: str  # empty for the control node
    folder: str

    @property
    def host_in_words(self) -> str:
        return self.host or "the control node"


def read_place(variables: Mapping[str, object], groups: Mapping[str, Sequence[str]]) -> Place:
    host, folder = (
        str(variables.get("backup_host") or "").strip(),
        str(variables.get("backup_dir", DEFAULT_DIR) or "").strip(),
    )
    if not folder:
        raise InputError("backup_dir is empty. Give the folder of the backups.")
    if host and host != "localhost" and host not in groups["all"]:
        raise InputError(f"backup_host is {host}, which is not in the inventory. Add it, or correct the name.")
    if host in ("", "localhost") and folder == DEFAULT_DIR and "AWX_HOST" in os.environ:
        raise InputError("An AWX job's own disk vanishes. Set backup_host, or a backup_dir that is mounted into jobs.")
    return Place("" if host == "localhost" else host, folder)


def read_words(variables: Mapping[str, object], name: str, choices: Sequence[str]) -> list[str]:
    """Accepts a list, or the single string that `-e` gives."""
    value = variables.get(name) or []
    items = value if isinstance(value, list) else [value]
    words = " ".join(map(str, items)).replace(",", " ").lower().split()
    if unknown := [word for word in words if word not in choices]:
        raise InputError(f"{name} has {unknown[0]!r}. Give any of {', '.join(choices)}.")
    return words


def variables_of(host: str, templar: Templar, task_vars: Mapping[str, Any]) -> Mapping[str, object]:
    """Return the variables for a task delegated to `host`, without the variables of the task's own host."""
    here = task_vars["inventory_hostname"]
    if host == here:
        return Variables(templar, task_vars)
    others = set(task_vars["hostvars"][here])
    play_vars = {name: task_vars[name] for name in task_vars if name not in others}
    return Variables(templar, play_vars, task_vars["hostvars"][host])


def read_server(host: str, variables: Mapping[str, object], login_uid: int) -> Server:
    def seconds(name: str, default: int) -> int:
        return whole_number(variables, name, " of seconds") or default

    work_dir = str(variables.get("backup_work_dir") or "/var/tmp")
    if not os.path.isabs(work_dir):
        raise InputError(f"backup_work_dir is {work_dir!r}. Give an absolute path.")
    return Server(
        name=str(variables.get("slurm_node_name") or host.partition(".")[0]),
        config_dir=os.path.normpath(str(variables.get("slurm_config_dir") or "/etc/slurm")),
        bin_dir=str(variables.get("slurm_bin_dir") or "") or None,
        timeout=seconds("slurm_timeout", 120),
        dump_timeout=seconds("backup_timeout", 86400),
        manage_packages=flag(variables, "slurm_manage_packages", True),
        work_dir=work_dir,
        login_uid=login_uid,
    )
