"""Checks on a node whether its slurmd will start with the new files."""

import os
from typing import Dict, Iterable, List, Optional

from ..._errors import InputError
from ..._hostlist import expand, fold
from ..._runner import Runner
from ..conf.gres_conf import read_gres_conf
from ..conf.namespaces import KEYS as NAMESPACE_KEYS
from ..conf.namespaces import file_of
from ..conf.programs import programs_of
from ..conf.slurm_conf import Keys
from ..host.cgroups import Cgroups, Limits, Verdict
from ..host.config_folder import FETCHED_FILES
from ..host.files import read_text
from ..host.installation import installed_release
from ..host.managed_file import PARSED_FILES, Texts
from ..host.options import HostOptions
from ..trial.files import beside_slurm_conf
from ..trial.plugins import missing_on_node
from ..trial.slurmd import ACCT_GATHER_FILE, FILES, WITH_A_FILE, rejection_by_slurmd
from .compare import Parsed, parse_old_set


def slurmd_refusals(runner: Runner, host: HostOptions, new: Parsed, files: Texts, current: Texts) -> List[str]:
    """Check only what changes on this node. `files` are the host's new files."""
    old = in_use(host, current)
    lines = _new_gres_lines(host, new, current)
    autodetect = next((line["autodetect"] for line in lines if "autodetect" in line), "")
    settings = {**new.conf.settings, **new.cgroup, "autodetect": autodetect}
    refusals = missing_on_node(runner, settings, {**old.conf.settings, **old.cgroup} if old else {})
    if refusals or not _reads_other_files(old, new, host.name):
        return refusals
    texts, settings = beside_slurm_conf(host.config_dir, files, ()), new.conf.settings
    if host.configless:
        # The node may receive unmanaged files that are not visible here. The controller's trial has checked them.
        file_by_key = {"topologyplugin": "topology.conf", **{key: file_of(settings, key) for key in NAMESPACE_KEYS}}
        unseen = [key for key in WITH_A_FILE if not texts.get(file_by_key[key] or "")]
        settings = {key: value for key, value in settings.items() if key not in unseen}
        if not any(map(texts.get, (*FILES, ACCT_GATHER_FILE))):
            return []
    return rejection_by_slurmd(runner, host.config_dir, texts, settings, host.name)


def device_refusals(host: HostOptions, new: Parsed, current: Texts) -> List[str]:
    absent = _missing_devices(_new_gres_lines(host, new, current))
    if not absent:
        return []
    return [
        f"gres.conf names {absent}, which does not exist on this node, so slurmd would fail. "
        "Load the driver, or correct the file in slurm_hardware or slurm_gres_config."
    ]


def lost_devices(host: HostOptions, new: Parsed) -> str:
    return _missing_devices(new.gres.for_node(host.name))


def reads_own_state(host: HostOptions, new: Parsed, current: Texts) -> bool:
    """Whether the checks of the new files read more of this node than its devices and what `node_kind` covers."""
    old = in_use(host, current)
    named = {"plugindir", "plugstackconfig"}.intersection(new.conf.settings) or "cgroupmountpoint" in new.cgroup
    new_programs = set(programs_of(new.conf, host.roles)).difference(programs_of(old.conf, host.roles) if old else ())
    # Running jobs may not fit into new limits.
    limits_change = old and old.cgroup != new.cgroup
    return bool(named or new_programs or limits_change or _reads_other_files(old, new, host.name))


def in_use(host: HostOptions, current: Texts) -> Optional[Parsed]:
    return parse_old_set(host.config_dir, texts_in_use(host, current))


def texts_in_use(host: HostOptions, current: Texts) -> Texts:
    sent = [name for name in current if name in PARSED_FILES or (host.fetches_files and os.sep not in name)]
    return {**current, **{name: _text_in_use(name, current) for name in sent}}


def judge_cgroups(
    runner: Runner, host: HostOptions, new: Parsed, current: Texts, has_cgroup_conf: bool, installs_skipped: bool
) -> Verdict:
    """`has_cgroup_conf` means that the plan contains a cgroup.conf."""
    release = installed_release(runner, "slurmd")
    # A configless node may receive an unmanaged cgroup.conf that is not visible here.
    if not release or (host.configless and not has_cgroup_conf and not current["cgroup.conf"]):
        return Verdict([])
    cgroups = Cgroups(runner, Limits(new.conf.settings, new.cgroup), release)
    return cgroups.judge(_text_in_use("cgroup.conf", current) or "", host.manage_services, installs_skipped)


def gres_lines(host: HostOptions, text: Optional[str]) -> List[Dict[str, str]]:
    """Return the gres.conf lines that apply to this node, or no lines if the file cannot be parsed."""
    try:
        conf = read_gres_conf(os.path.join(host.config_dir, "gres.conf"), text or "")
    except InputError:
        return []
    return [dict(line) for line in conf.for_node(host.name)]


def _new_gres_lines(host: HostOptions, new: Parsed, current: Texts) -> List[Keys]:
    old_lines = gres_lines(host, _text_in_use("gres.conf", current))
    return [line for line in new.gres.for_node(host.name) if line not in old_lines]


def _missing_devices(lines: Iterable[Keys]) -> str:
    devices = [path for line in lines for key in ("file", "multiplefiles") for path in expand(line.get(key, ""))]
    return fold(path for path in devices if not os.path.exists(path))


def _reads_other_files(old: Optional[Parsed], new: Parsed, node: str) -> bool:
    """Return whether the change affects a slurmd plugin that reads its own configuration file."""
    named = {key: new.conf.settings[key] for key in WITH_A_FILE if key in new.conf.settings}
    acct_gather = new.others.get(ACCT_GATHER_FILE)
    if node in new.conf.nodes and acct_gather and acct_gather != (old.others.get(ACCT_GATHER_FILE) if old else None):
        return True
    if node not in new.conf.nodes or all(value.lower().endswith("none") for value in named.values()):
        return False
    if not old or any(old.conf.settings.get(key) != value for key, value in named.items()):
        return True
    return (
        any(old.others.get(name) != new.others.get(name) for name in FILES)
        or old.conf.nodes.keys() != new.conf.nodes.keys()
    )


def _text_in_use(name: str, current: Texts) -> Optional[str]:
    return current[name] or read_text(f"{FETCHED_FILES}/{name}")
