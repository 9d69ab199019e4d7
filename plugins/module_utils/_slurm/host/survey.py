"""Surveys the Slurm files that a host has."""

import os
from typing import Dict, List, Optional

from .config_folder import FETCHED_FILES, ConfigFolder
from .files import read_text
from .managed_file import PARSED_FILES, ManagedFile, checksum
from .observed import FileState, Survey
from .options import HostOptions
from .permissions import mode_of, permission_changes


def files_in_use(host: HostOptions, folder: ConfigFolder) -> Dict[str, Optional[str]]:
    """The texts that the host's daemons read."""
    texts = folder.read([*PARSED_FILES, *folder.records.by_name])
    for name in _listed(FETCHED_FILES) if host.fetches_files else ():
        texts[name] = texts.get(name) or read_text(f"{FETCHED_FILES}/{name}")
    return texts


def survey_files(host: HostOptions, key: str) -> Survey:
    """Unmanaged files may hold secrets, so only their names are listed. `key` protects secret files' checksums."""
    folder = ConfigFolder(host.config_dir, host.name)
    recorded: Dict[str, ManagedFile] = {name: record.file for name, record in folder.records.by_name.items()}
    states = {name: FileState("", None) for name in _listed(folder.path)}
    for name, text in files_in_use(host, folder).items():
        if text is not None:
            # This host cannot know whether a file from the controller is secret.
            is_plain = name in PARSED_FILES or (name in recorded and not recorded[name].secret)
            is_foreign = folder.is_foreign(name, text) and (name in PARSED_FILES or name in states)
            found = "" if is_foreign else checksum(text, "" if is_plain else key)
            states[name] = FileState(found, mode_of(folder.path_of(name)))
    return Survey(
        states,
        has_slurmd=bool(host.runner().find("slurmd")),
        follows_its_files=not permission_changes(folder.path, recorded.values()),
        recorded=list(recorded.values()),
    )


def _listed(folder: str) -> List[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
