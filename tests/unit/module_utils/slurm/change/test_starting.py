"""Starting a stopped controller, on a fake Slurm."""

import re

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.starting import NodeReports
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import NoRehearsalError


@pytest.fixture
def stopped(lab):
    lab.slurm.running = False
    return lab


@pytest.mark.parametrize("config", [{}, {"KillWait": 5}, {"CommunicationParameters": "block_null_hash"}])
def test_missing_state_is_refused_even_if_no_node_answers(stopped, config):
    (stopped.state / "job_state").unlink()
    refusal = stopped.refusal(stopped.plan(config=config))
    assert "holds no state" in refusal
    assert stopped.stage(stopped.plan(config=config, slurm_allow=re.search(r"change:\w+", refusal)[0])).has_lock


def test_state_that_slurmctld_was_replacing_when_it_stopped_counts(stopped):
    (stopped.state / "job_state").rename(stopped.state / "job_state.old")
    assert stopped.stage(stopped.plan()).action == "start slurmctld"


def test_jobs_of_the_nodes_must_be_running_in_the_state(stopped):
    assert stopped.stage(stopped.plan(), nodes=NodeReports({"1": "n1"})).action == "start slurmctld"
    refusal = stopped.refusal(stopped.plan(), nodes=NodeReports({"1": "n1", "2": "n2", "10": "n2"}))
    assert "does not list the running jobs 2, 10 on n2." in refusal


def test_without_a_rehearsal_only_a_batch_jobs_folder_shows_that_the_state_has_it(stopped, monkeypatch):
    def fail(*_):
        raise NoRehearsalError("that needs munged")

    monkeypatch.setattr(stopped, "rehearse", fail)
    nodes = NodeReports({"21": "n1"})
    assert "may not list the running job 21 on n1." in stopped.refusal(stopped.plan(), nodes=nodes)
    (stopped.state / "hash.1/job.21").mkdir(parents=True)
    assert stopped.stage(stopped.plan(), nodes=nodes).action == "start slurmctld"
