"""Confirmation and rollback after a change, on a fake Slurm."""

import errno

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import Problem
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host import config_folder
from tests.support.lab import CLOSED, MAIN, NODES
from tests.support.planning import declared

BACK = "The previous files are back, and the controller runs on them."


@pytest.fixture
def plan(lab):
    """Return a plan that is active but not yet confirmed."""
    plan = lab.plan(config={"KillWait": 5})
    assert not lab.activate(plan).error
    return plan


def becomes(lab, **fields):
    lab.slurm.jobs[0] = lab.slurm.jobs[0]._replace(**fields)


@pytest.mark.parametrize("state", ["COMPLETED", "FAILED", "TIMEOUT", "CANCELLED", "OUT_OF_MEMORY", "COMPLETING"])
def test_job_may_end_by_itself(lab, plan, state):
    becomes(lab, state=state)
    assert not lab.confirm(plan).error
    assert lab.files()["slurm.conf"] == plan.slurm_conf


@pytest.mark.parametrize(
    "fields",
    [
        {"state": "NODE_FAIL"},
        {"state": "COMPLETING", "reason": "NodeDown"},
        {"number": "99"},
    ],
)
def test_job_that_slurm_ended_or_forgot_undoes_the_change(lab, plan, fields):
    becomes(lab, **fields)
    error = lab.confirm(plan).error
    assert error.startswith("During the change the cluster lost the job 1 (ann, running).")
    assert (error.endswith(BACK), lab.files()) == (True, lab.before)


@pytest.mark.parametrize("fields", [{"state": "PENDING", "nodes": "", "restarts": "1"}, {"restarts": "1"}])
@pytest.mark.parametrize("has_node_failed", [False, True])
def test_requeue_is_a_loss_only_if_the_jobs_node_has_failed(lab, plan, fields, has_node_failed):
    becomes(lab, **fields)
    if has_node_failed:
        lab.slurm.drains["n1"] = "Prolog error"
    assert ("lost the job 1 (ann, running)." in lab.confirm(plan).error) == has_node_failed
    assert (lab.files() == lab.before) == has_node_failed


def test_node_that_was_down_and_partition_state_are_put_back(lab):
    lab.slurm.down.add("n2")
    plan = lab.plan(config={"KillWait": 5})
    lab.activate(plan)
    lab.slurm.drains.clear()
    lab.slurm.down.clear()
    lab.slurm.states["closed"] = "UP"
    assert not lab.confirm(plan).error
    assert (lab.slurm.drains, lab.slurm.states["closed"]) == ({"n2": "bad fan"}, "DOWN")
    assert lab.warnings[-1] == 'n2 came back into service during the change, and is drained again: "bad fan".'


@pytest.mark.parametrize("problems", [[], [Problem("n1", "slurmd has stopped.", False)]], ids=["confirmed", "undone"])
def test_node_that_is_resumed_during_the_change_stays_in_service(lab, plan, problems):
    lab.slurm.drains.clear()
    assert lab.confirm(plan, *problems).goes_back == bool(problems)
    assert lab.slurm.drains == {}


@pytest.mark.parametrize("port_before", ["6817", "0"])
def test_change_after_which_slurmdbd_is_not_reached_fails_and_is_undone_if_it_was_reached(lab, port_before):
    accounting = {"AccountingStorageType": "accounting_storage/slurmdbd"}
    lab.options = lab.options._replace(timeout=0.1)
    assert not lab.run(lab.plan(config=accounting)).error
    lab.slurm.database["cluster"] = [[port_before]]
    plan = lab.plan(config={**accounting, "KillWait": 5})
    lab.activate(plan)
    lab.slurm.database["cluster"] = [["0"]]
    outcome = lab.confirm(plan)
    assert outcome.error.startswith("slurmctld has not connected to slurmdbd")
    assert ("KillWait" in lab.slurm.settings) == (port_before == "0")


def test_daemon_that_fails_undoes_the_change(lab, plan):
    assert lab.confirm(plan, Problem("n2", "slurmd has stopped.", False)).error == f"n2: slurmd has stopped. {BACK}"
    assert (lab.files(), "KillWait" in lab.slurm.settings) == (lab.before, False)


def test_daemon_that_was_down_before_fails_the_run_and_leaves_the_change(lab, plan):
    error = lab.confirm(plan, Problem("n2", "slurmd did not start.", True)).error
    assert (error, lab.slurm.settings["KillWait"]) == ("n2: slurmd did not start. The new files stay in place.", "5")


def test_new_node_that_does_not_start_undoes_the_change_unless_a_job_has_come_to_need_it(lab):
    plan = lab.plan({**NODES, "n3": declared()}, slurm_partitions=[MAIN, CLOSED, {"name": "new", "Nodes": "n1"}])
    problem = Problem("n3", "slurmd did not start.", True)
    lab.activate(plan)
    assert lab.confirm(plan, problem).error.endswith(BACK)
    lab.activate(plan)
    lab.slurm.submit("new", user="bo")
    assert lab.confirm(plan, problem).error.endswith("because a rollback would lose the job 3 (bo, pending).")
    assert "new" in lab.slurm.states


@pytest.mark.parametrize("writes_that_work", [0, 1])
def test_controller_is_started_again_whichever_write_fails(lab, monkeypatch, writes_that_work):
    plan = lab.plan(config={"CommunicationParameters": "block_null_hash"}, slurm_gres_config=[{"AutoDetect": "off"}])
    action = lab.stage(plan).action
    lab.step(controller.stop, plan)
    write, done = config_folder.write_atomically, []

    def fill_the_disk(path, *arguments):
        if len(done) >= writes_that_work:
            raise OSError(errno.ENOSPC, "No space left on device", path)
        done.append(write(path, *arguments))

    monkeypatch.setattr(config_folder, "write_atomically", fill_the_disk)
    error = lab.step(controller.activate, plan, action).error
    assert "No space left on device" in error
    assert ("cannot be restored" in error) == bool(writes_that_work)
    assert (lab.slurm.running, len(lab.slurm.jobs), lab.slurm.states["closed"]) == (True, 2, "DOWN")


def test_summary_gives_old_and_new_values_but_no_secret(lab):
    plan = lab.plan(
        {"n1": declared(), "n2": declared(features=["ib"])},
        {"KillWait": 5, "JobCompPass": "hunter2"},
        slurm_partitions=[{**MAIN, "MaxTime": "1:00:00"}, CLOSED],
    )
    values = "JobCompPass: (unset) -> (secret); KillWait: (unset) -> 5; partition main MaxTime: (unset) -> 1:00:00"
    assert f" Values: {values}; n2 Features: (unset) -> ib. " in lab.stage(plan).summary


def test_hand_edit_is_shown_and_kept_under_the_time_of_the_edit(lab):
    edited = lab.before["slurm.conf"] + "KillWait=99\nJobCompPass=hunter2\n"
    (lab.folder / "slurm.conf").write_text(edited)
    lab.stage(lab.plan(), check_mode=True)
    assert "These lines go: KillWait=99 | JobCompPass=********." in lab.warnings[-1]
    assert not list(lab.folder.glob("*.edited-*"))
    lab.run(lab.plan())
    (copy,) = lab.folder.glob("slurm.conf.edited-2???????T??????")
    assert (copy.read_text(), copy.name in lab.warnings[-1]) == (edited, True)
    lab.run(lab.plan(config={"KillWait": 5}))
    assert list(lab.folder.glob("*.edited-*")) == [copy]
