"""The key that signs the REST API's tokens. Only slurmctld and slurmdbd read it, and it is never replaced."""

import os
from typing import Dict, List, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..._files import write_atomically
from .effective_user import as_user
from .files import make_folder, read_text
from .folders import folder_changes
from .managed_file import checksum
from .permissions import ids_of_user

# Outside slurm_config_dir and StateSaveLocation, because other hosts may mount those folders.
DEFAULT_PATH = "/var/lib/hpcops/jwt_hs256.key"
# Slurm's default file name, in StateSaveLocation.
SLURMS_NAME = "jwt_hs256.key"


def named_key(parameters: str) -> str:
    """Return the jwt_key path in a value of AuthAltParameters, or an empty string."""
    words = (word.strip().partition("=") for word in parameters.split(","))
    return next((value for name, _, value in words if name.lower() == "jwt_key"), "")


def read_key(path: str) -> Optional[str]:
    if not os.path.exists(path):
        return None
    # Read as the file's owner, because NFS often denies access to root (root_squash).
    with as_user(os.stat(path).st_uid):
        key = read_text(path, 1)
    if not key:
        raise InputError(
            f"The JWT key {path} is empty or unreadable for its owner. Restore the key, or remove the file."
        )
    return key


def checksums(paths: Sequence[str], survey_key: str) -> Dict[str, str]:
    keys = {path: read_key(path) for path in paths}
    return {path: checksum(key, survey_key) for path, key in keys.items() if key}


def install_key(paths: Sequence[str], key: str, owner: str, state_dir: str) -> List[str]:
    """Return the paths at which the key was missing."""
    found = {path: read_key(path) for path in paths}
    others = [path for path in found if found[path] not in (None, key)]
    if others:
        raise RefusedError(f"Another JWT key appeared at {others[0]} during this run, and is kept. Run again.")
    missing = [path for path in found if found[path] is None]
    ids = ids_of_user(owner, "the JWT key")
    for path in missing:
        folder = os.path.dirname(path)
        if folder == os.path.normpath(state_dir):
            # Set the owner first. A folder that holds a file counts as in use, and keeps its owner.
            for change in folder_changes([folder], owner):
                change.apply()
        make_folder(folder)
        write_atomically(path, key, 0o400, ids)
    return missing
