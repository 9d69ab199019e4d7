"""The checks beside the rehearsal. tests/cluster/test_forecast.py has those that ask real Slurm."""

import shutil
import time

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.plan import AccountChanges, QosPreemption
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.queue_preview import describe_orders
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.job_requests import JobRequest
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release
from tests.support.lab import CLOSED, MAIN, NODES, THIS_RUN, Lab
from tests.support.paths import FIXTURES
from tests.support.planning import declared


class TestNodeSettings:
    @pytest.mark.parametrize(
        ("change", "key"),
        [
            ({"config": {"PrologFlags": "Contain"}}, "PrologFlags"),
            ({"config": {"TaskPlugin": "task/none"}}, "TaskPlugin"),
            ({"config": {"MaxStepCount": 10}}, "MaxStepCount"),
            ({"config": {"SomeLaterSetting": 1}}, "somelatersetting"),
            ({"slurm_cgroup_config": {"ConstrainCores": False}}, "ConstrainCores"),
            ({"slurm_nodes": [{"name": "n1", "CoreSpecCount": 1}]}, "CoreSpecCount"),
        ],
    )
    def test_unproven_setting_is_refused_only_while_jobs_run(self, lab, change, key):
        assert f"{key} would change under the job 1 (ann, running)" in lab.refusal(lab.plan(**change))
        del lab.slurm.jobs[0]
        assert lab.stage(lab.plan(**change)).pending

    @pytest.mark.parametrize(
        "change",
        [
            {"config": {"MaxStepCount": 50000, "KillWait": 5, "PriorityWeightAge": 5}},
            {"config": {"TaskPlugin": "task/affinity,task/cgroup"}},
            {"slurm_nodes": [{"name": "n2", "CoreSpecCount": 1}]},
            {"nodes": {**NODES, "g1": declared(memory_mb=8000, gres=[{"name": "gpu", "count": 1, "file": "/dev/x"}])}},
        ],
    )
    def test_proven_setting_or_idle_node_is_accepted(self, lab, change):
        assert lab.stage(lab.plan(**change)).pending


@pytest.mark.parametrize(("seconds_left", "is_refused"), [(-60, True), (600, False)])
def test_lower_overtime_is_refused_only_for_a_job_past_its_time_limit(lab, seconds_left, is_refused):
    lab.run(lab.plan(config={"OverTimeLimit": "UNLIMITED"}))
    lab.slurm.requests["1"] = {"end_time": str(int(time.time()) + seconds_left)}
    lab.before, lab.slurm.events = lab.files(), []
    plan = lab.plan(config={"OverTimeLimit": "UNLIMITED"}, slurm_partitions=[{**MAIN, "OverTimeLimit": 5}, CLOSED])
    if is_refused:
        assert "A lower OverTimeLimit would end the job 1 (ann, running)" in lab.refusal(plan)
    else:
        assert lab.stage(plan).pending


@pytest.mark.parametrize(("mode", "is_refused"), [("", True), ("suspend", False)])
def test_qos_that_may_newly_preempt_a_running_job_is_refused(lab, mode, is_refused):
    def stage(primary, change, warn):
        rules = {"high": QosPreemption(["normal"]), "normal": QosPreemption([], mode)}
        accounts = AccountChanges(affects_jobs=True, preemption=({}, rules))
        staging = controller.Staging(THIS_RUN, {}, {}, False, False)
        return controller.stage(primary, change._replace(accounts=accounts), staging, True, warn)

    plan = lab.plan(config={"PreemptType": "preempt/qos", "PreemptMode": "CANCEL"})
    lab.run(plan)
    lab.slurm.submit("main")
    lab.slurm.requests = {"1": {"qos": "normal"}, "3": {"qos": "high"}}
    if is_refused:
        with pytest.raises(RefusedError, match=r"partition main with the QOS high preempt the job 1 \(ann, running\)"):
            lab.step(stage, plan)
    else:
        assert lab.step(stage, plan)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"AuthAltTypes": "rest_auth/jwt"}, "rest_auth/jwt, which is not an authentication plugin"),
        ({"AuthAltTypes": "auth/jwt", "AuthAltParameters": "jwt_key=/nowhere/key"}, "the key file /nowhere/key"),
        ({"JobCompType": "jobcomp/filetxt", "JobCompLoc": "/nowhere/jobs"}, "has no folder /nowhere"),
        ({"SlurmSchedLogFile": "/nowhere/sched"}, "has no folder /nowhere"),
    ],
)
def test_setting_that_the_trial_omits_is_checked_by_itself(lab, config, cause):
    lab.options = lab.options._replace(manage_services=False, manage_packages=False)
    assert cause in lab.refusal(lab.plan(config=config))


def test_setting_that_nothing_checks_is_named(lab):
    summary = lab.stage(lab.plan(config={"JobCompParams": "x", "KillWait": 5})).summary
    assert "Not tried, since a trial slurmctld must omit them: JobCompParams." in summary


def test_node_that_was_removed_while_drained_comes_back_drained(lab):
    assert not lab.run(lab.plan({"n1": declared()})).error
    assert (lab.folder / ".hpcops-removed-nodes.json").read_text() == (
        FIXTURES / "formats/removed-nodes-1.json"
    ).read_text()
    assert not lab.run(lab.plan()).error
    assert lab.slurm.drains == {"n2": "bad fan"}
    assert lab.files() == lab.before


def test_stored_drain_of_a_removed_node_is_read(lab):
    lab.slurm.drains["n2"] = "retired [slurm_node]"
    lab.run(lab.plan({"n1": declared()}))
    assert ".hpcops-removed-nodes.json" not in lab.files()
    shutil.copy(FIXTURES / "formats/removed-nodes-1.json", lab.folder / ".hpcops-removed-nodes.json")
    lab.run(lab.plan())
    assert lab.slurm.drains == {"n2": "bad fan"}


def test_closed_partition_never_opens_on_a_release_that_ignores_keep_part_state(tmp_path, monkeypatch):
    lab = Lab(tmp_path, Release(23, 11))
    load = lab.slurm._load
    monkeypatch.setattr(type(lab.slurm), "reconfigure", lambda _: load(keep_states=False))
    assert not lab.run(lab.plan(config={"KillWait": 5})).error
    lab.assert_unharmed()


def test_preview_shows_both_orders_and_who_moves():
    blank = JobRequest(*[""] * len(JobRequest._fields))
    jobs = [
        blank._replace(number=number, id=number, submission=number, user=user, priority=priority)
        for number, user, priority in (("9", "ann", "30"), ("10", "ann", "30"), ("11", "bob", "5"))
    ]
    assert describe_orders(jobs, {"9": 30, "10": 30, "11": 900}) == [
        "The pending jobs, by priority:",
        "      Before                 After",
        "   1  9 (ann, priority 30)   11 (bob, priority 900)",
        "   2  10 (ann, priority 30)  9 (ann, priority 30)",
        "   3  11 (bob, priority 5)   10 (ann, priority 30)",
        "Places moved by a user's jobs, on average: bob up 2.0, ann down 1.0.",
    ]
