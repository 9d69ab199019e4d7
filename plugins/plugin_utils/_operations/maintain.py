"""A rolling update. Between the two steps here, the role's own tasks update the nodes with the site's tasks."""

import os
from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ...module_utils import _records
from ...module_utils._errors import InputError
from ...module_utils._hostlist import expand
from ...module_utils._slurm.operations.admission import Busy, Claim
from ...module_utils._slurm.operations.step import UNLISTED
from .._engine.host import Host, call, command_options
from .._engine.run import Run
from .._engine.steps import Step
from .._engine.this_run import this_run, when_admitted
from .._inventory import Inventory
from .._planning.values import flag
from .._typos.check import check_hosts

# Between two steps on the controller, the nodes run the site's tasks and reboot.
_EXTRA_LEASE_SECONDS = 3000
_LIMITS = ("max_nodes", "max_failures", "wait_timeout")


def perform(run: Run) -> None:
    nodes, limits, tasks_file = run.decide(_read_settings)
    begin = call(on_controller, step="begin", nodes=list(nodes.values()), **limits)
    plan = run.on_controller(Step("Read the node states and the saved progress", supports_check_mode=True), begin)
    run.decide(lambda _: None if run.check_mode else Display().display("\n".join(plan["lines"])))
    loops = [] if run.check_mode else plan["loop_lengths"]
    run.pause({"run": plan["run"], "remaining": len(plan["to_do"]), "loop_lengths": loops, "tasks_file": tasks_file})
    if run.check_mode:
        run.summary.note(*plan["lines"])
        _note_updates(run, nodes, set(plan["to_do"]))
        return
    end = run.on_controller(
        Step("Resume the nodes that were not updated"), call(on_controller, step="end", run=plan["run"])
    )
    for line in end["lines"]:
        (run.summary.note if line.startswith("Done") else run.summary.left)(line)
    _note_updates(run, nodes, set(expand(end["summary"]["done"])).intersection(plan["to_do"]))
    run.publish(end["summary"])
    failed = {host: node for host, node in nodes.items() if node in end["failures"]}
    run.fail_hosts(
        {host: f"{node} {end['failures'][node]}. Run the playbook again to retry." for host, node in failed.items()}
    )


def take_step(host: Host, **options: object) -> Mapping[str, Any]:
    """A step of the role's own tasks."""
    return on_controller(host, run=host.inventory.task_vars["__maintenance_plan"]["run"], **options)


def on_controller(host: Host, /, **options: object) -> Mapping[str, Any]:
    """Take one step of the update. A wait of days consists of short calls, and needs no long-lived SSH session."""
    variables: Mapping[str, Any] = host.inventory.variables()
    controller = host.inventory.variables(variables["maintenance_controller"])
    options.update(
        command_options(variables), name=variables["maintenance_name"], state_dir=variables["maintenance_state_dir"]
    )
    options["config_dir"] = controller.get("slurm_config_dir") or "/etc/slurm"

    def attempt(claim: Claim) -> Busy | Mapping[str, Any]:
        result = host.module("_slurm_maintenance", UNLISTED, claim=_records.dumps(claim), **options)
        host.end_session()
        return _records.loads(result["busy"]) if "busy" in result else result

    # The module applies maintenance_wait_timeout to each node, and returns every few minutes.
    while (result := when_admitted(this_run("maintain", _EXTRA_LEASE_SECONDS), attempt, set())).get("waiting"):
        # AWX can be set to end a job that prints nothing.
        Display().display(f"Waiting for jobs to end. Nodes left to update: {result['remaining']}")
    return result


def _note_updates(run: Run, nodes: Mapping[str, str], updated: set[str]) -> None:
    for host, node in nodes.items():
        run.summary.changed(host, ["update the node"] if node in updated else [])


def _read_settings(inventory: Inventory) -> tuple[dict[str, str], dict[str, str], str]:
    """Return each host's node name, the limits, and the path of maintenance_tasks."""
    check_hosts(inventory, inventory.batch, ["maintenance"])
    variables = inventory.variables()
    tasks = str(variables["maintenance_tasks"])
    if not (tasks or flag(variables, "maintenance_reboot", False) or variables["maintenance_check_command"]):
        raise InputError(
            "This update would do nothing. Set maintenance_tasks, maintenance_reboot or maintenance_check_command."
        )
    if len(inventory.batch) < len(inventory.task_vars["ansible_play_hosts"]):
        raise InputError(
            "The role picks its own batches, idle nodes first. Remove `serial`, and set maintenance_max_nodes."
        )
    folders = (str(variables.get("inventory_dir") or "."), ".")
    paths = list(dict.fromkeys(os.path.realpath(os.path.join(folder, tasks)) for folder in folders))
    tasks_file = next(filter(os.path.isfile, paths), "")
    if tasks and not tasks_file:
        raise InputError(f"maintenance_tasks is not a file. Looked for {' and '.join(paths)}.")
    nodes = {host: str(inventory.hostvars[host]["__maintenance_node"]) for host in inventory.batch}
    return nodes, {name: str(variables[f"maintenance_{name}"]) for name in _LIMITS}, tasks_file
