"""The Slurm that is installed on this host: its release, and the plugins that it was built with."""

import glob
import os
from typing import List, Mapping, Optional

from ..._runner import Runner
from ..conf.keys import spelt
from ..settings import Release, parse_release

# The plugins that a trial slurmctld does not load, with the start of their file names.
CONTROLLER_PLUGINS = {
    "accountingstoragetype": "accounting_storage",
    "authtype": "auth",
    "authalttypes": "auth",
    "credtype": "cred",
    "burstbuffertype": "burst_buffer",
    "clifilterplugins": "cli_filter",
    "jobcomptype": "jobcomp",
    "jobsubmitplugins": "job_submit",
}
NODE_PLUGINS = {
    "acctgatherenergytype": "acct_gather_energy",
    "cgroupplugin": "cgroup",
    "jobacctgathertype": "jobacct_gather",
    "jobcontainertype": "job_container",
    "mpidefault": "mpi",
    "proctracktype": "proctrack",
    "taskplugin": "task",
}
_BUILT_IN = ("none", "off", "autodetect", "disabled")


def installed_release(runner: Runner, daemon: str) -> Optional[Release]:
    return parse_release(runner.run([daemon, "-V"])) if runner.find(daemon) else None


def missing_plugins(runner: Runner, daemon: str, settings: Mapping[str, str], kinds: Mapping[str, str]) -> List[str]:
    """Nothing is reported where the plugins' folder cannot be found."""
    prefix = glob.escape(os.path.dirname(os.path.dirname(os.path.realpath(runner.find(daemon) or "/"))))
    patterns = [glob.escape(folder) for folder in settings.get("plugindir", "").split(":") if folder]
    patterns = patterns or [f"{prefix}/lib*/slurm*", f"{prefix}/lib/*-linux-*/slurm*"]
    present = {os.path.basename(path) for pattern in patterns for path in glob.glob(f"{pattern}/*.so")}
    problems = []
    for key, kind in kinds.items():
        for value in filter(None, settings.get(key, "").split(",")):
            name = value.rpartition("/")[2].lower()
            # auth_slurm.so is the plugin for cred/slurm too.
            found = {f"{kind}_{name}.so", f"auth_{name}.so" if kind == "cred" else ""} & present
            if present and name not in _BUILT_IN and not found:
                problems.append(
                    f"{spelt(key)}={value} needs the plugin {kind}_{name}.so, which this Slurm was built without, and "
                    "a daemon would die of it. Correct the setting, or install the plugin."
                )
    return problems
