"""`python3 -m tests.cluster.harness.licenses SETTINGS RECORD` inside a sandbox that runs `licensed_shape`.

It lowers licences that are held and then removes others, as `changing` makes any change, and writes RECORD in JSON.
"""

import copy
import json
import sys

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.difference import read_change
from tests.cluster.harness import busy_cluster
from tests.cluster.harness.busy_cluster import Daemon, run
from tests.cluster.harness.changing import apply, judge, named, sandbox_primary
from tests.cluster.harness.random_changes import first_shape
from tests.cluster.harness.reviewing import plan_of

CHANGES = ("lowered", "removed")
HOLDERS = ("running", "pending", "reserved")


def licensed_shape(settings, **counts):
    """Each change has a licence for each kind of holder. A count of 0 leaves them out."""
    shape = copy.deepcopy(first_shape(settings))
    shape.accounts.clear()
    totals = {f"{change}_{holder}": counts.get(change, 4) for change in CHANGES for holder in HOLDERS}
    shape.settings["Licenses"] = ",".join(f"{name}:{count}" for name, count in totals.items() if count)
    return shape


def force(primary, old, new):
    change = read_change(primary, plan_of(new.files()), {})
    prediction, _, refusal = judge(primary, change)
    before = busy_cluster.settled_look()
    assert not apply(primary, change, old, new, lambda _: None)
    lost = busy_cluster.really_lost(before, busy_cluster.settled_look())
    return {"predicted": named(prediction.losses), "refusal": refusal, "lost": lost}


def hold(change):
    for holder, options in (("running", ()), ("pending", ("--begin=now+1hour",))):
        name = f"{change}_{holder}"
        script = "--wrap=exec sleep 9999 $SLURM_JOB_ID"
        run("sbatch", f"--job-name={name}", f"--licenses={name}:3", "--output=/dev/null", *options, script)
    booking = ("StartTime=now+1days", "Duration=60", "Users=root", "Flags=LICENSE_ONLY")
    run("scontrol", "create", f"ReservationName={change}_reserved", f"Licenses={change}_reserved:3", *booking)


def holders(change):
    jobs = (line.split() for line in run("squeue", "-h", "-t", "all", "-o", "%j %T %r %W").splitlines())
    found = {name: " ".join(rest) for name, *rest in jobs}
    found.update(dict.fromkeys(busy_cluster.look().reservations, "there"))
    return {holder: found.get(f"{change}_{holder}", "gone") for holder in HOLDERS}


def main(settings, record):
    old, since, results = licensed_shape(settings), busy_cluster.log_time(), {}
    busy_cluster.write_nodes_files(old)
    for name in old.nodes:
        Daemon(name).start()
    busy_cluster.await_registration(old.nodes, since, old.nodes)
    for change, counts in (("lowered", {"lowered": 1}), ("removed", {"lowered": 1, "removed": 0})):
        hold(change)
        new = licensed_shape(settings, **counts)
        result = force(sandbox_primary(), old, new)
        run("scontrol", "update", f"JobName={change}_pending", "StartTime=now", check=False)
        busy_cluster.settled_look()
        results[change], old = {**result, "holders": holders(change)}, new
    with open(record, "w") as file:
        json.dump(results, file)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2])
