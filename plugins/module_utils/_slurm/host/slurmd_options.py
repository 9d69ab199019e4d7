"""Manages slurmd's command-line options: the node name, and the server for a configless node."""

import os
import platform
import re
from typing import Dict, List, Mapping, Sequence

from ..._runner import Runner
from ..conf.slurm_conf import SlurmConf
from .changes import HostChange, file_changes
from .files import read_text
from .network import controller_addresses
from .options import HostOptions
from .services import Service

_OPTIONS = re.compile(r"""^[ \t]*SLURMD_OPTIONS[ \t]*=[ \t]*(["']?)(.*?)\1[ \t\r]*$\n?""", re.MULTILINE)


def slurmd_option_changes(runner: Runner, host: HostOptions, conf: SlurmConf) -> List[HostChange]:
    shown = Service(runner, "slurmd").property("EnvironmentFiles") if runner.find("systemctl") else []
    path = options_path([value.rpartition(" (ignore_errors=")[0] for value in shown])
    text = with_options(read_text(path) or "", _wanted_options(host, conf))
    return file_changes(path, text) if text else []


def options_path(environment_files: Sequence[str]) -> str:
    """Return the file whose SLURMD_OPTIONS takes effect. `environment_files` is in the unit's order."""
    paths = [path for path in environment_files if os.path.isdir(os.path.dirname(path))] or ["/etc/default/slurmd"]
    setting = [path for path in paths if _OPTIONS.search(read_text(path) or "")]
    return setting[-1] if setting else next(filter(os.path.exists, paths), paths[0])


def with_options(text: str, options: Mapping[str, str]) -> str:
    """Return the text with these options set, or removed if the value is empty. The site's options are kept."""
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


def _wanted_options(host: HostOptions, conf: SlurmConf) -> Dict[str, str]:
    """An empty value removes the option."""
    options = {}
    hostname = conf.nodes.get(host.name, {}).get("nodehostname", host.name)
    if hostname not in (platform.node(), platform.node().partition(".")[0]):
        options["-N"] = host.name
    if host.configless:
        port = conf.settings.get("slurmctldport", "6817").partition("-")[0]
        options["--conf-server"] = ",".join(f"{address}:{port}" for address in controller_addresses(conf))
    elif "enable_configless" not in conf.settings.get("slurmctldparameters", "").lower():
        options["--conf-server"] = ""
    return options
