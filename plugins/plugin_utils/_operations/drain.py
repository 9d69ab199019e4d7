"""hpcops.cluster.drain: drain, resume or down nodes."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import InputError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.operations.step import UNLISTED
from .._engine.host import Host, call, command_options
from .._engine.run import Run
from .._engine.steps import writing
from .._inventory import Inventory
from .._typos.check import check_hosts

_VARIABLES = {name: f"drain_{name}" for name in ("state", "reason", "force", "wait_timeout")}


def perform(run: Run) -> None:
    options = run.decide(_read_options)
    if left_alone := run.on_controller(writing("Set the nodes' state"), call(_set_state, options)):
        run.summary.left(f"{fold(left_alone)} was left alone, for the reasons in the warning above.")
    if options["state"] != "resumed" and not run.check_mode:
        run.summary.next("To return the nodes to service, run this playbook with drain_state=resumed.")


def _read_options(inventory: Inventory) -> dict[str, Any]:
    variables = inventory.variables()
    if not variables.get("drain_nodes"):
        raise InputError("""Name the nodes, as in -e 'drain_nodes=gpu[01-04] drain_reason="new fans"'.""")
    check_hosts(inventory, [inventory.task_host], [])
    waits = str(variables.get("drain_wait_timeout", 0)) != "0"
    return {
        "name": variables["drain_nodes"],
        "state": variables.get("drain_state", "drained"),
        "reason": variables.get("drain_reason") or None,
        "wait": waits,
        "wait_timeout": variables["drain_wait_timeout"] if waits else None,
        "force": variables.get("drain_force", False),
        **command_options(variables, wait="drain_wait_timeout", **_VARIABLES),
    }


def _set_state(host: Host, options: Mapping[str, Any]) -> list[str]:
    """Return the nodes that were left alone."""
    result = host.module("slurm_node", UNLISTED, **options)
    if result["changed_nodes"]:
        host.changes.append(f"mark {fold(result['changed_nodes'])} as {options['state']}")
    return list(result["left_alone"])
