"""Where a daemon logs on this host."""

import os
import platform
import re
from typing import Optional

from ..daemons.registry import DAEMONS
from .config_folder import FETCHED_FILES
from .files import read_text
from .options import HostOptions


def path_on(host: HostOptions, path: str) -> str:
    return path.replace("%n", host.name).replace("%h", platform.node().partition(".")[0])


def log_file_of(host: HostOptions, daemon: str) -> Optional[str]:
    """Use a regex instead of the parser, because the log is needed most when slurm.conf is broken."""
    text = read_text(os.path.join(host.config_dir, "slurm.conf")) or read_text(f"{FETCHED_FILES}/slurm.conf") or ""
    paths = re.findall(rf"(?im)^{DAEMONS[daemon].log_key or '(?!)'}=(/\S+)", text)
    return path_on(host, paths[-1]) if paths else None
