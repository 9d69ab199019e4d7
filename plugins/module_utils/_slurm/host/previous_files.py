"""Saves a host's file contents from before an unfinished change. They stay on the host, because some are secret."""

import json
from typing import Dict, Optional

from ..._files import remove_file, write_atomically
from .config_folder import ConfigFolder
from .files import make_folder, read_text
from .managed_file import Texts

_MAX_MIB = 1024


def previous_name(host: str) -> str:
    return f".hpcops-previous-{host}.json"


def keep_previous(folder: ConfigFolder, run: str, texts: Texts) -> None:
    """What a killed run has saved is older, and is kept."""
    make_folder(folder.path)
    write_atomically(_path(folder), json.dumps({"run": run, "files": {**texts, **read_previous(folder, run)}}), 0o600)


def read_previous(folder: ConfigFolder, run: str) -> Dict[str, Optional[str]]:
    """`run` is the id of the change's journal. The contents from any other change are ignored."""
    kept = json.loads(read_text(_path(folder), _MAX_MIB) or "{}")
    return dict(kept["files"]) if kept.get("run") == run else {}


def remove_previous(folder: ConfigFolder) -> None:
    remove_file(_path(folder))


def _path(folder: ConfigFolder) -> str:
    return folder.path_of(previous_name(folder.host))
