"""`python3 -m tests.cluster.harness.changing SEED COUNT SETTINGS RECORD` inside a sandbox that runs `first_shape`.

It has the collection judge and apply each random change, and adds to RECORD a line of JSON on what was said and what
happened.
"""

import contextlib
import json
import random
import signal
import sys
import time
from unittest import mock

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.converge import converge
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.accounts.declared import Declared
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller, forecast
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import review as review_module
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.compare import RELAUNCHES
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.confirmation import lost_by_the_change
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.difference import read_change
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.journal import (
    NO_JOURNAL,
    read_journal,
    remove_journal,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.loading import restore_drains
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.losses import NONE_AT_RISK, at_risk
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.prediction import Prediction
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.primary import this_primary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host import managed_file
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import NoRehearsalError
from tests.cluster.harness import busy_cluster, busy_workload
from tests.cluster.harness.busy_cluster import Daemon
from tests.cluster.harness.random_changes import changed, first_shape
from tests.cluster.harness.reviewing import OPTIONS, change_of, plan_of, review
from tests.cluster.harness.waiting import wait_until


class Slurmctld(Daemon):
    """In the place of its systemd unit."""

    is_stopped = False

    def __init__(self, _log_file=None):
        super().__init__("slurmctld")
        self.since = busy_cluster.log_time()

    def is_active(self):
        # A process has no arguments while a reconfigure replaces its program.
        with contextlib.suppress(TimeoutError):
            return bool(wait_until(self.pids, self.name, timeout=0 if self.is_stopped else 5))
        return False

    def do(self, verb):
        self.stop()
        Slurmctld.is_stopped = verb == "stop"
        if verb != "stop":
            self.start()

    def wait_until_healthy(self, answers):
        wait_until(lambda: not self.is_active() or answers(), "slurmctld")
        if not self.is_active():
            raise self.failure("has stopped")

    def failure(self, what, stderr=""):
        fatal = [line for line in busy_cluster.log_since(self.since) if "fatal" in line]
        return CommandError(f"slurmctld {what}: {stderr} {fatal}")


def sandbox_primary():
    return this_primary(OPTIONS)._replace(slurmctld=Slurmctld)


def named(losses):
    jobs = {task for job in losses.jobs.values() for task in busy_cluster.expanded(job.id)}
    kinds = {"job": jobs, "drain": losses.drains, "reservation": losses.reservations}
    return sorted(f"{kind} {name}" for kind, names in kinds.items() for name in names)


def judge(primary, change):
    """The prediction, the pending jobs that the rehearsal finds stranded, and the refusal."""
    found = {"find_stranded": []}

    def recording(module, name):
        def recorded(*arguments):
            found[name] = function(*arguments)
            return found[name]

        function = getattr(module, name)
        return mock.patch.object(module, name, recorded)

    with recording(review_module, "predict"), recording(forecast, "find_stranded"):
        refusal = review(primary, change)["refusal"]
    return found.get("predict") or Prediction(before=primary.live_slurm().situation()), found["find_stranded"], refusal


def set_accounts(primary, shape):
    if shape.accounts:
        converge(primary.live_slurm(), "lab", Declared(*shape.entries(), purge=True), prepare=False, check_mode=False)


def _no_rehearsal(*_):
    raise NoRehearsalError("the change is to be made whatever it does")


def apply(primary, change, old, new, warn):
    """In the order of site.yml, which leaves the slurmd of a removed node alone. Returns the error, if it went back."""
    # Only then does the same reconfigure purge the reservation of a removed account.
    set_accounts(primary, new)
    if not change.pending:
        return ""
    primary, action = primary._replace(rehearse=_no_rehearsal), change.action.kind
    plan = plan_of(new.files(), f"change:{read_change(primary, plan_of(new.files()), {}).id}")
    kept, since = [name for name in new.nodes if name in old.nodes], busy_cluster.log_time()
    busy_cluster.write_nodes_files(new)
    if action == managed_file.RESTART_ALL:
        assert not controller.stop(primary, read_change(primary, plan, {}), warn).error
        _restart(kept)
    error = controller.activate(primary, read_change(primary, plan, {}), action, warn).error
    if error:
        set_accounts(primary, old)
        busy_cluster.write_nodes_files(old)
        _restart(old.nodes)
        busy_cluster.await_registration(old.nodes, since, old.nodes)
        return error
    relaunches = change.release >= RELAUNCHES
    if action == managed_file.RESTART_CONTROLLER or (action == managed_file.RECONFIGURE and not relaunches):
        for name in kept:
            Daemon(name).send(signal.SIGHUP)
    _restart(set(new.nodes) - set(kept))
    busy_cluster.await_registration(new.nodes, since, new.nodes if relaunches else ())
    # Of the confirmation, only what mends the cluster. It would go back from a change that a node rejects.
    restore_drains(primary.live_slurm(), read_journal(primary.folder.path).must_remain.drains, warn)
    remove_journal(primary.folder.path)
    return ""


def _restart(names):
    for name in names:
        Daemon(name).send(signal.SIGTERM)
    for name in names:
        Daemon(name).stop()
        Daemon(name).start()


def _licences(shape):
    return {item.partition(":")[0] for item in (shape.settings["Licenses"] or "").split(",")} - {""}


def still_never(primary, old, new, before, never):
    """Go back to the old shape, and return those of the jobs that cannot start there either."""
    assert not apply(primary, read_change(primary, plan_of(old.files()), {}), new, old, lambda _: None)
    for name in new.nodes.keys() - old.nodes.keys():
        Daemon(name).stop()
    # Slurm does not give a job its account or QOS back.
    earlier = {name.partition("_")[0]: job for name, job in before.jobs.items() if job.state == "PENDING"}
    for name in (name for name, reason in never.items() if reason == "InvalidQOS"):
        busy_cluster.run("scontrol", "update", f"JobId={name}", f"QOS={earlier[name].qos}", check=False)
    invalid = {name for name in never if earlier[name].reason.startswith("Invalid")}
    tried = {name for name, reason in never.items() if reason != "InvalidAccount"} - invalid
    return {*busy_cluster.never_starting(tried, trusts_reasons=False), *invalid}


def try_change(primary, old, new):
    change, warnings = change_of(primary, new.files(), *new.entries()), []
    prediction, stranded, refusal = judge(primary, change)
    since = busy_cluster.log_time()
    # Jobs may have been preempted or started during the review.
    before = busy_cluster.look()
    journal = NO_JOURNAL._replace(must_remain=at_risk(primary.live_slurm().situation()), seen_at=time.time())
    error = apply(primary, change, old, new, warnings.append)
    after = busy_cluster.settled_look()
    slurm = primary.live_slurm()
    confirmation, log = (
        named(lost_by_the_change(journal, slurm.situation(), slurm.settings(), change.resized_nodes())),
        busy_cluster.log_since(since),
    )
    lost = busy_cluster.really_lost(before, after)
    reviewed = {task: job.state for job in prediction.before.jobs.values() for task in busy_cluster.expanded(job.id)}
    failed_steps = {} if error else busy_cluster.failed_steps(before, after)
    pending = [name for name, job in before.jobs.items() if job.state == "PENDING" and f"job {name}" not in lost]
    never = {} if error else busy_cluster.never_starting(pending)
    already = still_never(primary, old, new, before, never) if never or failed_steps else {}
    return {
        "is_undone": bool(error or never or failed_steps),
        "failed_steps": failed_steps,
        "stranded": {name: reason for name, reason in never.items() if name not in already},
        "predicted_stranded": stranded and {one.job.submission: [one.reason, one.is_intended] for one in stranded},
        "pending": len({name.partition("_")[0] for name in pending}),
        "licences_gone": sorted(_licences(old) - _licences(new)),
        "started_meanwhile": [f"job {name}" for name, job in before.jobs.items() if job.state != reviewed.get(name)],
        "kinds": {name: job.kind for name, job in before.jobs.items() if job.is_alive},
        "action": change.action.kind,
        "at_risk": sum(job.is_alive for job in before.jobs.values()),
        "running": sum(bool(job.pid) for job in before.jobs.values()),
        "predicted": named(prediction.losses or NONE_AT_RISK),
        "predicted_failure": prediction.failure,
        "skipped": prediction.skipped,
        "unseen": named(prediction.unseen),
        "refusal": refusal,
        "failure": error,
        "lost": lost,
        "confirmation": confirmation,
        "removed_nodes": sorted(set(old.nodes) - set(new.nodes)),
        "new_drains": {name: after.nodes[name] for name in after.drains - before.drains},
        "reopened": before.partitions.get("closed") == "DOWN"
        and after.partitions.get("closed", "DOWN") != "DOWN"
        and old.partitions["closed"].keys.get("State") == new.partitions["closed"].keys.get("State"),
        "preempts": bool(new.settings.get("PreemptMode")),
        "warnings": warnings,
        "log": [line[26:].strip() for line in log if "debug" not in line[:45]],
    }


def main(seed, count, settings, record):
    shape, primary = first_shape(settings), sandbox_primary()
    changes, workload = random.Random(f"changes {seed}"), busy_workload.Workload(random.Random(f"jobs {seed}"))
    since = busy_cluster.log_time()
    busy_cluster.write_nodes_files(shape)
    _restart(shape.nodes)
    busy_workload.add_users()
    set_accounts(primary, shape)
    busy_cluster.await_registration(shape.nodes, since, shape.nodes)
    for number in range(count):
        new, words = changed(shape, changes)
        workload.refill(shape)
        result = try_change(primary, shape, new)
        with open(record, "a") as file:
            print(json.dumps({"name": f"{seed}.{number}", "change": words, **result}), file=file)
        busy_cluster.cancel_all()
        if not result["is_undone"]:
            for name in result["removed_nodes"]:
                Daemon(name).stop()
            shape = new


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), sys.argv[4])
