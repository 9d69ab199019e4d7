"""Which cluster a host belongs to, according to its own files."""

import contextlib
import os
import platform

from ..._errors import InputError
from ..conf.lines import read_lines
from ..host.options import HostOptions


def cluster_led_by(host: HostOptions) -> str:
    """The cluster's name if the host's slurm.conf names this host as the primary controller, or else an empty text."""
    with contextlib.suppress(InputError):
        lines = read_lines(os.path.join(host.config_dir, "slurm.conf")).lines
        controllers = [line.value for line in lines if line.key in ("slurmctldhost", "controlmachine")]
        primary = controllers[0].partition("(")[0] if controllers else None
        if primary in (host.name, platform.node(), platform.node().partition(".")[0]):
            return next((line.value for line in lines if line.key == "clustername"), "")
    return ""
