"""Applies a change on one host: its files, folders and units, and the actions that its daemons need."""

from typing import Collection, Dict, List, Tuple

from ..._errors import RefusedError
from ..daemons.daemon import Daemon
from ..host.cgroups import start_bus
from ..host.changes import HostChange
from ..host.installation import installed_release
from ..host.managed_file import NOTHING, texts_of
from ..host.options import HostOptions
from ..host.previous_files import keep_previous
from ..host.services import PENDING_ACTIONS, Service, unit_processes
from ..host.slurmd_options import slurmd_option_changes
from ..host.slurmd_reload import slurmd_status
from ..host.slurmrestd import slurmrestd_changes, slurmrestd_refusals
from ..host.surroundings import daemons_on_slurm_conf, surroundings_changes
from ..host.units import other_config_dir
from ..settings import Release
from .compare import choose_action, daemon_action, parse_old_set, with_own_gres
from .host_files import HostFiles
from .node_checks import (
    device_refusals,
    gres_lines,
    judge_cgroups,
    lost_devices,
    reads_own_state,
    slurmd_refusals,
    texts_in_use,
)
from .results import HostResult

Diff = List[Dict[str, str]]


class HostUpdate:
    """`action` is the cluster's action. A host with shared files, or without files, cannot determine it.

    `shown` names the files whose diff no other host shows.
    """

    def __init__(self, host: HostOptions, files: HostFiles, action: str = NOTHING, shown: Collection[str] = ()) -> None:
        self._host, self._runner, self._folder = host, host.runner(), files.folder
        self._files, self._current, self._new = files, files.current, files.new
        self._action, self._shown = action, shown

    def check(self, installs_skipped: bool = False) -> Tuple[HostResult, Diff]:
        """`installs_skipped` means that check mode did not install the packages."""
        return self._compare(is_check=True, installs_skipped=installs_skipped)[:2]

    def apply(self, run: str = "", restoring: bool = False) -> Tuple[HostResult, Diff]:
        """`run` identifies a run that may be rolled back. `restoring` writes earlier files, even the site's own."""
        result, diff, changes = self._compare(is_check=False, installs_skipped=False)
        if result.refusals and not restoring:
            raise RefusedError(" ".join(result.refusals))
        self._mark_pending(result)
        if run and self._files.previous():
            keep_previous(self._folder, run, self._files.previous())
        # Claim the files first, so that the record of an existing file has its original mode.
        if not restoring:
            self._folder.claim(self._files.to_write)
        for change in changes:
            change.apply()
        self._folder.put(self._files.wanted, self._files.known)
        # Mark again, because the time of the mark shows whether a daemon has read the new files.
        self._mark_pending(result)
        return result, diff

    def _mark_pending(self, result: HostResult) -> None:
        for name, action in result.daemons.items():
            if action in PENDING_ACTIONS:
                Service(self._runner, name).mark_pending(action)

    def _compare(self, is_check: bool, installs_skipped: bool) -> Tuple[HostResult, Diff, List[HostChange]]:
        host, runner, files, new, current = self._host, self._runner, self._files, self._new, self._current
        is_node, reads_new_files = "compute" in host.roles, files.is_stale or host.fetches_files
        refusals, changes = files.refusals(runner, is_check, installs_skipped), files.changes()
        changes += surroundings_changes(runner, host, new.conf) if host.is_managed else []
        option_changes = {
            "slurmd": slurmd_option_changes(runner, host, new.conf) if is_node and host.is_managed else [],
            "slurmrestd": slurmrestd_changes(runner, host, new.conf) if host.manage_services else [],
        }
        changes += [change for found in option_changes.values() for change in found]
        refusals += slurmrestd_refusals(runner, host) if host.manage_services else []
        if is_node and reads_new_files and (host.manage_services or runner.find("slurmd")):
            refusals += device_refusals(host, new, current)
            if is_check and runner.find("slurmd"):
                refusals += map(files.without_secrets, slurmd_refusals(runner, host, new, files.texts, current))
        # The cgroup checks matter only if slurmd is about to start or to read new files.
        if is_node and (reads_new_files or (host.manage_services and not Service(runner, "slurmd").is_active())):
            has_cgroup_conf = "cgroup.conf" in texts_of(files.planned)
            cgroups = judge_cgroups(runner, host, new, current, has_cgroup_conf, installs_skipped)
            refusals += cgroups.refusals
            if cgroups.start_bus:
                changes.append(HostChange("start dbus", lambda: start_bus(runner)))
        daemons = daemons_on_slurm_conf(host) if host.manage_services else []
        refusals += [text for daemon in daemons for text in other_config_dir(runner, daemon.name, host.config_dir)][:1]
        actions = {
            daemon.name: self._next_action(daemon, bool(option_changes.get(daemon.name)))
            for daemon in daemons
            if not (daemon.name == "slurmctld" and "primary" in host.roles)
        }
        replaced = self._folder.replaced(files.wanted, current, files.known)
        diff = self._folder.diff(files.wanted, current, [file for file in files.known if file.name in self._shown])
        gres = current["gres.conf"]
        no_gres = not new.conf.nodes.get(host.name, {}).get("gres") and not new.gres.for_node(host.name)
        result = HostResult(
            differs=bool(replaced or changes),
            refusals=refusals,
            daemons={name: action for name, action in actions.items() if action != "none"},
            changes=[change.description for change in changes],
            own_gres={host.name: gres_lines(host, gres)} if host.adopt and is_node and (gres or no_gres) else {},
            lost_devices=self._lost_devices() if is_node and is_check else "",
            replaced=replaced,
            hand_edits=self._folder.hand_edits(files.to_write, current),
            holds_for_its_kind=is_node and is_check and not (host.is_managed or reads_own_state(host, new, current)),
        )
        return result, diff, changes

    def _lost_devices(self) -> str:
        absent = lost_devices(self._host, self._new)
        return absent if absent and self._runner.find("slurmd") and unit_processes("slurmd") else ""

    def _next_action(self, daemon: Daemon, restart: bool) -> str:
        service = Service(self._runner, daemon.name)
        if daemon.name == "slurmd" and self._host.name not in self._new.conf.nodes:
            # The change that added this node was rolled back.
            return "stop"
        if not service.is_active():
            return "start"
        needed = "restart" if restart else self._action_for_files(daemon) if self._files.is_stale else "none"
        action = max(service.pending_action(), needed, daemon_action(daemon, self._action), key=PENDING_ACTIONS.index)
        # If slurmd cannot be queried, only a restart proves that it has read the files.
        if action == "reload" and daemon.name == "slurmd" and not slurmd_status(self._runner, self._host):
            return "restart"
        return action

    def _action_for_files(self, daemon: Daemon) -> str:
        old = parse_old_set(self._host.config_dir, texts_in_use(self._host, self._current))
        if old and daemon.name == "slurmd":
            # The devices of other nodes do not affect this node.
            name = self._host.name
            old = old._replace(gres=with_own_gres(self._new, {name: old.gres.for_node(name)}).gres)
        release = installed_release(self._runner, daemon.name) or Release(0, 0)
        return daemon_action(daemon, choose_action([old], self._new, release, self._files.known).kind)
