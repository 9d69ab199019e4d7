"""The parts of the random test of operations that need no cluster."""

import subprocess
import sys

import pytest

from tests.cluster.careless.losses import Intentions, losses
from tests.cluster.careless.observer import Job, View
from tests.cluster.careless.shrinking import shortest
from tests.cluster.careless.steps import Step, steps_of
from tests.support.paths import ROOT

RUNNING, WAITING = Job("1", "RUNNING", "None", "main", False, True), Job("2", "PENDING", "None", "closed", False, False)
BEFORE = View(
    jobs={"1": RUNNING, "2": WAITING},
    starts={"1": 1},
    nodes={"n1": "", "n2": "bad fan"},
    partitions={"main": "up", "closed": "down"},
    reservations={"repair"},
    records={("7", "08:00"): ("08:01", "09:00")},
    open_records={"1"},
    next_job_id=8,
)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"jobs": {"1": RUNNING._replace(is_alive=False), "2": WAITING}}, "a running job is lost"),
        ({"jobs": {"1": RUNNING}}, "a pending job is lost"),
        ({"jobs": {"1": RUNNING, "2": WAITING._replace(reason="InvalidQOS")}}, "a pending job can never start"),
        ({"starts": {"1": 2}}, "a job has run twice"),
        ({"nodes": {"n1": "", "n2": ""}}, "a drain is lost"),
        ({"nodes": {"n1": "Low RealMemory", "n2": "bad fan"}}, "a node is left out of service"),
        ({"partitions": {"main": "up", "closed": "up"}}, "a closed partition is open"),
        ({"reservations": set()}, "a reservation is lost"),
        ({"records": {("7", "08:00"): ("08:01", "08:30")}}, "an accounting record is lost"),
        ({"open_records": set()}, "a running job has lost its record"),
        ({"next_job_id": 1}, "job ids are used again"),
    ],
)
def test_observer_sees_each_kind_of_loss(change, kind):
    assert [found for found, _ in losses(BEFORE, BEFORE._replace(**change), Intentions())] == [kind]


def test_override_excuses_only_the_jobs_that_the_refusal_named():
    found = losses(BEFORE, BEFORE._replace(jobs={}), Intentions(overridden="It would end the jobs 2 and 11."))
    assert [kind for kind, _ in found] == ["a running job is lost"]


def test_observer_imports_nothing_of_the_collection():
    script = "import sys, tests.cluster.careless.observer, tests.cluster.careless.losses; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert [name for name in modules if "hpcops" in name or name.startswith("plugins")] == []


def test_failure_is_reduced_to_the_steps_and_complications_that_cause_it():
    cause, failing = Step("backup", 1, by_hand="drain", is_busy=True), Step("restore", 2, fault="full_disk")
    others = [step for step in steps_of(seed=3, count=30) if step.operation != "backup"]

    def still_fails(steps):
        return any((step.operation, step.by_hand) == ("backup", "drain") for step in steps[:-1])

    found = shortest([*others[:3], cause, *others[3:8], failing], still_fails, attempts=40)
    assert found == [Step("backup", 1, by_hand="drain"), Step("restore", 2)]


def test_reduction_stops_after_the_given_number_of_replays():
    replays, steps = [], steps_of(seed=1, count=10)
    assert (shortest(steps, replays.append, attempts=3), len(replays)) == (steps, 3)
