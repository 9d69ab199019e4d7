"""Validates oci.conf. No daemon reads it at startup, so an error would show only when a job needs a container."""

import os
from typing import List

from ..._errors import InputError
from ..._runner import Runner
from ..conf.includes import inlined
from ..conf.lines import read_lines
from ..host.managed_file import Texts
from .area import trial_area
from .files import as_text, settings_text
from .output import cause_of_failure

FILE_NAME = "oci.conf"


def rejection_of_oci(runner: Runner, folder: str, new: Texts, current: Texts) -> List[str]:
    """scrun parses the file as slurmstepd does. Slurm 22.05 has no scrun, so only the syntax is checked there."""
    text = inlined(folder, new, FILE_NAME)
    if not text or text == inlined(folder, current, FILE_NAME):
        return []
    try:
        lines = read_lines(os.path.join(folder, FILE_NAME), text).lines
    except InputError as error:
        return [str(error)]
    if not runner.find("scrun"):
        return []
    with trial_area(runner) as area:
        if not area:
            return []
        scratch = area.new_folder()
        conf = settings_text({**area.own_settings(scratch), "clustername": "trial"})
        area.write(scratch, {"slurm.conf": conf, FILE_NAME: as_text(line.pairs for line in lines)})
        argv = area.command("scrun", f"--root={scratch}", "version")
        result = runner.attempt(argv, env={"SLURM_CONF": f"{scratch}/slurm.conf"})
    if not result.rc or FILE_NAME not in result.stderr:
        return []
    cause = cause_of_failure(result.stderr.replace(f"{scratch}/", "").splitlines())
    return [f"With the new {FILE_NAME}, no job could use a container here. scrun says: {cause}."]
