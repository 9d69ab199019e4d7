"""Checks that the installed Slurm has the plugins that a configuration names.

A plugin's name does not identify its file, because releases rename, merge and build in plugins. So the program that
loads the plugin is started in isolation with that one setting. Only a message that the plugin is missing counts as a
failure, because many installed plugins cannot start without root, a network or a device.
"""

import contextlib
import re
from typing import Dict, Iterable, List, Mapping, NamedTuple, Optional

from ..._errors import CommandTimeoutError
from ..._runner import Runner
from ..conf.keys import spelt
from ..host.installation import installed_release
from ..host.services import WAITS_FOR_A_FILE
from ..settings import Release
from .area import TrialArea, trial_area
from .files import OMITTED_KEYS, settings_text

_PLUGIN_KEY = re.compile(r"(?!grestypes)\w+(type|plugin)s?|mpidefault")
_LOADED_BY_SRUN = ("mpidefault", "clifilterplugins")
_CGROUP_DISABLED_FROM = Release(24, 5)
# Each program gets enough -v to log the plugins that it loads.
_ARGUMENTS = {
    "slurmctld": ("-D", "-i", "-vvvv"),
    "slurmd": ("-D", "-N", "trial", "-vvvv"),
    "srun": ("-vvvv", "--immediate=1", "true"),
}
# NAME is the plugin's name without its kind, which Slurm may have renamed.
_MISSING_PATTERNS = (
    r"cannot (find \w+ plugin|create \w+ context) for \w+/NAME$",
    r"dlopen\(\S+_NAME\.so\): .*",
    r"invalid MPI type 'NAME'",
    r"We were configured to autodetect NAME .* when Slurm was configured",
    r"Configured with NAME, .* during the build",
)
_PRESENT_PATTERNS = (
    r"plugin_load_from_file.* found Slurm plugin .* type:\w+/NAME ",
    r"Couldn't load specified plugin name for \w+/NAME: Plugin init",
    # The program has started, and is looking for the rest of the cluster.
    r"Running as primary controller|Network is unreachable",
    WAITS_FOR_A_FILE,
)


class PluginSetting(NamedTuple):
    key: str
    plugin: str  # one item of the value


def missing_on_controller(area: TrialArea, settings: Mapping[str, str]) -> List[str]:
    """Check the plugins that the trial slurmctld does not load, and the plugins of the client commands."""
    named = [item for item in _plugins(settings) if OMITTED_KEYS.fullmatch(item.key) or item.key in _LOADED_BY_SRUN]
    return _missing(area, "slurmctld", named, settings)


def missing_on_node(runner: Runner, new: Mapping[str, str], old: Mapping[str, str]) -> List[str]:
    """Check the newly configured plugins. `new` and `old` hold slurm.conf, cgroup.conf and `autodetect` values."""
    known = _plugins(old) if old.get("plugindir") == new.get("plugindir") else []
    named = [item for item in _plugins(new) if item not in known and item.key not in _LOADED_BY_SRUN]
    if not named:
        return []
    with trial_area(runner) as area:
        return _missing(area, "slurmd", named, new) if area else []


def verdict(lines: Iterable[str], plugin: str) -> Optional[str]:
    """Return Slurm's message if the plugin is missing. Stops reading early, because the program may keep running."""
    name = re.escape(plugin.rpartition("/")[2])
    missing, present = (
        re.compile("|".join(kind).replace("NAME", name), re.I) for kind in (_MISSING_PATTERNS, _PRESENT_PATTERNS)
    )
    for line in lines:
        match = missing.search(line)
        if match:
            return match.group()
        if present.search(line):
            break
    return None


def _plugins(settings: Mapping[str, str]) -> List[PluginSetting]:
    named = {key: value for key, value in settings.items() if _PLUGIN_KEY.fullmatch(key) or key == "autodetect"}
    return [PluginSetting(key, plugin) for key, value in named.items() for plugin in value.split(",") if plugin]


def _missing(area: TrialArea, daemon: str, named: Iterable[PluginSetting], settings: Mapping[str, str]) -> List[str]:
    release = installed_release(area.runner, daemon)
    problems = []
    for setting in named:
        program = "srun" if setting.key in _LOADED_BY_SRUN else daemon
        folder = area.new_folder()
        config = minimal_config(area.own_settings(folder), folder, release)
        area.write(folder, _files(config, setting, settings))
        # The invalid bus address keeps cgroup/v2 from asking the host's systemd for a scope.
        env = {"SLURM_CONF": f"{folder}/slurm.conf", "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/none"}
        argv, message = area.command(program, *_ARGUMENTS[program]), None
        with contextlib.suppress(CommandTimeoutError), area.runner.watch(argv, env) as lines:
            message = verdict(lines, setting.plugin)
        if message:
            problems.append(
                f"{spelt(setting.key)}={setting.plugin} needs a plugin that this Slurm lacks. {program} says: "
                f"{message}. Correct the setting, or install the plugin."
            )
    return problems


class MinimalConfig(NamedTuple):
    """The minimal settings of each file with which a daemon starts without root."""

    slurm: Dict[str, str]
    cgroup: Dict[str, str]
    gres: Dict[str, str]

    def texts(self, *names: str) -> Dict[str, str]:
        return {f"{name}.conf": settings_text(getattr(self, name)) for name in names}


def minimal_config(own: Mapping[str, str], folder: str, release: Optional[Release]) -> MinimalConfig:
    slurm = {
        **own,
        "clustername": "trial",
        "slurmduser": own["slurmuser"],
        "slurmdspooldir": f"{folder}/spool",
        "slurmdpidfile": f"{folder}/slurmd.pid",
        "proctracktype": "proctrack/linuxproc",
        "grestypes": "gpu",
    }
    # Older releases cannot disable the plugin, but cgroup/v1 does nothing unless another plugin uses it.
    can_disable = not release or release >= _CGROUP_DISABLED_FROM
    return MinimalConfig(slurm, {"cgroupplugin": "disabled" if can_disable else "cgroup/v1"}, {})


def _files(config: MinimalConfig, setting: PluginSetting, settings: Mapping[str, str]) -> Dict[str, str]:
    config.slurm.update({key: settings[key] for key in ("plugindir",) if key in settings})
    config.slurm.update({"prologflags": "Contain"} if setting.key in ("jobcontainertype", "namespacetype") else {})
    {"cgroupplugin": config.cgroup, "autodetect": config.gres}.get(setting.key, config.slurm)[setting.key] = (
        setting.plugin
    )
    texts = config.texts(*config._fields)
    texts["slurm.conf"] += "NodeName=trial NodeAddr=127.0.0.1\nPartitionName=trial Nodes=trial\n"
    return texts
