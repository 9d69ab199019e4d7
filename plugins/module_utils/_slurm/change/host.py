"""One host's share of a change: its files, its folders, and what its daemons are then owed."""

import os
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..._hostlist import expand, fold
from ..._runner import Runner
from ..conf.gres_conf import read_gres_conf
from ..host.cgroups import Cgroups, Limits, Verdict, start_bus
from ..host.files import NAMES, adoption_problem, diff, is_foreign, read_set, read_text, write_set
from ..host.installation import installed_release
from ..host.own_build import other_config_dir, path_chores, unit_chores
from ..host.services import DEBTS, Service
from ..host.surroundings import Chore, Surroundings
from ..settings import Release
from ..trial.plugins import missing_on_node
from .compare import NOTHING, RESTART_ALL, Parsed, choose_action, parse_old_set, parse_set, with_own_gres

_CONFIGLESS_CACHE = "/run/slurm/conf"


class Host(NamedTuple):
    name: str  # as Slurm knows it
    roles: Sequence[str]  # primary, backup, compute, login, database
    config_dir: str
    configless: bool
    adopt: bool
    manage_packages: bool
    manage_services: bool
    installs_skipped: bool = False  # by check mode


def converge(runner: Runner, host: Host, files: Mapping[str, str], restart: bool, check_mode: bool) -> Dict[str, Any]:
    """`restart` says that the change restarts every daemon, which a host with shared or no files cannot see."""
    current = read_set(host.config_dir, NAMES)
    new = parse_set(host.config_dir, {**current, **files})
    # The controller writes its own, as the last step. A configless node keeps only those that it already has.
    served = host.configless and set(host.roles) == {"compute"}
    own = {} if "primary" in host.roles else {name: text for name, text in files.items() if not served or current[name]}
    stale = any(current[name] != text for name, text in files.items() if name in own or "primary" in host.roles)

    refusals = [] if host.adopt else adoption_problem(host.config_dir, {name: current[name] for name in own})
    if "compute" in host.roles and (stale or served) and runner.find("slurmd"):
        refusals += _slurmd_would_die(runner, host, new, current, check_mode)
    cgroups = _judge_cgroups(runner, host, files, current, new, stale or served)
    refusals += cgroups.refusals
    units = _units(host, new)
    refusals += [problem for daemon in units for problem in other_config_dir(runner, daemon, host.config_dir)][:1]
    if refusals and not check_mode:
        raise RefusedError(" ".join(refusals))

    managed = host.manage_packages or host.manage_services
    surroundings = Surroundings(runner, host.name, host.roles, new.conf, host.configless) if managed else None
    chores = [*surroundings.chores(), *path_chores(runner)] if surroundings else []
    for daemon, user in units.items():
        chores += unit_chores(runner, daemon, user)
    chores += [Chore("start dbus", lambda: start_bus(runner))] * cgroups.start_bus
    restart = restart or bool(surroundings and surroundings.changes_slurmd_options())
    daemons = {
        name: _next_step(Service(runner, name), _debt(runner, name, host, current, new, stale, restart), check_mode)
        for name, role in (("slurmd", "compute"), ("slurmctld", "backup"))
        if role in host.roles and host.manage_services
    }
    if daemons.get("slurmd") and host.name not in new.conf.nodes:
        # The old files are back, and this node came with the new ones.
        daemons["slurmd"] = "stop"
    if not check_mode:
        for chore in chores:
            chore.do()
        write_set(host.config_dir, own)
    changes = diff(host.config_dir, current, own)
    return {
        "changed": bool(changes or chores),
        "own_gres": _own_gres(host, current["gres.conf"]),
        "own_files": {name: current[name] for name in own if name != "slurm.conf" and is_foreign(current[name])},
        "diff": changes,
        "chores": [chore.what for chore in chores],
        "refusals": refusals,
        "daemons": {name: step for name, step in daemons.items() if step != "none"},
    }


def _units(host: Host, new: Parsed) -> Dict[str, str]:
    """The daemons that systemd is to run here on slurm.conf, each with its user."""
    daemons = {"primary": "slurmctld", "backup": "slurmctld", "compute": "slurmd"} if host.manage_services else {}
    users = {"slurmctld": "slurmuser", "slurmd": "slurmduser"}
    return {name: new.conf.settings.get(users[name], "root") for role, name in daemons.items() if role in host.roles}


def _judge_cgroups(
    runner: Runner, host: Host, files: Mapping[str, str], current: Mapping[str, Optional[str]], new: Parsed, stale: bool
) -> Verdict:
    """Only a slurmd that is about to start, or to read new files, is at stake."""
    if "compute" not in host.roles:
        return Verdict([])
    if not stale and (not host.manage_services or Service(runner, "slurmd").is_active()):
        return Verdict([])
    release = installed_release(runner, "slurmd")
    # A configless node may be served a cgroup.conf that is not ours, and that we cannot see.
    if not release or (host.configless and "cgroup.conf" not in files and not current["cgroup.conf"]):
        return Verdict([])
    in_use = current["cgroup.conf"] or read_text(f"{_CONFIGLESS_CACHE}/cgroup.conf") or ""
    cgroups = Cgroups(runner, Limits(new.conf.settings, new.cgroup), release)
    return cgroups.judge(in_use, host.manage_services, host.installs_skipped)


def _own_gres(host: Host, text: Optional[str]) -> Dict[str, Any]:
    """Until a cluster is adopted, each node may have a gres.conf that the controller does not know."""
    return {host.name: _gres_lines(host, text)} if host.adopt and text and "compute" in host.roles else {}


def _gres_lines(host: Host, text: Optional[str]) -> Sequence[Mapping[str, str]]:
    try:
        return read_gres_conf(os.path.join(host.config_dir, "gres.conf"), text or "").for_node(host.name)
    except InputError:
        return ()


def _debt(
    runner: Runner,
    daemon: str,
    host: Host,
    current: Mapping[str, Optional[str]],
    new: Parsed,
    stale: bool,
    restart: bool,
) -> str:
    if restart or not stale:
        return "restart" if restart else "none"
    release = installed_release(runner, daemon) or Release(0, 0)
    old = parse_old_set(host.config_dir, current)
    if old and daemon == "slurmd":
        # Other nodes' devices are nothing to this one.
        old = old._replace(gres=with_own_gres(new, {host.name: old.gres.for_node(host.name)}).gres)
    kind = choose_action([old], new, release).kind
    # A backup in standby serves nobody, and only a restart is sure to give it every change.
    return "none" if kind == NOTHING else "restart" if kind == RESTART_ALL or daemon == "slurmctld" else "reload"


def _next_step(service: Service, debt: str, check_mode: bool) -> str:
    if not service.is_active():
        return "start"
    if not check_mode:
        service.owe(debt)
    return max(service.debt(), debt, key=DEBTS.index)


def _slurmd_would_die(
    runner: Runner, host: Host, new: Parsed, current: Mapping[str, Optional[str]], preview: bool
) -> List[str]:
    """Only what is new here is checked, so that one lost GPU does not hold up the whole cluster."""
    files = {name: text or read_text(f"{_CONFIGLESS_CACHE}/{name}") for name, text in current.items()}
    old_lines = _gres_lines(host, files["gres.conf"])
    lines = [line for line in new.gres.for_node(host.name) if line not in old_lines]
    problems = []
    # Every write follows a preview, and this starts programs.
    if preview:
        old = parse_old_set(host.config_dir, files)
        autodetect = next((line["autodetect"] for line in lines if "autodetect" in line), "")
        settings = {**new.conf.settings, **new.cgroup, "autodetect": autodetect}
        problems = missing_on_node(runner, settings, {**old.conf.settings, **old.cgroup} if old else {})
    devices = [path for line in lines for key in ("file", "multiplefiles") for path in expand(line.get(key, ""))]
    absent = [path for path in devices if not os.path.exists(path)]
    if absent:
        problems.append(
            f"gres.conf names {fold(absent)}, which this node lacks, and slurmd would die of it. "
            "Load the driver, or correct the file in slurm_hardware or slurm_gres_config."
        )
    return problems
