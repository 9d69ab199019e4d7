"""The key that signs the REST API's tokens. Only slurmctld and slurmdbd read it, and it is never replaced."""

import os
import pwd
from typing import Dict, List, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..._files import write_atomically
from .files import make_folder, read_text
from .folders import folder_changes
from .managed_file import checksum

# Neither in slurm_config_dir nor in StateSaveLocation, which other hosts may mount.
DEFAULT_PATH = "/var/lib/hpcops/jwt_hs256.key"
# Slurm's own default, in StateSaveLocation.
SLURMS_NAME = "jwt_hs256.key"


def named_key(parameters: str) -> str:
    """The path that a value of AuthAltParameters names, if it names one."""
    words = (word.strip().partition("=") for word in parameters.split(","))
    return next((value for name, _, value in words if name.lower() == "jwt_key"), "")


def read_key(path: str) -> Optional[str]:
    if not os.path.exists(path):
        return None
    # As its owner, since NFS commonly gives root no rights.
    user = os.geteuid()
    os.seteuid(user or os.stat(path).st_uid)
    try:
        key = read_text(path, 1)
    finally:
        os.seteuid(user)
    if not key:
        raise InputError(f"The JWT key {path} is empty or out of its owner's reach. Put the key there, or remove it.")
    return key


def checksums(paths: Sequence[str], survey_key: str) -> Dict[str, str]:
    keys = {path: read_key(path) for path in paths}
    return {path: checksum(key, survey_key) for path, key in keys.items() if key}


def install_key(paths: Sequence[str], key: str, owner: str, state_dir: str) -> List[str]:
    """Returns the paths that lacked it."""
    found = {path: read_key(path) for path in paths}
    others = [path for path in found if found[path] not in (None, key)]
    if others:
        raise RefusedError(f"Another JWT key has come to {others[0]} during this run, and stays. Run it again.")
    lacking = [path for path in found if found[path] is None]
    try:
        user = pwd.getpwnam(owner)
    except KeyError as error:
        raise InputError(f"The user {owner}, who must own the JWT key, does not exist here. Create it.") from error
    for path in lacking:
        folder = os.path.dirname(path)
        # Once it holds a file, the folder counts as in use and keeps its owner.
        for change in folder_changes([folder] * (folder == os.path.normpath(state_dir)), owner):
            change.apply()
        make_folder(folder)
        write_atomically(path, key, 0o400, (user.pw_uid, user.pw_gid))
    return lacking
