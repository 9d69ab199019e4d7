"""Files beside slurm.conf, in a change on a fake Slurm."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.host_files import HostFiles
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import Problem
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.review import guard
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.situation import Reservation
from tests.support.planning import declared

PROGRAM = {"name": "resume", "content": "#!/bin/sh\n"}


def plan_of(lab, *files, **variables):
    return lab.plan(slurm_files=list(files), slurm_config_dir=str(lab.folder), **variables)


def refusal_of_host(lab, plan):
    return " ".join(HostFiles(lab.options, plan.primary_files).refusals(lab.options.runner(), False, False))


def test_edit_inside_a_managed_include_has_the_action_of_its_settings(lab):
    def including(text):
        return plan_of(lab, {"name": "more", "content": text}, config={"Include": "more"})

    lab.run(including("KillWait=31\n"))
    assert lab.stage(including("# Why\nkillwait=31\n"), check_mode=True).action == "nothing"
    assert "KillWait: 31 -> 32" in lab.stage(including("KillWait=32\n"), check_mode=True).summary
    assert "but it is named by an Include" in refusal_of_host(lab, plan_of(lab, config={"Include": "more"}))


def test_program_that_slurm_conf_still_names_is_not_dropped(lab):
    config = {"ResumeProgram": str(lab.folder / "resume")}
    lab.run(plan_of(lab, PROGRAM, config=config))
    assert "but it is the ResumeProgram" in refusal_of_host(lab, plan_of(lab, config=config))
    assert not refusal_of_host(lab, plan_of(lab))


def test_rollback_of_a_file_that_needs_no_action_takes_none(lab):
    lab.run(plan_of(lab, PROGRAM))
    other = plan_of(lab, {**PROGRAM, "content": "other"})
    lab.activate(other)
    assert lab.confirm(other, Problem("n1", "slurmd has stopped", False)).goes_back
    assert (lab.slurm.events, lab.files()["resume"]) == ([], PROGRAM["content"])


def test_dropped_file_is_removed_by_the_change_and_restored_by_a_rollback(lab):
    lab.run(plan_of(lab, {"name": "burst_buffer.conf", "content": "A=1\n", "mode": "0640"}))
    path, without = lab.folder / "burst_buffer.conf", plan_of(lab)
    assert lab.stage(without).action == "reconfigure"
    lab.activate(without)
    assert not path.exists()
    assert lab.confirm(without, Problem("n1", "slurmd has stopped", False)).goes_back
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("A=1\n", 0o640)


def test_private_tmp_may_be_disabled_but_not_enabled_or_moved_while_a_job_runs(lab):
    with_it = plan_of(lab, slurm_private_tmp="/a")
    refusal = lab.refusal(with_it)
    assert "turned on under the job 1 (ann, running)" in refusal
    lab.run(with_it._replace(allow=[refusal.split('"')[1]]))
    assert lab.stage(plan_of(lab, slurm_private_tmp="/a", config={"KillWait": 31}), check_mode=True)
    with pytest.raises(ClusterError, match="would be moved under"):
        lab.stage(plan_of(lab, slurm_private_tmp="/b"))
    assert not lab.run(plan_of(lab)).error
    assert "Later steps of the job 1 (ann, running) get the node's /tmp" in lab.warnings[-1]


def test_configless_node_that_is_off_is_not_sent_the_name_of_a_program_that_it_lacks(lab):
    found = plan_of(lab, PROGRAM, config={"Prolog": str(lab.folder / "resume")}, slurm_configless=True)
    assert "n2 was not reached, and would be sent a slurm.conf that names" in lab.refusal(
        found._replace(unreached="n2")
    )
    assert lab.stage(found._replace(unreached=""))


def test_reservation_that_the_run_is_to_drop_may_go_with_its_node(lab, monkeypatch):
    def situation(slurm):
        found = usual(slurm)
        return found._replace(reservations={"repair": Reservation("n2", "", [], 0)} if "n2" in found.nodes else {})

    usual, without = type(lab.slurm).situation, lab.plan({"n1": declared()})
    monkeypatch.setattr(type(lab.slurm), "situation", situation)
    assert "the reservation repair" in lab.refusal(without)
    released = lab.step(lambda primary, change, _: guard(primary, change._replace(released=["repair"]), {}), without)
    assert not released.must_remain.reservations
