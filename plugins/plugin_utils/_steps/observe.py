"""Read the results that the role's tasks have registered."""

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._slurm.change.results import HostResult, Outcome, Problem, Review
from .._cluster_layout import ClusterLayout
from .._planning.hosts import Surveyed
from .scope import Scope
from .step import Observed

# The variable that each file in roles/slurm/tasks/steps registers on the hosts that run it.
_REGISTERED = {
    "check_network": "__slurm_network",
    "check_host": "__slurm_checked",
    "check_prepared_host": "__slurm_checked_again",
    "check_slurmdbd": "__slurmdbd_result",
    "write_files": "__slurm_written",
    "try_restart": "__slurm_restarted",
    "manage_daemons": "__slurm_managed",
    "restore_files": "__slurm_restored",
    "restore_daemons": "__slurm_daemons_restored",
}


def observe(task_vars: Mapping[str, Any], scope: Scope, taken: Collection[str], check_mode: bool) -> Observed:
    """`taken` lists the task files run so far. Other files' results are stale, from an earlier use of the role."""
    present, controllers = set(task_vars["ansible_play_hosts"]), ClusterLayout(task_vars["groups"]).controllers
    variables = {name: task_vars["hostvars"][name] for name in scope.hosts if name in present}

    def registered(tasks: str, key: str) -> dict[str, Any]:
        results = {name: found.get(_REGISTERED[tasks], {}) for name, found in variables.items() if tasks in taken}
        return {name: result[key] for name, result in results.items() if key in result}

    def problems(tasks: str) -> list[Problem]:
        """These tasks ignore errors during a change, because Ansible would exclude a failed host from the rollback."""
        results = {name: found.get(_REGISTERED[tasks], {}) for name, found in variables.items() if tasks in taken}
        return [
            Problem(hosts[name].options.name, str(item["msg"]), item.get("item", {}).get("value") == "start")
            for name, result in results.items()
            for item in result.get("results", [result])
            if "msg" in item and not {"result", "done", "skipped", "unreachable"}.intersection(item)
        ]

    hosts = {name: Surveyed.from_result(found["__slurm_survey"]) for name, found in variables.items()}
    network = list(registered("check_network", "problems").items())
    if "check_network" in taken:
        network.append((controllers[0], task_vars["__slurm_primary_network"]["problems"]))
    checked = {**registered("check_host", "result"), **registered("check_prepared_host", "result")}
    return Observed(
        check_mode=check_mode,
        controllers=controllers,
        primary=Surveyed.from_result(task_vars["__slurm_primary_survey"]),
        hosts={name: host for name, host in hosts.items() if not host.options.has_left},
        retired={name: host for name, host in hosts.items() if host.options.is_retired},
        absent=[name for name in task_vars["ansible_play_hosts_all"] if name not in present],
        network_problems=network,
        checked={name: HostResult(**result) for name, result in checked.items()},
        changing_databases=[name for name, differs in registered("check_slurmdbd", "differs").items() if differs],
        review=Review(**task_vars["__slurm_review"]["result"]) if "review" in taken else None,
        written={name: HostResult(**result) for name, result in registered("write_files", "result").items()},
        restarted={
            name: [item["item"]["key"] for item in items if item.get("done") == "restart"]
            for name, items in registered("try_restart", "results").items()
        },
        write_problems=problems("write_files"),
        daemon_problems=problems("manage_daemons"),
        rollback_problems=problems("restore_files") + problems("restore_daemons"),
        outcome=Outcome(**task_vars["__slurm_outcome"]["result"]) if "on_primary" in taken else Outcome(),
    )
