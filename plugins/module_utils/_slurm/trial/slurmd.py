"""Checks that a node's slurmd, started in isolation, accepts the files that its plugins read."""

import os
import re
from typing import Iterable, Iterator, List, Mapping, Optional

from ..._errors import CommandTimeoutError
from ..._runner import Runner
from ..conf import namespaces
from ..conf.keys import spelt
from ..host.installation import installed_release
from ..host.managed_file import Texts
from ..host.services import WAITS_FOR_A_FILE
from .area import trial_area
from .files import SPANK_FILE, Edits, trial_files
from .output import cause_of_failure, no_answer
from .plugins import minimal_config

# The settings whose plugins read a file in slurmd, and their related settings. Other plugins would need root.
WITH_A_FILE = ("topologyplugin", *namespaces.KEYS)
_RELATED_KEYS = ("topologyparam", "routeplugin", "prologflags", "plugindir", "grestypes")
FILES = (*namespaces.FILE_OF_PLUGIN.values(), "topology.conf", "topology.yaml")
# Only the plugins of the settings below know this file's keys.
ACCT_GATHER_FILE = "acct_gather.conf"
_ACCT_GATHER = tuple(f"acctgather{kind}type" for kind in ("energy", "filesystem", "interconnect", "profile"))
_FILE_ERROR = re.compile(r"topolog|job_container|namespace|BasePath|switch|block|\.conf|\.yaml|Pars(e|ing) error", re.I)
_STARTED = "slurmd started on"
# Slurm 22.05 reads acct_gather.conf only for its first registration.
_REGISTERS = "Unable to register|Network is unreachable"
_NEEDS_ROOT = re.compile(r"Permission denied|not permitted|Read-only", re.I)


def rejection_by_slurmd(runner: Runner, folder: str, files: Texts, settings: Mapping[str, str], node: str) -> List[str]:
    """`files` are the new files for `folder`, and `settings` are the settings of their slurm.conf."""
    with trial_area(runner) as area:
        if not area:
            return []
        scratch = area.new_folder()
        config = minimal_config(area.own_settings(scratch), scratch, installed_release(runner, "slurmd"))
        config.slurm["slurmdspooldir"] = area.new_folder()
        overrides = {
            **config.slurm,
            **{key: settings[key] for key in (*WITH_A_FILE, *_RELATED_KEYS) if key in settings},
        }
        overrides.update(
            {key: settings[key] for key in _ACCT_GATHER if key in settings and files.get(ACCT_GATHER_FILE)}
        )
        edits = Edits(overrides, only_nodes=True)
        texts = trial_files(folder, {ACCT_GATHER_FILE: None, **files, SPANK_FILE: None}, edits)
        area.write(scratch, {**texts, **config.texts("cgroup", "gres")})
        env = {"SLURM_CONF": f"{scratch}/slurm.conf", "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={scratch}/none"}
        log: List[str] = []
        try:
            with area.runner.watch(area.command("slurmd", "-D", "-N", node), env) as lines:
                until = _REGISTERS if files.get(ACCT_GATHER_FILE) else _STARTED
                cause = verdict(_recorded(lines, scratch, log), until)
        except CommandTimeoutError:
            return [str(no_answer("slurmd", runner, log))]
    if not cause:
        return []
    named = ", ".join(f"{spelt(key)}={settings[key]}" for key in WITH_A_FILE if key in settings) or ACCT_GATHER_FILE
    return [f"With {named}, slurmd does not start on this node's files. It says: {cause}. Correct the file."]


def _recorded(lines: Iterable[str], scratch: str, log: List[str]) -> Iterator[str]:
    """Yield the lines without the path of the trial's folder, and also add them to `log`."""
    for line in lines:
        log.append(line.rstrip().replace(f"{scratch}/", ""))
        yield log[-1]


def verdict(lines: Iterable[str], until: str = _STARTED) -> Optional[str]:
    """Return Slurm's message if the files crash slurmd. Stops reading early, because slurmd may keep running."""
    log = []
    for line in lines:
        if re.search(until, line):
            return None
        log.append(line)
        if WAITS_FOR_A_FILE in line:
            break
    errors = [line for line in log if re.search("error:|fatal:", line) and not re.search("(?i)pmix", line)]
    if any(map(_NEEDS_ROOT.search, errors)) or not any(map(_FILE_ERROR.search, errors)):
        return None
    return cause_of_failure(errors)


def file_to_be_sent(folder: str, files: Texts, settings: Mapping[str, str]) -> List[str]:
    """Check that the controller has the file that configless nodes need. slurmctld itself does not read it."""
    for key in namespaces.KEYS:
        name = namespaces.file_of(settings, key)
        if name and (files[name] is None if name in files else not os.path.isfile(os.path.join(folder, name))):
            return [f"{spelt(key)}={settings[key]} needs {name}, or no slurmd starts. Add it to {folder} here."]
    return []
