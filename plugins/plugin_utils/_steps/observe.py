"""Reading what the role's tasks have registered."""

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._slurm.change.results import HostResult, Outcome, Review
from .._planning.hosts import Surveyed
from .scope import Scope
from .step import Observed

# What each file of roles/slurm/tasks/steps registers on every host that takes it.
_REGISTERED = {
    "check_network": "__slurm_network",
    "check_host": "__slurm_checked",
    "write_files": "__slurm_written",
    "try_restart": "__slurm_restarted",
}


def observe(task_vars: Mapping[str, Any], scope: Scope, taken: Collection[str], check_mode: bool) -> Observed:
    """`taken` has the tasks of this run's steps so far. What others registered is from an earlier use of the role."""
    present, controllers = set(task_vars["ansible_play_hosts"]), list(task_vars["groups"]["slurm_controller"])
    variables = {name: task_vars["hostvars"][name] for name in scope.hosts if name in present}

    def registered(tasks: str, key: str) -> dict[str, Any]:
        results = {name: found.get(_REGISTERED[tasks], {}) for name, found in variables.items() if tasks in taken}
        return {name: result[key] for name, result in results.items() if key in result}

    problems = list(registered("check_network", "problems").items())
    if "check_network" in taken:
        problems.append((controllers[0], task_vars["__slurm_primary_network"]["problems"]))
    return Observed(
        check_mode=check_mode,
        controllers=controllers,
        primary=Surveyed.from_result(task_vars["__slurm_primary_survey"]),
        hosts={name: Surveyed.from_result(found["__slurm_survey"]) for name, found in variables.items()},
        absent=[name for name in task_vars["ansible_play_hosts_all"] if name not in present],
        network_problems=problems,
        checked={name: HostResult(**result) for name, result in registered("check_host", "result").items()},
        review=Review(**task_vars["__slurm_review"]["result"]) if "review" in taken else None,
        written={name: HostResult(**result) for name, result in registered("write_files", "result").items()},
        restarted={
            name: [item["done"] for item in items if "done" in item]
            for name, items in registered("try_restart", "results").items()
        },
        outcome=Outcome(**task_vars["__slurm_outcome"]["result"]) if "activate" in taken else Outcome(),
    )
