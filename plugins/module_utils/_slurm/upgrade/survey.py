"""Finds what would prevent a host's upgrade. The survey changes nothing outside its workspace."""

import os
import re
from typing import Dict, Iterator, List, Mapping, Tuple

from ..._errors import RefusedError
from ..._hostlist import fold
from ..change.node_checks import gres_lines
from ..conf.lines import read_plain_conf
from ..conf.removed import removed_settings
from ..conf.slurm_conf import read_slurm_conf
from ..host.config_folder import FETCHED_FILES
from ..host.files import read_text
from ..host.packages import release_in
from ..operations.identity import cluster_led_by
from ..settings import parse_release
from ..trial.plugins import missing_on_node
from ..trial.spank import stack_lines
from . import daemons, software
from .host_upgrade import Answer, HostUpgrade
from .unpacked import NewSlurm, new_slurm, unpack

Finding = Tuple[bool, str]  # whether it is a refusal, and the message


def survey(upgrade: HostUpgrade) -> Answer:
    """A controller or database host keeps the packages, for the rehearsal and for a rollback."""
    program = next(filter(None, map(upgrade.runner.find, software.PROGRAMS)), None)
    notes = upgrade.workspace.notes
    if upgrade.is_core and (notes.packages or notes.database):
        raise RefusedError(
            f"{upgrade.workspace.folder} belongs to an unfinished upgrade of which the controller has no record. "
            "Finish that upgrade manually, then remove the folder."
        )
    if notes.packages:
        return Answer(needs_upgrade=True)
    if not program:
        return Answer(warnings=["it has no Slurm yet. site.yml installs it."])
    if not (upgrade.host.manage_packages and upgrade.host.manage_services):
        raise RefusedError("an upgrade needs slurm_manage_packages and slurm_manage_services.")
    upgrade.workspace.remove()
    try:
        return _survey(upgrade, program)
    finally:
        if not upgrade.is_core:
            upgrade.workspace.remove()


def _survey(upgrade: HostUpgrade, program: str) -> Answer:
    manager, packages = upgrade.manager(), software.new_packages(upgrade)
    release = release_in(manager.installed()[manager.owner(program) or ""])
    answer = Answer(release=release, needs_upgrade=bool(packages), led_cluster=cluster_led_by(upgrade.host))
    if parse_release(release) > upgrade.options.release:
        raise RefusedError(f"it has Slurm {release}, and Slurm cannot be downgraded.")
    if "primary" in upgrade.host.roles:
        answer = _with_cluster_releases(upgrade, answer)
    upgrade.workspace.note(daemons=daemons.running(upgrade.runner))
    if not packages:
        return answer
    software.fetch(upgrade, packages)
    unpack(upgrade)
    findings = list(_findings(upgrade, new_slurm(upgrade), release))
    return answer._replace(
        error=" ".join(words for refuses, words in findings if refuses),
        warnings=[words for refuses, words in findings if not refuses],
        notes=[f"it gets {', '.join(sorted(packages))} in the version {next(iter(packages.values()))}."],
        has_old_packages=not upgrade.is_core or software.fetch_old(upgrade),
    )


def _with_cluster_releases(upgrade: HostUpgrade, answer: Answer) -> Answer:
    slurm = upgrade.slurm
    nodes: Dict[str, List[str]] = {}
    has_slurmdbd = slurm.settings().has_slurmdbd
    for node in slurm.nodes():
        nodes.setdefault(release_in(node.version or ""), []).append(node.name)
    shown = re.search(r"^SLURMDBD_VERSION *= *(\S+)", slurm.sacctmgr("show", "config") if has_slurmdbd else "", re.M)
    if has_slurmdbd and not shown:
        raise RefusedError("slurmdbd does not answer. Start it, so that the controller can send its queued records.")
    own = (slurm.settings().get("ClusterName") or "").lower()
    clusters = slurm.show(["cluster"], ["Cluster", "RPC"]) if has_slurmdbd else []
    return answer._replace(
        other_clusters={name: int(version) for name, version in clusters if name != own and version.strip("0")},
        node_releases={release: fold(names) for release, names in nodes.items() if release},
        slurmdbd_release=release_in(shown.group(1)) if shown else "",
    )


def _findings(upgrade: HostUpgrade, new: NewSlurm, old_release: str) -> Iterator[Finding]:
    folders = [path for path in (upgrade.host.config_dir, FETCHED_FILES) if os.path.exists(f"{path}/slurm.conf")]
    if not folders:
        return
    folder, release = folders[0], upgrade.options.release
    settings = read_slurm_conf(f"{folder}/slurm.conf").settings
    settings.update(read_plain_conf(f"{folder}/cgroup.conf", read_text(f"{folder}/cgroup.conf") or ""))
    removed = removed_settings(settings, release)
    for setting in removed:
        advice = " Change the inventory and run site.yml first." if setting.fatal else ""
        yield setting.fatal, setting.message + advice
    if "plugindir" in settings and new.installed_plugin_dir not in settings["plugindir"].rstrip("/").split(":"):
        yield (
            True,
            f"PluginDir lacks {new.installed_plugin_dir}, where the new plugins will be. Add it, or unset PluginDir.",
        )
    if str(release) != old_release:
        stack = os.path.join(folder, settings.get("plugstackconfig", "plugstack.conf"))
        yield from spank_findings(list(stack_lines(stack, {})), os.listdir(new.plugin_dir), str(release))
    if "compute" in upgrade.host.roles and not any(setting.fatal for setting in removed):
        lines = gres_lines(upgrade.host._replace(config_dir=folder), read_text(f"{folder}/gres.conf"))
        settings["autodetect"] = next((line["autodetect"] for line in lines if "autodetect" in line), "")
        yield from ((True, words) for words in _newly_missing(upgrade, new, settings))


def spank_findings(stack: List[str], own_plugins: List[str], release: str) -> Iterator[Finding]:
    """Slurm loads a SPANK plugin only in the release that it was built for. Slurm's own plugins are packaged."""
    for kind, plugin in (words[:2] for words in map(str.split, stack) if len(words) > 1):
        if os.path.basename(plugin) not in own_plugins:
            is_required = kind.lower() == "required"
            effect = (
                "The plugin is required, so no job would start until then. Make it optional for the upgrade."
                if is_required
                else "Until then, jobs run without the plugin."
            )
            yield is_required, f"The SPANK plugin {plugin} must be built anew for Slurm {release}. {effect}"


def _newly_missing(upgrade: HostUpgrade, new: NewSlurm, settings: Mapping[str, str]) -> List[str]:
    """Ignore a plugin that the installed release also lacks when it runs in isolation."""
    missing = missing_on_node(new.runner, {**settings, **new.settings(settings)}, {})
    before = {words.split()[0] for words in (missing_on_node(upgrade.runner, settings, {}) if missing else ())}
    named = f"Slurm {upgrade.options.version}"
    return [words.replace("this Slurm", named) for words in missing if words.split()[0] not in before]
