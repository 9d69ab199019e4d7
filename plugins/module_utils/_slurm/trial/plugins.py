"""Asking the installed Slurm whether it has the plugins that a configuration names.

A plugin's name does not give its file: Slurm renames, merges and builds in plugins from release to release. So the
program that loads it is started in isolation with that one setting. Only its word that it has no such plugin counts,
since many that it has cannot start without root, a network or a device.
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
from .files import LEFT_OUT, as_text

_NAMES_PLUGINS = re.compile(r"(?!grestypes)\w+(type|plugin)s?|mpidefault")
_LOADED_BY_SRUN = ("mpidefault", "clifilterplugins")
_CGROUP_DISABLED_FROM = Release(24, 5)
# Each with enough -v to name the plugins that it loads.
_ARGUMENTS = {
    "slurmctld": ("-D", "-i", "-vvvv"),
    "slurmd": ("-D", "-N", "trial", "-vvvv"),
    "srun": ("-vvvv", "--immediate=1", "true"),
}
# NAME is the plugin's name without its kind, which Slurm may have renamed.
_LACKS_IT = (
    r"cannot (find \w+ plugin|create \w+ context) for \w+/NAME$",
    r"dlopen\(\S+_NAME\.so\): .*",
    r"invalid MPI type 'NAME'",
    r"We were configured to autodetect NAME .* when Slurm was configured",
    r"Configured with NAME, .* during the build",
)
_HAS_IT = (
    r"plugin_load_from_file.* found Slurm plugin .* type:\w+/NAME ",
    r"Couldn't load specified plugin name for \w+/NAME: Plugin init",
    # It has started, and looks for the rest of the cluster.
    r"Running as primary controller|Network is unreachable",
    WAITS_FOR_A_FILE,
)


class Setting(NamedTuple):
    key: str
    plugin: str  # one item of the value


def missing_on_controller(area: TrialArea, settings: Mapping[str, str]) -> List[str]:
    """Of the plugins that the trial slurmctld does not load, and those of the commands."""
    named = [item for item in _plugins(settings) if LEFT_OUT.fullmatch(item.key) or item.key in _LOADED_BY_SRUN]
    return _missing(area, "slurmctld", named, settings)


def missing_on_node(runner: Runner, new: Mapping[str, str], old: Mapping[str, str]) -> List[str]:
    """Of the plugins that are new here. Both have slurm.conf's and cgroup.conf's settings, and `autodetect`."""
    known = _plugins(old) if old.get("plugindir") == new.get("plugindir") else []
    named = [item for item in _plugins(new) if item not in known and item.key not in _LOADED_BY_SRUN]
    if not named:
        return []
    with trial_area(runner) as area:
        return _missing(area, "slurmd", named, new) if area else []


def verdict(lines: Iterable[str], plugin: str) -> Optional[str]:
    """Slurm's words if it lacks the plugin. Reads no further than it must, since a program that has it runs on."""
    name = re.escape(plugin.rpartition("/")[2])
    lacks_it, has_it = (re.compile("|".join(kind).replace("NAME", name), re.I) for kind in (_LACKS_IT, _HAS_IT))
    for line in lines:
        lacking = lacks_it.search(line)
        if lacking:
            return lacking.group()
        if has_it.search(line):
            break
    return None


def _plugins(settings: Mapping[str, str]) -> List[Setting]:
    named = {key: value for key, value in settings.items() if _NAMES_PLUGINS.fullmatch(key) or key == "autodetect"}
    return [Setting(key, plugin) for key, value in named.items() for plugin in value.split(",") if plugin]


def _missing(area: TrialArea, daemon: str, named: Iterable[Setting], settings: Mapping[str, str]) -> List[str]:
    release = installed_release(area.runner, daemon)
    problems = []
    for setting in named:
        program = "srun" if setting.key in _LOADED_BY_SRUN else daemon
        folder = area.new_folder()
        area.write(folder, _files(bare_files(area.own_settings(folder), folder, release), setting, settings))
        # Nor may cgroup/v2 ask the host's systemd for a scope.
        env = {"SLURM_CONF": f"{folder}/slurm.conf", "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/none"}
        argv, said = area.command(program, *_ARGUMENTS[program]), None
        with contextlib.suppress(CommandTimeoutError), area.runner.watch(argv, env) as lines:
            said = verdict(lines, setting.plugin)
        if said:
            problems.append(
                f"{spelt(setting.key)}={setting.plugin} needs a plugin that this Slurm lacks. {program} says: {said}. "
                "Correct the setting, or install the plugin."
            )
    return problems


class BareFiles(NamedTuple):
    """The least settings of each file on which a daemon starts without root."""

    slurm: Dict[str, str]
    cgroup: Dict[str, str]
    gres: Dict[str, str]

    def texts(self, *names: str) -> Dict[str, str]:
        return {f"{name}.conf": as_text([pair] for pair in getattr(self, name).items()) for name in names}


def bare_files(own: Mapping[str, str], folder: str, release: Optional[Release]) -> BareFiles:
    slurm = {
        **own,
        "clustername": "trial",
        "slurmduser": own["slurmuser"],
        "slurmdspooldir": f"{folder}/spool",
        "slurmdpidfile": f"{folder}/slurmd.pid",
        "proctracktype": "proctrack/linuxproc",
        "grestypes": "gpu",
    }
    # Before it could be disabled, v1 touches nothing unless another plugin asks.
    can_disable = not release or release >= _CGROUP_DISABLED_FROM
    return BareFiles(slurm, {"cgroupplugin": "disabled" if can_disable else "cgroup/v1"}, {})


def _files(bare: BareFiles, setting: Setting, settings: Mapping[str, str]) -> Dict[str, str]:
    bare.slurm.update({key: settings[key] for key in ("plugindir",) if key in settings})
    bare.slurm.update({"prologflags": "Contain"} if setting.key in ("jobcontainertype", "namespacetype") else {})
    {"cgroupplugin": bare.cgroup, "autodetect": bare.gres}.get(setting.key, bare.slurm)[setting.key] = setting.plugin
    texts = bare.texts(*bare._fields)
    texts["slurm.conf"] += "NodeName=trial NodeAddr=127.0.0.1\nPartitionName=trial Nodes=trial\n"
    return texts
