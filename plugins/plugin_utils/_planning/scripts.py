"""Reads the scripts on the control node that slurm_prolog, slurm_epilog and slurm_job_submit_lua refer to."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from ...module_utils._errors import InputError
from .listed_files import Sources

MAX_SCRIPTS = 100


class Script(NamedTuple):
    name: str  # the file's base name
    text: str


def read_scripts(variables: Mapping[str, object], variable: str, sources: Sources) -> tuple[Script, ...]:
    value = variables.get(variable) or []
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or len(listed) > MAX_SCRIPTS:
        raise InputError(f"{variable} must be a list of at most {MAX_SCRIPTS} scripts on the control node.")
    scripts = [Script(os.path.basename(str(source)), read_script(source, variable, sources)) for source in listed]
    for source, script in zip(listed, scripts, strict=True):
        if not script.text.startswith(("#!", "\x7fELF")):
            raise InputError(f"{variable}: {source} does not begin with #!, so it cannot be run. Add #!/bin/sh.")
    return tuple(scripts)


def read_script(source: object, variable: str, sources: Sources) -> str:
    """Read a script, and remove Windows line endings and a byte order mark, which would stop it from running."""
    if not isinstance(source, str) or "\n" in source:
        raise InputError(f"{variable} takes the path of a file on the control node, not its text or a mapping.")
    try:
        text = sources.read(source)
    except InputError as error:
        raise InputError(f"{variable}: {error}") from error
    if text.startswith("\x7fELF"):
        return text
    if "\0" in text[:4]:
        raise InputError(f"{variable}: {source} is saved as UTF-16, or is not a script. Save it as UTF-8.")
    first_line = text.partition("\n")[0]
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in first_line else text).removeprefix("\ufeff")
