"""Adds the commands of a Slurm that is installed under a prefix to the users' PATH."""

import os
import shlex
from typing import List

from ..._runner import Runner
from .changes import HostChange, file_changes
from .files import HEADER

_PROFILE = "/etc/profile.d/hpcops-slurm.sh"
_ON_EVERY_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


def path_changes(runner: Runner) -> List[HostChange]:
    """The folder goes last in PATH, so that it hides no existing command."""
    folder = os.path.dirname(runner.find("scontrol") or "")
    if not folder or not os.path.isdir(os.path.dirname(_PROFILE)):
        return []
    if folder in _ON_EVERY_PATH:
        return [HostChange(f"remove {_PROFILE}", lambda: os.unlink(_PROFILE))] if os.path.exists(_PROFILE) else []
    word = shlex.quote(f":{folder}")
    text = f'{HEADER}\ncase ":$PATH:" in *{word}:*) ;; *) export PATH="$PATH"{word} ;; esac\n'
    return file_changes(_PROFILE, text)
