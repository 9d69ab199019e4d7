"""Which objections to the new files are refusals, and which the cluster lives with already."""

from collections.abc import Iterable, Sequence

from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand
from ...module_utils._slurm.conf.objection import Objection, Standing

_MAX_SHOWN = 10


def tolerated(objections: Iterable[Objection], standing: Sequence[Standing]) -> list[str]:
    """The warnings. `standing` has what is so on each host that was asked."""
    refusals, warnings = [], []
    for objection in objections:
        hostlists = [found[objection.text] for found in standing if objection.text in found]
        new = set(objection.nodes).difference(*map(expand, hostlists))
        if objection.fatal:
            refusals.append(f"{objection.message} slurmctld does not start with it.")
        elif new or not hostlists:
            refusals.append(objection._replace(nodes=list(new)).message)
        else:
            warnings.append(f"Kept as the cluster has it: {objection.message}")
    if refusals:
        raise InputError(" ".join(refusals[:_MAX_SHOWN]))
    return warnings
