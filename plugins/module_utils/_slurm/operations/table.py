"""The operations that write to a cluster, and which of them may run beside which."""

from typing import Collection, Mapping, NamedTuple

EXCLUSIVE, SHARED, NO_LOCK = "exclusive", "shared", "none"
PROCEEDS, WAITS, REFUSED = "proceeds", "waits", "refused"


class Operation(NamedTuple):
    """An operation that holds the exclusive lock is also refused while any other run holds that lock."""

    playbook: str
    lock: str
    # The operations whose running process refuses this one, and those whose end this one waits for.
    refused_by: Collection[str] = ()
    waits_for: Collection[str] = ()
    # The operations that refuse this one after they were interrupted, until a later run has finished them.
    refused_by_unfinished: Collection[str] = ("restore", "upgrade")
    # Such an operation holds the lock only if its user may write to Slurm's configuration folder.
    may_run_without_root: bool = False
    # Whether the engine records each completed step, so that a run after a kill does not repeat the step.
    records_steps: bool = False


# While site.yml runs, it drains again any node that comes back into service, so whatever resumes nodes waits for it.
# The listed operations keep journals of their own, or can be repeated from the start.
# A rolling update lasts for days. It therefore refuses only the two operations that replace the daemons or their state.
OPERATIONS: Mapping[str, Operation] = {
    "site": Operation("site.yml", EXCLUSIVE),
    "accounts": Operation("site.yml", EXCLUSIVE, may_run_without_root=True),
    "budget": Operation("hpcops.cluster.budget", EXCLUSIVE, may_run_without_root=True),
    "backup": Operation("backup.yml", EXCLUSIVE),
    "restore": Operation("restore.yml", EXCLUSIVE, refused_by=["maintain"], refused_by_unfinished=["upgrade"]),
    "upgrade": Operation("upgrade.yml", EXCLUSIVE, refused_by=["maintain"], refused_by_unfinished=["restore", "site"]),
    "maintain": Operation(
        "hpcops.cluster.maintain",
        SHARED,
        refused_by=["restore", "upgrade"],
        waits_for=["site"],
        may_run_without_root=True,
    ),
    "drain": Operation("hpcops.cluster.drain", NO_LOCK, refused_by=["restore"], refused_by_unfinished=["restore"]),
    "resume": Operation(
        "hpcops.cluster.drain", NO_LOCK, refused_by=["restore"], waits_for=["site"], refused_by_unfinished=["restore"]
    ),
    "retire": Operation("site.yml", NO_LOCK, refused_by=["restore"], refused_by_unfinished=["restore"]),
    "close": Operation("close.yml", NO_LOCK, refused_by=["restore", "upgrade"]),
}


def rules_of(operation: str) -> Operation:
    """An operation that the table does not list gets the strictest rules."""
    return OPERATIONS.get(operation) or Operation(operation, EXCLUSIVE, records_steps=True)


def beside_running(operation: str, running: str) -> str:
    """What `operation` does while another process runs the operation `running`."""
    own, other = rules_of(operation), OPERATIONS.get(running)
    # An operation of a later release is unknown here, and so is its effect.
    if other is None or running in own.refused_by or own.lock == other.lock == EXCLUSIVE:
        return REFUSED
    return WAITS if running in own.waits_for else PROCEEDS
