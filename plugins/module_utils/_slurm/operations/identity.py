"""Which cluster a host belongs to, according to its own files."""

import contextlib
import os
import re
from typing import List, Optional

from ..._errors import InputError
from ..conf.lines import read_lines
from ..host.cluster_identity import read_identity
from ..host.config_folder import FETCHED_FILES
from ..host.files import read_text
from ..host.observed import Membership
from ..host.options import HostOptions
from ..host.services import Service


def values_in(text: Optional[str], keys: str) -> List[str]:
    """Read values without the parser, so that a broken file still gives them. `keys` is a regular expression."""
    return re.findall(rf'(?im)^\ufeff?[ \t]*(?:{keys})[ \t]*=[ \t]*"?([^\s"(#]+)', text or "")


def membership_of(host: HostOptions) -> Membership:
    own = read_text(os.path.join(host.config_dir, "slurm.conf"))
    text = own or (read_text(f"{FETCHED_FILES}/slurm.conf") if host.manage_services else None)
    listed = values_in(text, "SlurmctldHost|ControlMachine") + values_in(text, "BackupController")
    controllers = [name for names in listed for name in names.split(",")]
    runner = host.runner()
    daemons = ("slurmd", "slurmctld") if text and host.manage_services and runner.find("systemctl") else ()
    return Membership(
        cluster="".join(values_in(text, "ClusterName")[-1:]),
        controllers=controllers,
        is_controller=not set(controllers).isdisjoint([*host.own_names(), "localhost"]),
        runs_a_daemon=any(Service(runner, name).is_active() for name in daemons),
        identity=read_identity(host.config_dir),
    )


def cluster_led_by(host: HostOptions) -> str:
    """The cluster's name if the host's slurm.conf names this host as the primary controller, or else an empty text."""
    with contextlib.suppress(InputError):
        lines = read_lines(os.path.join(host.config_dir, "slurm.conf")).lines
        controllers = [line.value for line in lines if line.key in ("slurmctldhost", "controlmachine")]
        primary = controllers[0].partition("(")[0] if controllers else None
        if primary in host.own_names():
            return next((line.value for line in lines if line.key == "clustername"), "")
    return ""
