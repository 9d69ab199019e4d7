"""Which of Slurm's files a host has."""

import os
from typing import Dict, Optional

from .config_folder import FETCHED_FILES, ConfigFolder
from .files import read_text
from .managed_file import PARSED_FILES, checksum
from .observed import FileState
from .options import HostOptions


def files_in_use(host: HostOptions, folder: ConfigFolder) -> Dict[str, Optional[str]]:
    """The texts that the host's daemons read."""
    texts = folder.read([*PARSED_FILES, *folder.manifest.checksums])
    if host.fetches_files:
        texts.update({name: texts[name] or read_text(f"{FETCHED_FILES}/{name}") for name in PARSED_FILES})
    return texts


def survey_files(host: HostOptions) -> Dict[str, FileState]:
    """Other files in the folder may hold secrets, and are only named."""
    folder = ConfigFolder(host.config_dir)
    states = {name: FileState("", None) for name in (os.listdir(folder.path) if os.path.isdir(folder.path) else ())}
    for name, text in files_in_use(host, folder).items():
        if text is not None:
            states[name] = FileState("" if folder.is_foreign(name, text) else checksum(text), folder.mode_of(name))
    return states
