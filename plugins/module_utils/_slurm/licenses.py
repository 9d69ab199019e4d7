"""Licences, as Slurm lists them."""

import re
from typing import Dict, List, NamedTuple, Tuple

from .._runner import Runner

_LICENSE_LINE = re.compile(
    r"^LicenseName=(\S+) +Total=(\d+) Used=(\d+) Free=(\d+) Reserved=(\d+) Remote=(\w+)", re.MULTILINE
)


class License(NamedTuple):
    name: str
    total: int
    used: int
    free: int
    reserved: int
    remote: bool


def read_licenses(runner: Runner) -> List[License]:
    rows = _LICENSE_LINE.findall(runner.run(["scontrol", "--oneliner", "show", "licenses"]))
    return [
        License(name, int(total), int(used), int(free), int(reserved), remote == "yes")
        for name, total, used, free, reserved, remote in rows
    ]


def license_counts(text: str) -> List[Tuple[str, int]]:
    """Parse a licence request such as `matlab:2,ansys*4,comsol`."""
    matches = (re.fullmatch(r"(.*?)(?:[:*]([0-9]+))?", item) for item in re.split("[,;]", text) if item)
    return [(match.group(1), int(match.group(2) or 1)) for match in matches if match]


def read_pending_licenses(runner: Runner) -> Dict[str, str]:
    """Return each pending job's licence request, by job number."""
    listed = runner.run(["squeue", "--all", "--noheader", "--local", "--states=PENDING", "--Format=JobID: ,Licenses:"])
    return {number: asked for number, _, asked in (line.partition(" ") for line in listed.splitlines())}
