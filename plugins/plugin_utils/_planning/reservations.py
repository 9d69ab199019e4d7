"""Reads slurm_reservations, and converts inventory groups to Slurm node names."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._accounting.entries import Entry
from .._accounting.reservations import concerns_reservations, read_reservations
from .hosts import read_hosts


def reservations_of(variables: Mapping[str, object], task_vars: Mapping[str, Any]) -> list[Entry] | None:
    """Return None if there are no reservations to create or remove."""

    def node_names(hosts: Sequence[str]) -> list[str]:
        found = read_hosts(task_vars["hostvars"], {"slurm_compute": list(dict.fromkeys(hosts))})
        return [host.name for host in found.of("slurm_compute")]

    survey = task_vars.get("__slurm_primary_survey", {}).get("survey")
    if not concerns_reservations(variables, list(survey["files"]) if survey else None):
        return None
    return read_reservations(variables.get("slurm_reservations"), task_vars["groups"], node_names)
