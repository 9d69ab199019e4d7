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

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller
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
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.plan import Accounts, LeftOut, Plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.prediction import predict
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.primary import this_primary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.review import guard
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host import managed_file
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import NoRehearsalError
from tests.cluster.harness import busy_cluster
from tests.cluster.harness.busy_cluster import Daemon
from tests.cluster.harness.random_changes import changed, first_shape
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
    options = HostOptions("head", ["primary", "controller"], "/etc/slurm", None, 300, False, True, False, True)
    return this_primary(options)._replace(slurmctld=Slurmctld)


def plan_of(files, *allow):
    files = [managed_file.ManagedFile(name, text) for name, text in files.items()]
    left_out = LeftOut(False, "", "", [])
    return Plan(files, "", [], "", list(allow), False, Accounts([], []), left_out, 0, "", "", [], {}, {}, {})


def named(losses):
    jobs = {task for job in losses.jobs.values() for task in busy_cluster.expanded(job.id)}
    kinds = {"job": jobs, "drain": losses.drains, "reservation": losses.reservations}
    return sorted(f"{kind} {name}" for kind, names in kinds.items() for name in names)


def judge(primary, change):
    """The prediction and the refusal. Both come from the same rehearsals, which are most of the cost."""
    last = {}

    def rehearse(olds, *others):
        last[len(olds)] = primary.rehearse(olds, *others)
        return last[len(olds)]

    prediction = predict(primary._replace(rehearse=rehearse), change)
    try:
        guard(primary._replace(rehearse=lambda olds, *_: last[len(olds)]), change, Accounts([], []), {})
    except RefusedError as error:
        return prediction, str(error)
    return prediction, ""


def _no_rehearsal(*_):
    raise NoRehearsalError("the change is to be made whatever it does")


def apply(primary, change, old, new, warn):
    """In the order of site.yml, which leaves the slurmd of a removed node alone. Returns the error, if it went back."""
    primary, action = primary._replace(rehearse=_no_rehearsal), change.action.kind
    plan = plan_of(new.files(), f"change:{change.id}", "enforcement")
    kept, since = [name for name in new.nodes if name in old.nodes], busy_cluster.log_time()
    busy_cluster.write_nodes_files(new)
    if action == managed_file.RESTART_ALL:
        assert not controller.stop(primary, read_change(primary, plan, {}), warn).error
        _restart(kept)
    error = controller.activate(primary, read_change(primary, plan, {}), action, warn).error
    if error:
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


def try_change(primary, old, new, before):
    change, warnings = read_change(primary, plan_of(new.files()), {}), []
    prediction, refusal = judge(primary, change)
    journal = NO_JOURNAL._replace(must_remain=at_risk(prediction.before), seen_at=time.time())
    since = busy_cluster.log_time()
    error = apply(primary, change, old, new, warnings.append)
    after = busy_cluster.settled_look()
    slurm = primary.live_slurm()
    return {
        "action": change.action.kind,
        "at_risk": sum(job.is_alive for job in before.jobs.values()),
        "running": sum(bool(job.pid) for job in before.jobs.values()),
        "predicted": named(prediction.losses or NONE_AT_RISK),
        "predicted_failure": prediction.failure,
        "skipped": prediction.skipped,
        "unseen": named(prediction.unseen),
        "refusal": refusal,
        "failure": error,
        "lost": busy_cluster.really_lost(before, after),
        "confirmation": named(lost_by_the_change(journal, slurm.situation(), slurm.settings())),
        "removed_nodes": sorted(set(old.nodes) - set(new.nodes)),
        "new_drains": {name: after.nodes[name] for name in after.drains - before.drains},
        "reopened": before.partitions.get("closed") == "DOWN"
        and after.partitions.get("closed", "DOWN") != "DOWN"
        and old.partitions["closed"].keys.get("State") == new.partitions["closed"].keys.get("State"),
        "preempts": bool(new.settings.get("PreemptMode")),
        "warnings": warnings,
        "log": [line[26:].strip() for line in busy_cluster.log_since(since) if "debug" not in line[:45]],
    }


def main(seed, count, settings, record):
    shape, primary = first_shape(settings), sandbox_primary()
    changes, workload = random.Random(f"changes {seed}"), busy_cluster.Workload(random.Random(f"jobs {seed}"))
    since = busy_cluster.log_time()
    busy_cluster.write_nodes_files(shape)
    _restart(shape.nodes)
    busy_cluster.add_users()
    busy_cluster.await_registration(shape.nodes, since, shape.nodes)
    for number in range(count):
        new, words = changed(shape, changes)
        result = try_change(primary, shape, new, workload.refill(shape))
        with open(record, "a") as file:
            print(json.dumps({"name": f"{seed}.{number}", "change": words, **result}), file=file)
        if not result["failure"]:
            for name in result["removed_nodes"]:
                Daemon(name).stop()
            shape = new


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), sys.argv[4])
