"""Checks the syntax of a script with its own interpreter on this host. The script is never run."""

import glob
import os
import re
import tempfile
from pathlib import Path
from typing import List, Optional

from ..._files import write_atomically
from ..._runner import Runner
from ..health_drains import PYTHONS
from ..host.managed_file import ManagedFile

_COMPILE = "import sys; sys.tracebacklimit = 0; compile(open(sys.argv[1], 'rb').read(), sys.argv[1], 'exec')"
_IS_RECENT = "import json, subprocess, sys; sys.exit(sys.version_info < (3, 6))"
# The arguments for a syntax check. bash needs extglob, because a script may enable extended patterns itself.
_SYNTAX_CHECK_ARGUMENTS = {
    **dict.fromkeys(("sh", "dash", "ksh", "zsh", "csh", "tcsh"), ("-n",)),
    "bash": ("-O", "extglob", "-n"),
    "python": ("-c", _COMPILE),
    "platform-python": ("-c", _COMPILE),
    "perl": ("-c",),
    "ruby": ("-c",),
}


def script_refusals(runner: Runner, path: str, file: ManagedFile, runs_here: bool) -> List[str]:
    if file.text.startswith("\x7fELF"):
        return []
    first_line = file.text.partition("\n")[0]
    words = first_line[2:].split() if first_line.startswith("#!") else []
    if not words or first_line.endswith("\r"):
        cause = "ends its lines with CR LF. Save it with LF" if words else "does not begin with #!. Add #!/bin/sh"
        return [f"The script {path} {cause}, or Slurm cannot run it."]
    if runs_here and _is_on_noexec_mount(path):
        return [f"The script {path} is on a file system that is mounted with noexec, so Slurm cannot run it."]
    uses_env = os.path.basename(words[0]) == "env"
    name = next((word for word in words[1:] if not re.match(r"-|\w+=", word)), "") if uses_env else words[0]
    interpreter = _find(runner, name)
    if not interpreter:
        message = f"The script {path} is for {name}, which is not on this host. Install that interpreter first."
        return [message] if runs_here else []
    arguments = _SYNTAX_CHECK_ARGUMENTS.get(os.path.basename(name).rstrip("0123456789."))
    if not arguments:
        return []
    with tempfile.TemporaryDirectory(prefix="hpcops-script-") as scratch:
        copy = os.path.join(scratch, "script")
        write_atomically(copy, file.text)
        checked = runner.attempt([interpreter, *arguments, copy])
    if not checked.rc:
        return []
    detail = " ".join(checked.stderr.replace(copy, os.path.basename(path)).split())[-400:]
    detail = "" if file.secret else f" {os.path.basename(name)} says: {detail}"
    return [f"The script {path} has a syntax error.{detail}"]


def health_check_refusals(runner: Runner, installs_skipped: bool) -> List[str]:
    """slurmd only logs that the health check cannot run, and the node then takes jobs unchecked."""
    found = (path for pattern in PYTHONS for path in sorted(glob.glob(pattern)) if os.access(path, os.X_OK))
    python = next(found, "")
    if not python or runner.attempt([python, "-I", "-S", "-c", _IS_RECENT]).rc:
        return [f"The health check needs Python 3.6 or later, as {python or PYTHONS[0]}. Install it on this node."]
    if not (installs_skipped or runner.find("scontrol")):
        return ["The health check needs scontrol, which is not on this node. Install Slurm's client commands."]
    return []


def _find(runner: Runner, name: str) -> Optional[str]:
    return (name if os.access(name, os.X_OK) else None) if os.sep in name else runner.find(name)


def _is_on_noexec_mount(path: str) -> bool:
    folder = next(parent for parent in Path(path).parents if parent.exists())
    return bool(os.statvfs(folder).f_flag & os.ST_NOEXEC)
