"""Checks that a host's sbatch, run in isolation, loads the SPANK plugins of a new plugstack.conf."""

import fnmatch
import glob
import os
import re
from typing import Collection, Iterator, List, Mapping

from ..._runner import Runner
from ..host.files import read_text
from ..host.managed_file import Texts
from .area import trial_area
from .files import SPANK_FILE, settings_text
from .output import cause_of_failure

_MAX_DEPTH = 16


def rejection_of_spank(
    runner: Runner, folder: str, new: Texts, current: Texts, settings: Mapping[str, str]
) -> List[str]:
    """`new` and `current` hold the host's managed files. The check runs only if the plugin stack changes."""
    path = os.path.join(folder, settings.get("plugstackconfig", SPANK_FILE))
    by_path = [{os.path.join(folder, name): text for name, text in texts.items()} for texts in (new, current)]
    stack, old_stack = (list(stack_lines(path, texts)) for texts in by_path)
    if stack == old_stack or not runner.find("sbatch"):
        return []
    changing = [name for name, text in by_path[0].items() if text != by_path[1].get(name)]
    with trial_area(runner) as area:
        if not area:
            return []
        scratch = area.new_folder()
        own = {**area.own_settings(scratch), "clustername": "trial"}
        own.update({key: settings[key] for key in ("plugindir",) if key in settings})
        tried = "".join(f"{line}\n" for line in stack if not _loads_any_of(line, changing))
        area.write(scratch, {"slurm.conf": settings_text(own), SPANK_FILE: tried})
        result = runner.attempt(area.command("sbatch", "--usage"), env={"SLURM_CONF": f"{scratch}/slurm.conf"})
    if not result.rc or "Permission denied" in result.stderr:
        return []
    cause = cause_of_failure(result.stderr.replace(f"{scratch}/", "").splitlines())
    return [f"With the new {os.path.basename(path)}, no job could be submitted or started here. sbatch says: {cause}."]


def stack_lines(path: str, texts: Texts, depth: int = 0) -> Iterator[str]:
    """Yield the lines of the file and of the files that it includes. An include may be a glob."""
    for raw in ((texts[path] if path in texts else read_text(path)) or "").splitlines():
        line = raw.partition("#")[0].strip()
        include = re.fullmatch(r"include\s+(\S+)", line, re.IGNORECASE)
        if include and depth < _MAX_DEPTH:
            pattern = os.path.join(os.path.dirname(path), include.group(1))
            for found in sorted({*glob.glob(pattern), *fnmatch.filter(texts, pattern)}):
                yield from stack_lines(found, texts, depth + 1)
        elif line:
            yield line


def _loads_any_of(line: str, paths: Collection[str]) -> bool:
    """A plugin that this run installs cannot be loaded yet."""
    return any(plugin in (path, os.path.basename(path)) for plugin in line.split()[1:2] for path in paths)
