"""Checks the settings that a trial slurmctld must omit or replace, and names those that nothing has checked."""

import os
import re
from typing import Iterator, List, Mapping

from ..conf.keys import spelt
from ..host.jwt_key import SLURMS_NAME, named_key
from ..host.options import HostOptions
from ..host.state_folder import list_state_folder, state_dir_in
from ..trial.files import ACCOUNTING_KEYS, ACCOUNTING_PARTITION_KEYS, OMITTED_KEYS
from .compare import changed_keys
from .difference import Change

# These are covered by this file, by the check of plugins, by a guard or by the submit filter's trial.
_CHECKED = re.compile(r"\w+(type|plugin)s?|authaltparameters|jobcomploc|slurmschedlog\w+|\w*(host|addr|port|machine)")


def path_refusals(host: HostOptions, change: Change) -> List[str]:
    """slurmctld ends if it cannot open one of these files. Only settings that change are checked."""
    old, new = change.olds[0].conf.settings if change.olds[0] else {}, change.new.conf.settings
    changed = set(changed_keys(old, new))
    planned = {os.path.join(change.plan.config_dir, file.name) for file in change.plan.primary_files}
    planned.update(host.jwt_keys if host.is_managed else ())
    refusals = [
        f"AuthAltTypes has {name}, which is not an authentication plugin of slurmctld. Use auth/jwt."
        for name in new.get("authalttypes", "").split(",")
        if "authalttypes" in changed and name.rpartition("/")[0] not in ("", "auth")
    ]
    if changed & {"authalttypes", "authaltparameters"} and "jwt" in new.get("authalttypes", ""):
        refusals += [
            f"auth/jwt needs the key file {path}, which is not on the controller. Create it, or correct "
            "AuthAltParameters."
            for path in _missing_jwt_files(new)
            if path not in planned
        ]
    # Where services or packages are managed, the run creates the folder of slurmctld's own log.
    written = ["slurmschedlogfile", *(() if host.is_managed or not old else ["slurmctldlogfile"])]
    written += ["jobcomploc"] if new.get("jobcomptype", "").endswith("filetxt") else []
    created = {os.path.dirname(new.get("slurmctldlogfile", "")), state_dir_in(new)} if host.is_managed else set()
    for key in written:
        folder = os.path.dirname(new.get(key, ""))
        is_new = key in changed or (key == "jobcomploc" and "jobcomptype" in changed)
        if is_new and folder and folder not in created and not os.path.isdir(folder):
            refusals.append(
                f"{spelt(key)} is {new[key]}, but the controller has no folder {folder}. Create the folder."
            )
    return refusals


def untried_keys(change: Change, had_accounts: bool) -> List[str]:
    old, new = change.olds[0], change.new.conf
    if not old:
        return []
    keys = [
        key
        for key in changed_keys(old.conf.settings, new.settings)
        if key in new.settings and OMITTED_KEYS.fullmatch(key) and not _CHECKED.fullmatch(key)
        if not (had_accounts and ACCOUNTING_KEYS.fullmatch(key))
    ]
    for name, partition in () if had_accounts else new.partitions.items():
        earlier = old.conf.partitions[name].keys if name in old.conf.partitions else {}
        keys += [
            key for key in ACCOUNTING_PARTITION_KEYS if partition.keys.get(key, earlier.get(key)) != earlier.get(key)
        ]
    return list(map(spelt, dict.fromkeys(keys)))


def _missing_jwt_files(settings: Mapping[str, str]) -> Iterator[str]:
    parameters, state_dir = settings.get("authaltparameters", ""), state_dir_in(settings)
    named = list(filter(None, [named_key(parameters), *re.findall(r"(?i)\bjwks=([^,]+)", parameters)]))
    for path in named or [os.path.join(state_dir, SLURMS_NAME)]:
        folder, name = os.path.split(path)
        try:
            # The folder may be one that only its owner can read, as on NFS.
            if name not in list_state_folder(folder):
                yield path
        except PermissionError:
            continue
