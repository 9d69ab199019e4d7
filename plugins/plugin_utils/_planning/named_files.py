"""Adjusts and validates the managed files that Slurm's configuration refers to, as an Include or as a program."""

import fnmatch
import os
import re
from collections.abc import Mapping, Sequence

from ...module_utils._errors import InputError
from ...module_utils._slurm.conf.includes import Inliner
from ...module_utils._slurm.conf.keys import spelt
from ...module_utils._slurm.conf.lines import read_lines
from ...module_utils._slurm.conf.programs import BY_ROLE
from ...module_utils._slurm.host.managed_file import ACTIONS, PARSED_FILES, ManagedFile, texts_of
from ...module_utils._slurm.trial.files import SPANK_FILE
from .cluster import PlannedCluster
from .listed_files import errors_for_entry
from .releases import OLDEST
from .slurm_files import PROGRAMS_SENT_FROM, is_sent

_ANY_INCLUDE = re.compile(r"^[ \t]*include[ \t].*", re.IGNORECASE | re.MULTILINE)


def as_named(files: Sequence[ManagedFile], cluster: PlannedCluster, primary_roles: Sequence[str]) -> list[ManagedFile]:
    spec, folder = cluster.spec, cluster.spec.config_dir
    named = {
        file.name: file._replace(is_sent=spec.configless and is_sent(file.name, cluster.release)) for file in files
    }
    if not spec.files:
        return list(named.values())
    per_host = {listed.name for listed in spec.files if len(set(listed.text_by_host.values())) > 1}
    for parent in [file for file in named.values() if file.name.endswith(".conf") and file.name != SPANK_FILE]:
        inliner = Inliner(folder, texts_of(files))
        inliner.text_of(parent.name)
        for name, written in inliner.included:
            with errors_for_entry(name):
                named[name] = _as_included(named[name], parent, written, name in per_host)
    programs = _programs(Inliner(folder, texts_of(files)).text_of("slurm.conf"))
    for listed in (listed for listed in spec.files if listed.name in named):
        with errors_for_entry(listed.name):
            named[listed.name] = file = _as_program(named[listed.name], programs, cluster)
            if file.is_sent and (listed.name in per_host or not file.is_for(primary_roles)):
                raise InputError(
                    "configless nodes get the controller's copy. Add slurm_controller to its hosts, and use the same "
                    "content for every host."
                )
        if file.is_sent and file.secret:
            cluster.warnings.append(
                f"{file.name} is secret, but Slurm sends it to each configless node, where every user can read it."
            )
    return list(named.values())


def _as_included(file: ManagedFile, parent: ManagedFile, written: str, differs_by_host: bool) -> ManagedFile:
    if file.text.startswith("\ufeff"):
        raise InputError("it begins with a byte order mark, which Slurm cannot read. Save it as plain UTF-8.")
    if parent.name in PARSED_FILES:
        read_lines(file.name, _ANY_INCLUDE.sub("", file.text))
    if parent.name == "slurm.conf" and (file.secret or (file.mode is not None and not file.mode & 0o004)):
        raise InputError("slurm.conf includes it, so every user's commands must read it. Give it the mode 0644.")
    if parent.name == "slurm.conf" and (file.roles or differs_by_host):
        raise InputError("slurm.conf includes it, so it must be the same on every host. Omit hosts.")
    if parent.is_sent and os.sep in written and not os.path.isabs(written):
        raise InputError(
            f"a configless node would not find the Include {written}. Use an absolute path or a bare name."
        )
    # In a parsed file, each changed setting determines its own action.
    action = file.on_change if parent.name in PARSED_FILES else max(file.on_change, parent.on_change, key=ACTIONS.index)
    return file._replace(on_change=action, is_sent=file.is_sent or (parent.is_sent and os.sep not in written))


def _programs(slurm_conf: str) -> dict[str, str]:
    """Return the slurm.conf key for each program path or pattern."""
    keys = {key for keys in BY_ROLE.values() for key in keys}
    lines = read_lines("slurm.conf", _ANY_INCLUDE.sub("", slurm_conf)).lines
    return {line.value: line.key for line in lines if line.key in keys}


def _as_program(file: ManagedFile, programs: Mapping[str, str], cluster: PlannedCluster) -> ManagedFile:
    path = os.path.join(cluster.spec.config_dir, file.name)
    keys = [key for pattern, key in programs.items() if pattern == file.name or fnmatch.fnmatchcase(path, pattern)]
    if not keys:
        return file
    listed = next(listed for listed in cluster.spec.files if listed.name == file.name)
    if listed.mode is not None and not listed.mode & 0o100:
        raise InputError(f"it is the {spelt(keys[0])}, and its mode is not executable. Give it 0755.")
    sent_from = PROGRAMS_SENT_FROM.get(programs.get(file.name, "")) if not os.path.isabs(file.name) else None
    return file._replace(
        mode=listed.mode or (0o700 if file.secret else 0o755),
        run_by=[role for role, role_keys in BY_ROLE.items() if set(role_keys).intersection(keys)],
        is_sent=bool(cluster.spec.configless and sent_from and (cluster.release or OLDEST) >= sent_from),
    )
