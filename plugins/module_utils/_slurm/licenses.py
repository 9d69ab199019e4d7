"""Licences, as Slurm lists them."""

import re
from typing import Dict, List, Tuple

from .._runner import Runner


def license_counts(text: str) -> List[Tuple[str, int]]:
    """From `matlab:2,ansys*4,comsol`."""
    matches = (re.fullmatch(r"(.*?)(?:[:*]([0-9]+))?", item) for item in re.split("[,;]", text) if item)
    return [(match.group(1), int(match.group(2) or 1)) for match in matches if match]


def read_pending_licenses(runner: Runner) -> Dict[str, str]:
    """What each pending job asks for, by its number."""
    listed = runner.run(["squeue", "--all", "--noheader", "--local", "--states=PENDING", "--Format=JobID: ,Licenses:"])
    return {number: asked for number, _, asked in (line.partition(" ") for line in listed.splitlines())}
