"""Sorts the objections to the new files: a new problem is an error, and an existing problem is a warning."""

from collections.abc import Iterable, Sequence

from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand
from ...module_utils._slurm.conf.objection import Objection, Standing

_MAX_SHOWN = 10


def check_objections(objections: Iterable[Objection], standing: Sequence[Standing]) -> list[str]:
    """Raise for new or fatal problems, and return warnings for the rest. `standing` has each host's existing ones."""
    refusals, warnings = [], []
    for objection in objections:
        hostlists = [found[objection.text] for found in standing if objection.text in found]
        new_nodes = set(objection.nodes).difference(*map(expand, hostlists))
        if objection.fatal:
            refusals.append(f"{objection.message} slurmctld does not start with it.")
        elif new_nodes or not hostlists:
            refusals.append(objection._replace(nodes=list(new_nodes)).message)
        else:
            warnings.append(f"Kept as the cluster has it: {objection.message}")
    if refusals:
        raise InputError(" ".join(refusals[:_MAX_SHOWN]))
    return warnings
