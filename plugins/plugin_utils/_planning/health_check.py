"""The variable slurm_health_check."""

from collections.abc import Mapping
from typing import NamedTuple

from .values import flag, whole_number


class HealthCheck(NamedTuple):
    interval: int


def read_health_check(variables: Mapping[str, object]) -> HealthCheck | None:
    value = variables.get("slurm_health_check")
    if not isinstance(value, Mapping) and not flag(variables, "slurm_health_check", False):
        return None
    return HealthCheck(whole_number(value if isinstance(value, Mapping) else {}, "interval", " of seconds") or 300)
