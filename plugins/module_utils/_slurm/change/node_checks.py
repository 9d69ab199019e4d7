"""What only a node can know of whether its slurmd will start on new files."""

import os
from typing import Dict, List, Optional

from ..._errors import InputError
from ..._hostlist import expand, fold
from ..._runner import Runner
from ..conf.gres_conf import read_gres_conf
from ..host.cgroups import Cgroups, Limits, Verdict
from ..host.config_folder import FETCHED_FILES
from ..host.files import read_text
from ..host.installation import installed_release
from ..host.managed_file import PARSED_FILES, Texts
from ..host.options import HostOptions
from ..trial.plugins import missing_on_node
from .compare import Parsed, parse_old_set


def slurmd_refusals(runner: Runner, host: HostOptions, new: Parsed, current: Texts, try_plugins: bool) -> List[str]:
    """Only what is new here is checked, so that one lost GPU does not hold up the whole cluster."""
    in_use = {name: _in_use(name, current) for name in PARSED_FILES}
    old_lines = gres_lines(host, in_use["gres.conf"])
    lines = [line for line in new.gres.for_node(host.name) if line not in old_lines]
    refusals = []
    if try_plugins:
        old = parse_old_set(host.config_dir, in_use)
        autodetect = next((line["autodetect"] for line in lines if "autodetect" in line), "")
        settings = {**new.conf.settings, **new.cgroup, "autodetect": autodetect}
        refusals = missing_on_node(runner, settings, {**old.conf.settings, **old.cgroup} if old else {})
    devices = [path for line in lines for key in ("file", "multiplefiles") for path in expand(line.get(key, ""))]
    absent = [path for path in devices if not os.path.exists(path)]
    if absent:
        refusals.append(
            f"gres.conf names {fold(absent)}, which this node lacks, and slurmd would die of it. "
            "Load the driver, or correct the file in slurm_hardware or slurm_gres_config."
        )
    return refusals


def judge_cgroups(
    runner: Runner, host: HostOptions, new: Parsed, current: Texts, has_cgroup_conf: bool, installs_skipped: bool
) -> Verdict:
    """`has_cgroup_conf` says whether the plan has one."""
    release = installed_release(runner, "slurmd")
    # A configless node may be sent a cgroup.conf that is not ours, and that we cannot see.
    if not release or (host.configless and not has_cgroup_conf and not current["cgroup.conf"]):
        return Verdict([])
    cgroups = Cgroups(runner, Limits(new.conf.settings, new.cgroup), release)
    return cgroups.judge(_in_use("cgroup.conf", current) or "", host.manage_services, installs_skipped)


def gres_lines(host: HostOptions, text: Optional[str]) -> List[Dict[str, str]]:
    """Those that this node takes. A file that cannot be read has none."""
    try:
        conf = read_gres_conf(os.path.join(host.config_dir, "gres.conf"), text or "")
    except InputError:
        return []
    return [dict(line) for line in conf.for_node(host.name)]


def _in_use(name: str, current: Texts) -> Optional[str]:
    return current[name] or read_text(f"{FETCHED_FILES}/{name}")
